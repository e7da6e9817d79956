# Random forest of 500 trees
_target_: benchbed.plugins.methods.forest.Forest
