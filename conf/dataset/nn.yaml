# Generator: a random tanh network of a few normal inputs (Dinh and Ho), regression
_target_: benchbed.plugins.datasets.regressions.nn
