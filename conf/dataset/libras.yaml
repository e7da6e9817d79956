# Hand movements of Brazilian sign language, 360 x 90, 15 classes
_target_: benchbed.plugins.datasets.standard.libras
