# The SVM on the features that the method in features_from selects
_target_: benchbed.plugins.methods.svm.TunedSVM
features_from: lasso_mobj
