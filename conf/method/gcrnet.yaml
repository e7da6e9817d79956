# Network with the group MCP penalty (needs the rivals extra)
_target_: benchbed.plugins.methods.gcrnet.GCRNet
