# Network with the group MCP penalty (needs the rivals extra)
_target_: benchbed.plugins.methods.gcrnet.GCRNet
# The range of the authors' examples. Each fit chooses its own lambda.
search:
  alpha: [null, 0.001, 0.003, 0.01, 0.03, 0.1]
