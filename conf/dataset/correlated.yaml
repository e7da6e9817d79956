# Generator: a linear model of 10 columns scattered in a correlated chain, regression
_target_: benchbed.plugins.datasets.regressions.correlated
