# A tanh network on every column, with no selection
_target_: benchbed.plugins.methods.erm.ERM
