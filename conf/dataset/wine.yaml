# Wine cultivars, 178 x 13, 3 classes (no download)
_target_: benchbed.plugins.datasets.bundled.wine
