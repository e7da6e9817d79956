# Leaderboard: prediction with the size and the predictor that each method chooses
title: Prediction at each method's own size
overrides:
  - protocol.repeats=3
  - downstream.cv=3
  - downstream.max_tuning_rows=300
  - time_limit=120
  - stats.metric=[auc,r2]
  - stats.control=random
sweeps:
  - - method=sieve,sieve_panel,agl,erm_agl,gl,lasso,forest_sized,boosting,mrmr,hsic_lasso,products,random,svm
    - dataset=airfoil,abalone,house_value,glass_index,progression,wine,pop,diabetes,wdbc,sonar,iono,wpbc,divorce,biodeg,libras,mice,ozone,spambase,hiv,arrhythmia,colon,leukemia,prostate
  # Slower methods, and those for at most two classes, take such tables of up to 600 x 60.
  - - method=stg,deep_lasso,lasso_mobj,convex_gl,susie,knockoffs,dcrt,ipss,cfi
    - dataset=house_value,glass_index,progression,pop,wdbc,sonar,iono,wpbc,divorce
notes:
  - svm uses every column, and random as many as agl.
