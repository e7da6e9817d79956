# LassoNet at its cross-validated lambda (needs the rivals extra)
_target_: benchbed.plugins.methods.lassonet.LassoNet
