# Network of one hidden layer, with a cross-validated weight decay
_target_: benchbed.plugins.downstream.mlp.Perceptron
