# Two kinds of leukemia by gene expression, 72 x 7,070, 2 classes
_target_: benchbed.plugins.datasets.standard.leukemia
