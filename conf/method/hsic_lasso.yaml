# Block HSIC Lasso: a non-negative lasso on kernels of the features
_target_: benchbed.plugins.methods.hsic_lasso.HSICLasso
