# Pen strokes of the digits 6 and 9, 2,111 x 16, 2 classes (Coelho et al.)
_target_: benchbed.plugins.datasets.papers.pen
