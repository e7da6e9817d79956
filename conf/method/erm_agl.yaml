# Adaptive group lasso, with weights from an unpenalised network (Dinh and Ho)
_target_: benchbed.plugins.methods.group_lasso.ERMAdaptiveGroupLasso
