# Leaderboard: does each method rank the true columns first, on outcomes planted on real tables?
title: Recovery of planted outcomes
overrides:
  - dataset=planted
  - dataset.max_rows=300
  - protocol=full
  - stats.metric=top_p
sweeps:
  - - method=sieve,agl,gl,lasso,forest,mutual_info,susie,knockoffs,random
    - dataset.base=wdbc,sonar,iono,wpbc,divorce,pop,mfeat,biodeg,libras,mice,ozone,spambase,arrhythmia,colon
