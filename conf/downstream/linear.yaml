# Ridge or logistic regression, with a cross-validated penalty
_target_: benchbed.plugins.downstream.linear.Linear
