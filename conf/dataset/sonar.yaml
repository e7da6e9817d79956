# Sonar echoes from metal or rock, 208 x 60, 2 classes (Coelho et al.)
_target_: benchbed.plugins.datasets.papers.sonar
