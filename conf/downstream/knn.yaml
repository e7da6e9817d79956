# Nearest neighbours, with their number cross-validated
_target_: benchbed.plugins.downstream.knn.Neighbours
