# Group lasso on a network's first layer
_target_: benchbed.plugins.methods.group_lasso.GroupLasso
