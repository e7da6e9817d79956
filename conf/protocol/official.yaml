# The data set's published split
_target_: benchbed.model_selection.Official
