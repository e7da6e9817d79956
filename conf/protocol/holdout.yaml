# Repeated stratified splits into training and test rows (10 of 70/30)
_target_: benchbed.model_selection.Holdout
