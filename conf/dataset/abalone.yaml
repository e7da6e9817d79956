# Age of abalone from their size, 4,177 x 8 with one text column, regression
_target_: benchbed.plugins.datasets.standard.abalone
