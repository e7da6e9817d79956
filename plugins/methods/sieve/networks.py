"""The adaptive group lasso networks that `sieve` fits on its chosen features, one per fold."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, softmax

from benchbed.model import steps as s
from benchbed.nn.backends.numba_backend import fit
from benchbed.nn.jobs import Job, Prox
from benchbed.nn.network import Data, Network
from benchbed.plugins.methods.base.losses import loss_for
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.sieve.inputs import LogTails

HIDDEN, FOLDS = 32, 5
#: Each network trains on at most this many rows.
MAX_ROWS = 16_000
#: The penalties tried, times the square root of the number of training rows.
STRENGTHS = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
FIRST_STRENGTH = 3
#: The penalty is judged on up to this many folds, or as few as hold `TUNING_ROWS`.
TUNING_FOLDS, TUNING_ROWS = 3, 500
#: The ridge on the output layer, as a share of the penalty.
RIDGE = 0.5
FROM_SCRATCH = Prox(max_steps=1000, learning_rate=0.05, tolerance=5e-4)
WARM = Prox(max_steps=300, learning_rate=0.01, tolerance=1e-3)


class Networks:
    """Group lasso, then adaptive group lasso, on each fold, at the penalty that does best.

    Predictions are (1, rows) values, or (classes, rows) probabilities.
    """

    def __init__(self, problem: Problem, features: Sequence[int], inputs: type[LogTails]) -> None:
        self._columns = np.flatnonzero(np.isin(problem.feature_of, features))
        X = problem.X[:, self._columns]
        self._inputs = inputs(X)
        feature_of = problem.feature_of[self._columns][self._inputs.sources]
        renumbered = np.unique(feature_of, return_inverse=True)[1]
        self._data = Data(self._inputs(X), problem.y, loss_for(problem), renumbered)
        self._seed, self._n_classes = problem.seed, problem.n_classes
        rng = np.random.default_rng(problem.seed)
        self._folds = [
            (rng.permutation(train)[:MAX_ROWS], test) for train, test in problem.folds(FOLDS)
        ]
        self._networks = self._fit()

    def predict(self, X: np.ndarray) -> np.ndarray:
        """The networks' mean, for rows like `Problem.X`."""
        inputs = self._inputs(X[:, self._columns])
        total = sum(self._expected(network.outputs(inputs)) for network in self._networks)
        return np.asarray(total / len(self._networks))

    def steps(self) -> list[s.Step]:
        """`predict` as (rows, outputs), for a saved model. It begins by taking its columns."""
        link = s.probabilities(self._n_classes)
        each = [s.network(network.weights, network.biases) + link for network in self._networks]
        return [s.Take(self._columns), *self._inputs.steps(), s.Sum(each), s.Scale(1 / len(each))]

    def held_out(self) -> np.ndarray:
        """Each row's prediction by the network that did not train on it."""
        predictions = np.empty((max(self._n_classes, 1), len(self._data.X)))
        for network, (_, test) in zip(self._networks, self._folds, strict=True):
            predictions[:, test] = self._expected(network.outputs(self._data.X[test]))
        return predictions

    def _expected(self, outputs: np.ndarray) -> np.ndarray:
        if self._n_classes == 0:
            return outputs[None]
        if outputs.ndim == 1:
            return np.stack([expit(-outputs), expit(outputs)])
        return np.asarray(softmax(outputs, axis=1).T)

    def _fit(self) -> list[Network]:
        strength, networks = self._tune()
        networks += [self._group_lasso(k, strength) for k in range(len(networks), len(self._folds))]
        return [self._adapt(k, strength, network) for k, network in enumerate(networks)]

    def _tune(self) -> tuple[float, list[Network]]:
        """Walk along `STRENGTHS` to a local best. Returns it, with the first folds' networks."""
        needed = 1 + TUNING_ROWS // len(self._folds[0][1])
        tests = [test for _, test in self._folds[: min(needed, TUNING_FOLDS)]]
        networks: dict[int, list[Network]] = {}
        losses: dict[int, float] = {}
        best = FIRST_STRENGTH
        while untried := [
            k for k in (best, best - 1, best + 1) if k not in losses and 0 <= k < len(STRENGTHS)
        ]:
            step = untried[0]
            networks[step] = [self._group_lasso(k, STRENGTHS[step]) for k in range(len(tests))]
            losses[step] = sum(rows.sum() for rows in map(self._data.losses, networks[step], tests))
            best = min(losses, key=losses.__getitem__)
        return STRENGTHS[best], networks[best]

    def _group_lasso(self, fold: int, strength: float) -> Network:
        data = self._data
        start = Network.random(data.X.shape[1], [HIDDEN], data.n_outputs, [self._seed, fold])
        return self._train(fold, strength, start, FROM_SCRATCH, 1.0)

    def _adapt(self, fold: int, strength: float, start: Network) -> Network:
        norms = np.maximum(start.norms(self._data.feature_of), 1e-12)
        return self._train(fold, strength, start, WARM, norms.mean() / norms)

    def _train(
        self, fold: int, strength: float, start: Network, solver: Prox, weights: float | np.ndarray
    ) -> Network:
        rows = self._folds[fold][0]
        penalty = strength / np.sqrt(len(rows))
        return fit(Job(self._data, start, solver, penalty * weights, RIDGE * penalty, rows)).network
