# All rows for training, so no test score
_target_: benchbed.model_selection.Full
