# bart with 20 shuffled targets in place of 100: its ranking, and a rougher test (needs the rivals extra)
_target_: benchbed.plugins.methods.bart.BART
n_permutations: 20
search:
  threshold: [global_se, global_max, local]
