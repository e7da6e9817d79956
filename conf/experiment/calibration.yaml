# The realised against the requested false discovery rate, and power, on real columns
title: False discoveries and power on outcomes planted on real columns
overrides:
  - method=sieve,susie,ipss,knockoffs
  - method.fdr=0.05,0.1,0.2
  - dataset=planted
  - dataset.base=wdbc,sonar,iono,biodeg,libras,mice
  - dataset.shape=linear,mixed
  - dataset.task=regression,binary
  - protocol=full
  - protocol.repeats=4
  - stats.metric=set_power
notes:
  - Five true columns explain 70% of the variance. Each repeat draws them anew.
  - susie and knockoffs model linear effects only, and ipss does not aim to tell neighbours apart.
  - Knockoffs select at least 1 / fdr columns or none, which five true columns seldom allow.
