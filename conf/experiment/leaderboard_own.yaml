# Leaderboard: prediction with the size and the predictor that each method chooses
title: Prediction at each method's own size
overrides:
  - protocol.repeats=1
  - downstream.cv=3
  - downstream.max_tuning_rows=300
sweeps:
  - - method=sieve,sieve_panel,agl,erm_agl,gl,lasso,forest_sized,boosting,mutual_info_sized,mrmr,hsic_lasso,stg,deep_lasso,products,random,forest,svm
    - dataset=wdbc,wine,sonar,iono,wpbc,divorce,pen,house,mfeat,pop,biodeg,libras,mice,ozone,spambase,arrhythmia,hiv,madelon,colon,leukemia,prostate
  - - method=susie,knockoffs,ipss,boruta,lasso_mobj,convex_gl,gcrnet
    - dataset=wdbc,sonar,iono,wpbc,divorce,house,pop
  - - method=lassonet
    - dataset=sonar,iono,wpbc
notes:
  - forest and svm use every column.
