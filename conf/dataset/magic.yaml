# Gamma rays or hadrons in a simulated telescope, 19,020 x 10, 2 classes
_target_: benchbed.plugins.datasets.standard.magic
