# Leave one covariate out, at a false discovery rate (needs the rivals extra)
_target_: benchbed.plugins.methods.conditional.LOCO
search:
  learner: [boosting, forest, linear]
