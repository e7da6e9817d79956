# MADELON, 2,600 x 500 with 20 relevant columns, 2 classes, an official split
_target_: benchbed.plugins.datasets.standard.madelon
