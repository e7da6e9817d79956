# Integrated path stability selection with boosting (needs the rivals extra)
_target_: benchbed.plugins.methods.ipss.IPSS
# The package's three base selectors.
search:
  selector: [gb, rf, l1]
