# Electrocardiograms, 452 x 279, normal against the rest
_target_: benchbed.plugins.datasets.standard.arrhythmia
