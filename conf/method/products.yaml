# Control: a plain screen of columns, squares and pairwise products
_target_: benchbed.plugins.methods.products.ProductScreen
