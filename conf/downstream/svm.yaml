# RBF support vector machine, tuned inside the training rows
_target_: benchbed.plugins.methods.svm.TunedSVM
