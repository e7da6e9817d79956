# Control: a plain screen of columns, squares and pairwise products
_target_: benchbed.plugins.methods.products.ProductScreen
search:
  alpha: {low: 0.001, high: 0.5, log: true}
