# Stochastic gates on a network's inputs
_target_: benchbed.plugins.methods.stg.STG
