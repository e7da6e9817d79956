# What a command starts from. docs/commands.md explains each key.
defaults:
  - method: sieve
  - dataset: wdbc
  - protocol: holdout
  - downstream: svm
  - _self_

score_with: own
seed: 0
device: auto
tuning:
  budget: 0
metrics: []
n_jobs: null
time_limit: null
out: null
cache_dir: outputs/cache
data_dir: null
stats:
  metric: null
  alpha: 0.05
  margin: 0.01
  control: null
  at_fdr: null
tracking:
  uri: null
  experiment: null
  log_rows: false
