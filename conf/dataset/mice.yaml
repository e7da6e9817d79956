# Proteins in the cortex of 72 mice, 1,080 x 77, 8 classes, split by mouse
_target_: benchbed.plugins.datasets.standard.mice
