# RBF support vector machine on all features, tuned inside the training rows
_target_: benchbed.plugins.methods.svm.TunedSVM
