# Boruta: features that beat shuffled copies in a forest (needs the rivals extra)
_target_: benchbed.plugins.methods.boruta.Boruta
# The depths that BorutaPy advises.
search:
  max_depth: {low: 3, high: 7}
