# Model-X knockoffs around the lasso (needs the rivals extra)
_target_: benchbed.plugins.methods.knockoffs.Knockoffs
search:
  n_repeats: [1, 5, 25]
