# Progression of diabetes, 442 x 10, regression (no download)
_target_: benchbed.plugins.datasets.bundled.progression
