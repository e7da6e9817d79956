# Radar returns from the ionosphere, 351 x 34, 2 classes (Coelho et al.)
_target_: benchbed.plugins.datasets.papers.iono
