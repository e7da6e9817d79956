# Deep Lasso: a penalty on the gradient of a network's loss for each feature
_target_: benchbed.plugins.methods.deep_lasso.DeepLasso
