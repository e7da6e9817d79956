# Biodegradability from molecular descriptors, 1,055 x 41, 2 classes
_target_: benchbed.plugins.datasets.standard.biodeg
