# Generator: a node of a published Bayesian network: set dataset.base (needs the rivals extra)
_target_: benchbed.plugins.datasets.networks.markov_blanket
