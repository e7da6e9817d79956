# Simulated genotypes with epistasis, from the ReBATE benchmark: dataset.base picks the problem
_target_: benchbed.plugins.datasets.rebate.rebate
