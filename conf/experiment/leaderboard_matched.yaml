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
  - - method=sieve,agl,gl,lasso,forest,mutual_info,random
    - dataset=wdbc,sonar,iono
