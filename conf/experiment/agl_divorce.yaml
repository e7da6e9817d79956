# Dinh and Ho's Divorce study: 100 selections (Figure 3), then all features against the top five
title: Adaptive group lasso on the Divorce data, after Dinh and Ho
overrides:
  - dataset=divorce
  - method.lambdas=[0.001,0.01,0.1,1,2,4,8,16]
  - method.hidden=10
  - method.cv=3
  - method.rule=lowest
  - method.batch_size=32
  - protocol.repeats=100
sweeps:
  - [method=agl, protocol=full]
  - [method=erm, method.name=all_features, protocol.test_size=0.25]
  - [method=erm, method.name=top_five, method.features_from=agl, method.leaky_top=5, protocol.test_size=0.25]
  - [method=erm, method.name=honest, method.features_from=agl, protocol.test_size=0.25]
notes:
  - The paper finds five features in over 75 of 100 runs on all rows, and does not name them.
  - top_five follows the paper and has seen the test rows. honest selects inside each split.
  - method.solver=adam gives the paper's own training recipe.
published:
  - {source: Dinh and Ho, dataset: divorce, method: all_features, metric: accuracy, value: 0.977}
  - {source: Dinh and Ho, dataset: divorce, method: top_five, metric: accuracy, value: 0.981}
