# Explainable boosting machine, with pairs: keeps the top_k (needs the rivals extra)
_target_: benchbed.plugins.methods.ebm.EBM
top_k: 10
search:
  max_leaves: [null, 3]
  interactions: [null, 0, 0.9, 10]
