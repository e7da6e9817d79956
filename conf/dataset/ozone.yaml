# Ozone days from the weather, 2,534 x 72 in time order, 2 classes
_target_: benchbed.plugins.datasets.standard.ozone
