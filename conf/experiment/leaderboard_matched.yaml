# Leaderboard: prediction from each method's best few features, by common models
title: Prediction at matched sizes
overrides:
  - method=sieve,sieve_panel,agl,erm_agl,gl,lasso,forest_sized,boosting,mrmr,hsic_lasso,products,random,mutual_info
  - method.size_from=null
  - protocol.repeats=3
  - score_with=downstream
  - downstream=linear,svm
  - downstream.cv=3
  - downstream.max_tuning_rows=300
  - time_limit=120
  - stats.metric=[auc,r2]
  - stats.control=random
sweeps:
  # The sizes double past 20, 100 and 1,000 features.
  - - dataset=airfoil,abalone,house_value,glass_index,progression,wine,pop,diabetes
    - method.top_k=1,2,4
  - - dataset=wdbc,sonar,iono,wpbc,divorce,biodeg,libras,mice,ozone,spambase
    - method.top_k=2,4,8
  - - dataset=hiv,arrhythmia
    - method.top_k=4,8,16
  - - dataset=colon,leukemia,prostate
    - method.top_k=8,16,32
  # Slower methods, and those for at most two classes, take such tables of up to 600 x 60.
  - - method=stg,deep_lasso,lasso_mobj,convex_gl,susie,knockoffs,dcrt,ipss,cfi,multisurf
    - dataset=house_value,glass_index,progression,pop
    - method.top_k=1,2,4
  - - method=stg,deep_lasso,lasso_mobj,convex_gl,susie,knockoffs,dcrt,ipss,cfi,multisurf
    - dataset=wdbc,sonar,iono,wpbc,divorce
    - method.top_k=2,4,8
