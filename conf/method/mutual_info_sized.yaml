# The features of highest mutual information, as many as inner folds choose
_target_: benchbed.plugins.methods.mutual_info.SizedMutualInfo
search:
  n_neighbors: {low: 2, high: 10}
  rule: [one_se, lowest]
