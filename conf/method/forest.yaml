# Random forest of 500 trees: ranks by impurity importance, and predicts
_target_: benchbed.plugins.methods.forest.Forest
search:
  max_features: [null, 0.1, 0.33, 0.6, 1.0]
  min_samples_leaf: [null, 3, 5, 10, 20]
