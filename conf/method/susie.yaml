# SuSiE: credible sets of linear effects (needs the rivals extra)
_target_: benchbed.plugins.methods.susie.SuSiE
search:
  max_effects: [5, 10, 20]
  refine: [false, true]
