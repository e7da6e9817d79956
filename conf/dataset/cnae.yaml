# Word counts in descriptions of companies, 1,080 x 856, 9 classes
_target_: benchbed.plugins.datasets.standard.cnae
