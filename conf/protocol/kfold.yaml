# Stratified cross-validation (5 folds)
_target_: benchbed.evaluation.protocols.KFold
