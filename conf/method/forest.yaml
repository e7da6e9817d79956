# Random forest of 500 trees: ranks by impurity importance, and predicts
_target_: benchbed.plugins.methods.forest.Forest
