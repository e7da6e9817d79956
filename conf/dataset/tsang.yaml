# Generator: Tsang, Cheng and Liu's functions with known interactions: dataset.base=F1 to F10
_target_: benchbed.plugins.datasets.formulas.tsang
