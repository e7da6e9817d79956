# Dinh and Ho's simulation: how often each method keeps a noise input (Figures 2 and 4)
title: Group lasso and its adaptive forms on simulated networks, after Dinh and Ho
overrides:
  - method=gl,erm_agl,agl
  - method.lambdas=[0.001,0.01,0.1,1]
  - method.hidden=10
  - method.rule=lowest
  - dataset=nn
  - dataset.noise_var=0,0.2,0.4,0.6,0.8,1
  - protocol=full
  - protocol.repeats=100
  - stats.metric=null_rate
sweeps:
  - [dataset.n_features=2, dataset.n_true=1]
  - [dataset.n_features=5, dataset.n_true=3]
notes:
  - >-
    The paper gives curves and no numbers. With noise, it finds that group lasso keeps most noise
    inputs and GL+AGL (agl) the fewest, and that all three methods find the true inputs.
  - What the paper plots as FDR is the share of draws that keep a noise input, here the null rate.
  - method.solver=adam gives the paper's own training recipe.
