# Stratified cross-validation (5 folds)
_target_: benchbed.model_selection.KFold
