# Stochastic gates on a network's inputs
_target_: benchbed.plugins.methods.stg.STG
# The authors tune these two and lambda, which each fit chooses here.
search:
  learning_rate: {low: 0.001, high: 0.05, log: true}
  steps: [500, 1000, 2000, 5000]
