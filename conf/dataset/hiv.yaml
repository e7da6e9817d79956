# Drug resistance of HIV by mutation, with an independent list of positions: set dataset.drug
_target_: benchbed.plugins.datasets.hiv.hiv
