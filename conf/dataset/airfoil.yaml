# Noise of an airfoil, 1,503 x 5, regression
_target_: benchbed.plugins.datasets.standard.airfoil
