# Colon tumours by gene expression, 62 x 2,000, 2 classes
_target_: benchbed.plugins.datasets.standard.colon
