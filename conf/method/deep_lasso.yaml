# Deep Lasso: a penalty on the gradient of a network's loss for each feature
_target_: benchbed.plugins.methods.deep_lasso.DeepLasso
# The authors' ranges, less the lowest learning rates, which need far more steps.
search:
  alpha: {low: 0.01, high: 0.5, log: true}
  learning_rate: {low: 0.0001, high: 0.01, log: true}
  weight_decay: [0.0, 0.00001, 0.0001, 0.001]
