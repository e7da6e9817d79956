# Crashes of an ocean model, 540 x 18, 2 classes (Coelho et al.)
_target_: benchbed.plugins.datasets.papers.pop
