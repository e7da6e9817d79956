# Generator: four clusters in 2 columns, with noise and noisy copies (Coelho et al.)
_target_: benchbed.plugins.datasets.shapes.xor
