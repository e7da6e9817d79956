# Generator: the two-class problems of L2X and INVASE: dataset.base=Syn1 to Syn6
_target_: benchbed.plugins.datasets.formulas.l2x
