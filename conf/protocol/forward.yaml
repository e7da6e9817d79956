# Train on the past and test on what follows (the later half of the rows, in 5 blocks)
_target_: benchbed.model_selection.Forward
