# Gradient-boosted trees, with their size cross-validated
_target_: benchbed.plugins.downstream.boosting.Boosting
