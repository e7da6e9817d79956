# L1-penalised linear or logistic regression, cross-validated
_target_: benchbed.plugins.methods.lasso.Lasso
