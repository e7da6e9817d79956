# Control: the SVM on the true features
_target_: benchbed.plugins.methods.svm.TunedSVM
features_from: truth
