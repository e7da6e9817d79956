# Leaderboard: does each method rank the true columns first, on planted and learned outcomes of real tables?
title: Recovery of planted and learned outcomes
overrides:
  - dataset=planted
  - dataset.max_rows=300
  - dataset.shape=mixed,learned
  - protocol=full
  - protocol.repeats=2
  - time_limit=120
  - stats.metric=top_p
sweeps:
  - - method=sieve,agl,erm_agl,gl,lasso,forest,boosting,mutual_info,mrmr,hsic_lasso,deep_lasso,products,multisurf,susie,knockoffs,dcrt,bart_quick,random
    - dataset.base=wdbc,sonar,iono,wpbc,divorce,pop,mfeat,biodeg,ozone,spambase,arrhythmia,hiv,house_value,progression
  # Slower methods take the tables of at most 41 columns, and the slowest those of at most 20.
  - - method=stg,ipss,cfi,lasso_mobj,convex_gl
    - dataset.base=wdbc,iono,wpbc,pop,biodeg,house_value,progression
  - - method=ebm_quick,loco,boruta,gcrnet
    - dataset.base=pop,house_value,progression
