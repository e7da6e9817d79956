# Ridge, logistic or Cox regression, with a cross-validated penalty
_target_: benchbed.plugins.downstream.linear.Linear
