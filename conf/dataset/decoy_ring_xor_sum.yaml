# Generator: a ring, an exclusive or, or a noisy sum, 6 true columns among decoys
_target_: benchbed.plugins.datasets.decoys.decoy_ring_xor_sum
