# A table from OpenML: set dataset.id
_target_: benchbed.plugins.datasets.openml.openml
