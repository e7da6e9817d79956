# All rows for training, so no test score
_target_: benchbed.evaluation.protocols.Full
