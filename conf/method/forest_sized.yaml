# The forest's best features, as many as inner folds choose, and a forest on them
_target_: benchbed.plugins.methods.forest.SizedForest
search:
  max_features: [null, 0.1, 0.33, 0.6, 1.0]
  min_samples_leaf: [null, 3, 5, 10, 20]
  rule: [one_se, lowest]
