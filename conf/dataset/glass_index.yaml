# Refractive index of glass from its oxides, 214 x 8, regression
_target_: benchbed.plugins.datasets.standard.glass_index
