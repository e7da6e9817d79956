# Recurrence of breast cancer, 198 x 32, 2 classes
_target_: benchbed.plugins.datasets.standard.wpbc
