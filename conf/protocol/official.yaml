# The data set's published split
_target_: benchbed.evaluation.protocols.Official
