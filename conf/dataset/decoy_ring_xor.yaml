# Generator: a ring or an exclusive or, 4 true columns among decoys
_target_: benchbed.plugins.datasets.decoys.decoy_ring_xor
