# BART: features with more splits than under shuffled targets (needs the rivals extra)
_target_: benchbed.plugins.methods.bart.BART
# The three thresholds of Bleich and colleagues, who choose among them by cross-validation.
search:
  threshold: [global_se, global_max, local]
