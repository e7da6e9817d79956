# Minimum redundancy, maximum relevance: F statistics over correlations
_target_: benchbed.plugins.methods.mrmr.MRMR
# Its ranking has no parameter.
search:
  rule: [one_se, lowest]
