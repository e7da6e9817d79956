# Leaderboard: does each method rank the true columns first, on outcomes planted on real tables?
title: Recovery of planted outcomes
overrides:
  - dataset=planted
  - dataset.max_rows=300
  - dataset.task=regression,binary
  - protocol=full
  - stats.metric=top_p
sweeps:
  - - method=sieve,agl,erm_agl,gl,lasso,forest_sized,boosting,mutual_info_sized,mrmr,hsic_lasso,stg,deep_lasso,products,susie,random
    - dataset.base=wdbc,sonar,iono,wpbc,divorce,pop,mfeat,biodeg,libras,mice,ozone,spambase,arrhythmia,colon
  - - method=knockoffs,ipss,boruta,lasso_mobj,convex_gl,gcrnet
    - dataset.base=wdbc,iono,wpbc,pop,biodeg
  - - method=lassonet
    - dataset.base=wpbc,pop
    - dataset.task=regression
