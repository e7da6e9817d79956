# LightGBM, ranked by TreeSHAP (needs the rivals extra)
_target_: benchbed.plugins.methods.boosting.Boosting
# After Optuna's LightGBM tuner, to which LightGBM's guide points.
search:
  num_leaves: {low: 2, high: 256, log: true}
  min_data_in_leaf: [null, 5, 10, 25, 50, 100]
  feature_fraction: {low: 0.4, high: 1.0}
  bagging_fraction: {low: 0.4, high: 1.0}
  lambda_l2: [0.0, 0.01, 0.1, 1.0, 10.0]
