"""The adaptive group lasso networks that `sieve` fits on its chosen features, one per fold."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, softmax

from benchbed.nn.jobs import Job, Prox
from benchbed.nn.network import Data, Network
from benchbed.nn.numba_backend import fit
from benchbed.plugins.methods._problem import Problem

HIDDEN = 32
#: The penalties tried, times the square root of the number of training rows.
STRENGTHS = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
FIRST_STRENGTH = 3
SOLVER = Prox(max_steps=1500, learning_rate=0.03, tolerance=3e-4)
WARM = Prox(max_steps=300, learning_rate=0.01, tolerance=1e-3)
RIDGE = 0.5
GAMMA = 0.5
#: Values further from the median than this many median deviations grow only logarithmically.
REACH = 6.0


class Tamer:
    """Pulls in the far tails of each column, and standardises it."""

    def __init__(self, X: np.ndarray) -> None:
        self._centre = np.median(X, axis=0)
        distances = np.abs(X - self._centre)
        # The median of the distances that are not 0, so that sparse columns keep their shape.
        typical = [np.median(column[column > 0]) if column.any() else 1 for column in distances.T]
        self._reach = REACH * np.array(typical)
        pulled = self._pull(X)
        self._mean, self._scale = pulled.mean(axis=0), np.maximum(pulled.std(axis=0), 1e-12)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return np.asarray((self._pull(X) - self._mean) / self._scale)

    def _pull(self, X: np.ndarray) -> np.ndarray:
        z = (X - self._centre) / self._reach
        return np.asarray(np.clip(z, -1, 1) + np.sign(z) * np.log(np.maximum(np.abs(z), 1)))


class Networks:
    """Group lasso, then adaptive group lasso, on each fold, at the penalty that does best."""

    def __init__(
        self,
        problem: Problem,
        features: Sequence[int],
        folds: list[tuple[np.ndarray, np.ndarray]],
        max_rows: int,
    ) -> None:
        self._columns = np.flatnonzero(np.isin(problem.feature_of, features))
        self._feature_of = problem.feature_of[self._columns]
        X = problem.X[:, self._columns]
        self._tamer = Tamer(X)
        renumbered = np.unique(self._feature_of, return_inverse=True)[1]
        self._data = Data(self._tamer(X), problem.y, problem.n_classes, renumbered)
        rng = np.random.default_rng(problem.seed)
        self._folds = [(rng.permutation(train)[:max_rows], test) for train, test in folds]
        self._seed = problem.seed
        self._networks = self._fit()

    def predict(self, X: np.ndarray) -> np.ndarray:
        """The mean prediction for rows like `Problem.X`: values, or probabilities by class."""
        inputs = self._tamer(X[:, self._columns])
        total = sum(self._expected(network.outputs(inputs)) for network in self._networks)
        return np.asarray(total / len(self._networks))

    def held_out(self, kept: Sequence[int]) -> np.ndarray:
        """Each row's prediction by the network that did not train on it, from `kept` alone.

        The other features are replaced by their linear prediction from those.
        """
        X, known = self._data.X, np.isin(self._feature_of, kept)
        fill = np.diag(known.astype(float))
        if not known.all():
            gram = self._gram[known]
            ridge = 1e-6 * len(X) * np.eye(len(gram))
            fill[np.ix_(known, ~known)] = np.linalg.solve(gram[:, known] + ridge, gram[:, ~known])
        predictions = np.empty((max(self._data.n_classes, 1), len(X)))
        for network, (_, test) in zip(self._networks, self._folds, strict=True):
            blind = network.with_first_layer((fill @ network.weights[0]).astype(np.float32))
            predictions[:, test] = self._expected(blind.outputs(X[test]))
        return predictions

    @property
    def _gram(self) -> np.ndarray:
        return np.asarray(self._data.X.T @ self._data.X, dtype=np.float64)

    def _expected(self, outputs: np.ndarray) -> np.ndarray:
        if self._data.n_classes == 0:
            return outputs[None]
        if outputs.ndim == 1:
            return np.stack([expit(-outputs), expit(outputs)])
        return np.asarray(softmax(outputs, axis=1).T)

    def _fit(self) -> list[Network]:
        tried: dict[int, tuple[float, list[Network]]] = {}
        best = FIRST_STRENGTH
        while untried := [
            k for k in (best, best - 1, best + 1) if k not in tried and 0 <= k < len(STRENGTHS)
        ]:
            step = untried[0]
            networks = [
                self._group_lasso(k, STRENGTHS[step]) for k in range(min(3, len(self._folds)))
            ]
            tried[step] = self._loss(networks), networks
            best = min(tried, key=lambda k: tried[k][0])
        strength, networks = STRENGTHS[best], tried[best][1]
        self.strength = strength
        networks += [self._group_lasso(k, strength) for k in range(len(networks), len(self._folds))]
        if not GAMMA:
            return networks
        return [self._adapt(k, strength, network) for k, network in enumerate(networks)]

    def _group_lasso(self, fold: int, strength: float) -> Network:
        data = self._data
        start = Network.random(data.X.shape[1], [HIDDEN], data.n_outputs, [self._seed, fold])
        return self._train(fold, strength, start, 1.0)

    def _adapt(self, fold: int, strength: float, start: Network) -> Network:
        norms = np.maximum(start.norms(self._data.feature_of), 1e-12)
        return self._train(fold, strength, start, (norms.mean() / norms) ** GAMMA)

    def _train(
        self, fold: int, strength: float, start: Network, weights: float | np.ndarray
    ) -> Network:
        rows = self._folds[fold][0]
        penalty = strength / np.sqrt(len(rows))
        return fit(
            Job(
                self._data,
                start,
                SOLVER if np.ndim(weights) == 0 else WARM,
                penalty * weights,
                RIDGE * penalty,
                rows,
            )
        ).network

    def _loss(self, networks: list[Network]) -> float:
        pairs = zip(networks, self._folds, strict=False)
        return float(sum(self._data.losses(network, test).sum() for network, (_, test) in pairs))
