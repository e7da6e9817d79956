# Generator: exclusive or of 2 columns, among decoys
_target_: benchbed.plugins.datasets.decoys.decoy_xor
