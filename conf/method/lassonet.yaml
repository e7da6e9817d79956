# LassoNet with stability selection (needs the rivals extra)
_target_: benchbed.plugins.methods.lassonet.LassoNet
# Each fit follows its own path of lambdas.
search:
  M: [1.0, 10.0, 100.0]
  hidden: [10, 30, 100]
