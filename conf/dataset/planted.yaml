# A known outcome planted on real columns: set dataset.base to a name, or dataset.path to a table
_target_: benchbed.plugins.datasets.planted.planted
