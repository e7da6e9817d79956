# Boston homes worth over $20,000, 506 x 12, 2 classes (Coelho et al.)
_target_: benchbed.plugins.datasets.papers.house
