# Mutual information of each feature with the target: keeps the top_k
_target_: benchbed.plugins.methods.mutual_info.MutualInfo
top_k: 10
search:
  n_neighbors: {low: 2, high: 10}
