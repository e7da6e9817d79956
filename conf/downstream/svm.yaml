# RBF support vector machine, tuned inside the training rows; a kernel Cox model for censored times
_target_: benchbed.plugins.methods.svm.TunedSVM
