# Leaderboard: prediction from each method's best 2, 5 and 10 features, by common models
title: Prediction at matched sizes
overrides:
  - protocol.repeats=1
  - method.top_k=2,5,10
  - method.size_from=null
  - score_with=downstream
  - downstream=linear,svm
  - downstream.cv=3
  - downstream.max_tuning_rows=300
sweeps:
  - - method=sieve,sieve_panel,agl,erm_agl,gl,lasso,forest_sized,boosting,mutual_info_sized,mrmr,hsic_lasso,stg,deep_lasso,products,random
    - dataset=wdbc,wine,sonar,iono,wpbc,divorce,pen,house,mfeat,pop,biodeg,libras,mice,ozone,spambase,arrhythmia,hiv,madelon,colon,leukemia,prostate
  - - method=susie,knockoffs,ipss,boruta,lasso_mobj,convex_gl,gcrnet
    - dataset=wdbc,sonar,iono,wpbc,divorce,house,pop
  - - method=lassonet
    - dataset=sonar,iono,wpbc
