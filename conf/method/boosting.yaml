# LightGBM, ranked by TreeSHAP (needs the rivals extra)
_target_: benchbed.plugins.methods.boosting.Boosting
