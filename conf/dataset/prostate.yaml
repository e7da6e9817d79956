# Prostate tumours by gene expression, 102 x 5,966, 2 classes
_target_: benchbed.plugins.datasets.standard.prostate
