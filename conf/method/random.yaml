# Control: random features, as many as the method in size_from selects
_target_: benchbed.plugins.methods.random_ranking.RandomRanking
size_from: agl
