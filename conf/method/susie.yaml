# SuSiE: credible sets of linear effects (needs the rivals extra)
_target_: benchbed.plugins.methods.susie.SuSiE
