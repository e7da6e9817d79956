# Minimum redundancy, maximum relevance: F statistics over correlations
_target_: benchbed.plugins.methods.mrmr.MRMR
