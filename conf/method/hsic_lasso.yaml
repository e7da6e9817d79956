# Block HSIC Lasso: a non-negative lasso on kernels of the features
_target_: benchbed.plugins.methods.hsic_lasso.HSICLasso
# Larger blocks and more deals come nearer to the full kernel.
search:
  block_size: [5, 10, 20, 40, 60]
  n_permutations: [1, 3, 5]
  rule: [one_se, lowest]
