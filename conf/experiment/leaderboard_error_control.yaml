# Leaderboard: does each method keep the false discovery rate that it is asked for, and at what power?
title: Error control and power
overrides:
  - dataset=planted
  - dataset.base=sonar,mfeat,libras,biodeg,mice,ozone,spambase
  - dataset.max_rows=400
  - dataset.shape=mixed,learned
  - dataset.n_true=5,20
  - dataset.signal=0.3,0.8
  - dataset.task=regression
  - protocol=full
  - protocol.repeats=2
  - time_limit=120
  - stats.metric=set_power
  - stats.at_fdr=0.1
sweeps:
  - - method=sieve,susie,ipss,knockoffs,dcrt,cfi
    - method.fdr=0.05,0.1,0.2
  # Methods that only rank get a curve over sizes.
  - - method=boosting,agl,lasso,mutual_info
    - method.top_k=1,2,3,5,8,12,20
  # The slowest method takes the narrowest table.
  - - method=loco
    - method.fdr=0.05,0.1,0.2
    - dataset.base=biodeg
notes:
  - susie, knockoffs and dcrt model linear effects only, and ipss does not aim to tell neighbours apart.
  - Knockoffs select at least 1 / fdr columns or none, so they need the problems with 20 true columns.
