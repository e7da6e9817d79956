# The features of highest mutual information, as many as inner folds choose
_target_: benchbed.plugins.methods.mutual_info.SizedMutualInfo
