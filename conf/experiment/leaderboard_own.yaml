# Leaderboard: prediction with the size and the predictor that each method chooses
title: Prediction at each method's own size
overrides:
  - protocol.repeats=1
  - downstream.cv=3
  - downstream.max_tuning_rows=300
sweeps:
  - - method=sieve,agl,gl,lasso,forest,mutual_info,random
    - dataset=wdbc,sonar,iono
