# Generator: Friedman's first regression problem, 5 true columns among decoys
_target_: benchbed.plugins.datasets.regressions.friedman1
