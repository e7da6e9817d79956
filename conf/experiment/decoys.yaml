# Recovery of interacting features as decoy columns are added, from 2 to 2,048
title: Finding interactions among decoys
overrides:
  - method=sieve,agl,forest,mutual_info
  - protocol.repeats=6
  - protocol.test_size=0.167
  - stats.metric=top_p
sweeps:
  - ["dataset=decoy_ring,decoy_xor", "dataset.n_features=2,4,8,16,32,64,128,256,512,1024,2048"]
  - ["dataset=decoy_ring_xor", "dataset.n_features=4,8,16,32,64,128,256,512,1024,2048"]
  - ["dataset=decoy_ring_xor_sum", "dataset.n_features=6,8,16,32,64,128,256,512,1024,2048"]
notes:
  - Passemiers et al. use six folds of one draw. Here each repeat is a fresh draw, with as many training rows.
published:
  - &mean {source: Passemiers et al. (mean over widths), metric: top_p, method: forest, dataset: decoy_ring, value: 1.0}
  - {<<: *mean, method: forest, dataset: decoy_xor, value: 0.545}
  - {<<: *mean, method: forest, dataset: decoy_ring_xor, value: 0.888}
  - {<<: *mean, method: forest, dataset: decoy_ring_xor_sum, value: 0.853}
  - {<<: *mean, method: lassonet, dataset: decoy_ring, value: 0.348}
  - {<<: *mean, method: lassonet, dataset: decoy_xor, value: 0.818}
  - {<<: *mean, method: lassonet, dataset: decoy_ring_xor, value: 0.446}
  - {<<: *mean, method: lassonet, dataset: decoy_ring_xor_sum, value: 0.642}
  - &widest {<<: *mean, source: Passemiers et al. (widest), where: {n_features: 2048}}
  - {<<: *widest, method: forest, dataset: decoy_xor, value: 0.0}
  - {<<: *widest, method: forest, dataset: decoy_ring_xor, value: 0.67}
  - {<<: *widest, method: forest, dataset: decoy_ring_xor_sum, value: 0.58}
  - {<<: *widest, method: lassonet, dataset: decoy_ring, value: 0.0}
  - {<<: *widest, method: lassonet, dataset: decoy_xor, value: 0.0}
  - {<<: *widest, method: lassonet, dataset: decoy_ring_xor, value: 0.0}
  - {<<: *widest, method: lassonet, dataset: decoy_ring_xor_sum, value: 0.33}
