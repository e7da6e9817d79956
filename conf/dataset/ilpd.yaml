# Indian liver patients, 583 x 10, 2 classes (Coelho et al.)
_target_: benchbed.plugins.datasets.papers.ilpd
