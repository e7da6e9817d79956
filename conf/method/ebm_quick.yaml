# ebm with 2 bags in place of 14, which is seven times as fast (needs the rivals extra)
_target_: benchbed.plugins.methods.ebm.EBM
outer_bags: 2
top_k: 10
search:
  max_leaves: [null, 3]
  interactions: [null, 0, 0.9, 10]
