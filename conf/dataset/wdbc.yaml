# Wisconsin breast cancer, 569 x 30, 2 classes (no download)
_target_: benchbed.plugins.datasets.bundled.wdbc
