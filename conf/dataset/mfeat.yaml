# Fourier coefficients of the digits 0 and 1, 400 x 76, 2 classes (Coelho et al.)
_target_: benchbed.plugins.datasets.papers.mfeat
