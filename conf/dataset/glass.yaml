# Window glass of two types, 146 x 9, 2 classes (Coelho et al.)
_target_: benchbed.plugins.datasets.papers.glass
