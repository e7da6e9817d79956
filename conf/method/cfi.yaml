# Conditional feature importance, at a false discovery rate (needs the rivals extra)
_target_: benchbed.plugins.methods.conditional.CFI
search:
  learner: [boosting, forest, linear]
