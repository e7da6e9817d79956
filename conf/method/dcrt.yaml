# Distilled conditional randomisation test, at a false discovery rate (needs the rivals extra)
_target_: benchbed.plugins.methods.conditional.DCRT
search:
  screen: [true, false]
