# Group lasso, then adaptive group lasso (Dinh and Ho)
_target_: benchbed.plugins.methods.group_lasso.AdaptiveGroupLasso
