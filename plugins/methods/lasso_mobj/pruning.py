"""Two rules for the features that a fitted network can do without."""

import numpy as np

from benchbed.nn.network import Data, Network
from benchbed.plugins.methods.base.margins import drop_single_output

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


def insignificant(
    network: Network, data: Data, rows: np.ndarray, significance: float, noise: float
) -> np.ndarray:
    """The features whose removal raises the loss by under `significance` standard errors.

    They go one at a time, lightest first, so features that stand in for each other do not all go.
    A network that has memorised `rows` shows no error there, so the standard error is at least
    `noise`, the loss on unseen rows, over the number of rows: the scale of Mallows' Cp.
    """
    (first, second), (hidden_bias, output_bias) = network.weights, network.biases
    X, y = data.X[rows].astype(float), data.y[rows]

    def losses(inputs: np.ndarray) -> np.ndarray:
        outputs = np.tanh(inputs) @ second + output_bias
        return data.loss.per_row(drop_single_output(outputs), y)

    sums = absolute_sums(network, data.feature_of)
    dropped = sums == 0
    inputs = X @ first + hidden_bias
    current = losses(inputs)
    for feature in np.argsort(sums)[dropped.sum() :]:
        columns = slice(*data.bounds[feature : feature + 2])
        fewer = inputs - X[:, columns] @ first[columns]
        without = losses(fewer)
        rise = without - current
        if rise.mean() < significance * max(rise.std() / np.sqrt(len(y)), noise / len(y)):
            dropped[feature], inputs, current = True, fewer, without
    return dropped
