"""Two rules for the features that a fitted network can do without."""

import numpy as np

from benchbed.nn.network import Data, Network, row_losses

OUTLIER_Z = -2.0


def absolute_sums(network: Network, feature_of: np.ndarray) -> np.ndarray:
    """The sum of each feature's absolute hidden weights."""
    return np.bincount(feature_of, np.abs(network.weights[0]).sum(axis=1, dtype=float))


def low_outliers(sums: np.ndarray) -> np.ndarray:
    """Coelho et al.'s rule: the standardised logarithm of a feature's sum is below -2.

    A sum of zero has no logarithm. It counts as an outlier, and stays out of the mean and spread.
    """
    outliers = sums == 0
    logs = np.log(sums[~outliers])
    if len(logs) > 1:
        outliers[~outliers] = logs - logs.mean() < OUTLIER_Z * logs.std(ddof=1)
    return outliers


def loss_rises(network: Network, data: Data, rows: np.ndarray) -> np.ndarray:
    """For each feature, by how many standard errors the loss rises when its weights are zeroed."""
    (first, second), (hidden_bias, output_bias) = network.weights, network.biases
    X, y = data.X[rows].astype(float), data.y[rows]

    def losses(inputs: np.ndarray) -> np.ndarray:
        outputs = np.tanh(inputs) @ second + output_bias
        return row_losses(outputs[:, 0] if data.n_outputs == 1 else outputs, y, data.n_classes)

    inputs = X @ first + hidden_bias
    full, rises = losses(inputs), np.zeros(data.n_features)
    for feature in np.flatnonzero(absolute_sums(network, data.feature_of)):
        columns = slice(*data.bounds[feature : feature + 2])
        change = losses(inputs - X[:, columns] @ first[columns]) - full
        rises[feature] = change.mean() / max(change.std() / np.sqrt(len(y)), 1e-12)
    return rises
