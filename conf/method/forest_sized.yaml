# The forest's best features, as many as inner folds choose, and a forest on them
_target_: benchbed.plugins.methods.forest.SizedForest
