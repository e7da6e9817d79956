# Mean absolute error of a regression, in the target's units
_target_: benchbed.plugins.metrics.mae.mae
label: mean absolute error
lower_is_better: true
bounds: [0, .inf]
task: regression
