# Diabetes among Pima women, 768 x 8, 2 classes (Coelho et al.)
_target_: benchbed.plugins.datasets.papers.diabetes
