# L1-penalised linear or logistic regression, cross-validated
_target_: benchbed.plugins.methods.lasso.Lasso
# Each fit chooses its own lambda, by one of these rules.
search:
  rule: [lowest, one_se]
