# Generator: a ring in 2 columns, among decoys
_target_: benchbed.plugins.datasets.decoys.decoy_ring
