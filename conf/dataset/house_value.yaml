# Value of Boston homes, 506 x 12, regression
_target_: benchbed.plugins.datasets.standard.house_value
