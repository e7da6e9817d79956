"""The ensemble's networks, one for each fold."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from benchbed.model import steps as s
from benchbed.model_selection import Split
from benchbed.nn.backends.numba_backend import fit
from benchbed.nn.jobs import Adam, Job, Prox
from benchbed.nn.network import Data, Network
from benchbed.plugins.methods.base.links import inverse_link
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.ensemble.inputs import LogTails

HIDDEN = 32
#: The penalties tried, times the square root of the number of training rows.
STRENGTHS = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
FIRST_STRENGTH = 3
#: The penalty is judged on up to this many folds, or as few as hold `TUNING_ROWS`.
TUNING_FOLDS, TUNING_ROWS = 3, 500
#: The ridge on the output layer, as a share of the penalty.
RIDGE = 0.5
FROM_SCRATCH = Prox(max_steps=1000, learning_rate=0.05, tolerance=5e-4)
WARM = Prox(max_steps=300, learning_rate=0.01, tolerance=1e-3)
#: Minibatch training visits about this many rows in all, in stages of (share, learning rate).
VISITS, STAGES = 1_000_000, ((0.65, 0.01), (0.25, 0.002), (0.1, 0.0003))
BATCH, MINIBATCH_STRENGTH = 128, 0.03


class Networks(ABC):
    """Predictions are (1, rows) means or log hazard ratios, or (classes, rows) probabilities."""

    def __init__(
        self,
        problem: Problem,
        features: Sequence[int],
        inputs: Callable[[np.ndarray], LogTails],
        folds: Sequence[Split],
        linear: bool = False,
    ) -> None:
        self._columns = np.flatnonzero(np.isin(problem.feature_of, features))
        X = problem.X[:, self._columns]
        self._inputs = inputs(X)
        feature_of = problem.feature_of[self._columns][self._inputs.sources]
        present, renumbered = np.unique(feature_of, return_inverse=True)
        data = Data(self._inputs(X), problem.y, problem.loss, renumbered, problem.design.weights)
        self._hidden = [] if linear else [HIDDEN]
        #: With no penalty at all, hidden units would fit the noise along the covariates.
        self._penalised = ~problem.adjusted[present] | (not linear)
        self._centred = problem.task.is_censored
        self._seed = problem.seed
        networks = self._fit(data, folds)
        links = [self._link(problem, network) for network in networks]
        #: For the folds' validation rows, end to end, by the network that did not train on them.
        self.held_out = np.hstack(
            [
                _expected(network, link, data.X[test])
                for network, link, (_, test) in zip(networks, links, folds, strict=True)
            ]
        )
        if problem.design.order is not None:
            # No forward fold has trained on the latest rows, which are most like the next ones.
            rows = np.random.default_rng(problem.seed).permutation(len(X))
            networks = [self._extend(data, rows, network) for network in networks]
            links = [self._link(problem, network) for network in networks]
        self._members = list(zip(networks, links, strict=True))

    def predict(self, X: np.ndarray) -> np.ndarray:
        """The networks' mean, for rows like `Problem.X`."""
        inputs = self._inputs(X[:, self._columns])
        total = sum(_expected(network, link, inputs) for network, link in self._members)
        return np.asarray(total / len(self._members))

    def steps(self) -> list[s.Step]:
        """`predict` as (rows, outputs), for a saved model. It begins by taking its columns."""
        each = [s.network(net.weights, net.biases) + link for net, link in self._members]
        return [s.Take(self._columns), *self._inputs.steps(), s.Sum(each), s.Scale(1 / len(each))]

    @abstractmethod
    def _fit(self, data: Data, folds: Sequence[Split]) -> list[Network]:
        """One network for each fold."""

    @abstractmethod
    def _extend(self, data: Data, rows: np.ndarray, network: Network) -> Network:
        """One of `_fit`'s networks, trained further on `rows`."""

    def _link(self, problem: Problem, network: Network) -> list[s.Step]:
        """From the network's outputs to its predictions."""
        link = inverse_link(problem, lambda X: network.outputs(self._inputs(X[:, self._columns])))
        return link + s.probabilities(problem.n_classes)

    def _start(self, data: Data, fold: int) -> Network:
        return Network.random(data.X.shape[1], self._hidden, data.n_outputs, [self._seed, fold])

    def _train(
        self,
        data: Data,
        rows: np.ndarray,
        strength: float,
        start: Network,
        solver: Prox | Adam,
        factors: float | np.ndarray = 1.0,
    ) -> Network:
        penalty = strength / np.sqrt(len(rows))
        penalties = penalty * factors * self._penalised
        network = fit(
            Job(data, start, solver, penalties, RIDGE * penalty, rows, self._seed)
        ).network
        if not self._centred:
            return network
        # Cox's loss leaves the level open, and the folds' risks must be comparable.
        *biases, last = network.biases
        return replace(network, biases=(*biases, last - network.outputs(data.X).mean()))


class AdaptiveNetworks(Networks):
    """Group lasso, then adaptive group lasso, at the penalty that does best."""

    def _fit(self, data: Data, folds: Sequence[Split]) -> list[Network]:
        strength, networks = self._tune(data, folds)
        self._strength = strength
        for k in range(len(networks), len(folds)):
            networks.append(self._group_lasso(data, folds[k].train, k, strength))
        return [
            self._adapt(data, fold.train, strength, network)
            for fold, network in zip(folds, networks, strict=True)
        ]

    def _extend(self, data: Data, rows: np.ndarray, network: Network) -> Network:
        return self._adapt(data, rows, self._strength, network)

    def _tune(self, data: Data, folds: Sequence[Split]) -> tuple[float, list[Network]]:
        """Walk along `STRENGTHS` to a local best. Returns it, with the first folds' networks."""
        folds = folds[: min(1 + TUNING_ROWS // len(folds[0].test), TUNING_FOLDS)]
        networks: dict[int, list[Network]] = {}
        losses: dict[int, float] = {}
        best = FIRST_STRENGTH
        while untried := [
            k for k in (best, best - 1, best + 1) if k not in losses and 0 <= k < len(STRENGTHS)
        ]:
            step = untried[0]
            networks[step] = [
                self._group_lasso(data, fold.train, k, STRENGTHS[step])
                for k, fold in enumerate(folds)
            ]
            losses[step] = sum(
                data.mean_loss(network, fold.test) * len(fold.test)
                for network, fold in zip(networks[step], folds, strict=True)
            )
            best = min(losses, key=losses.__getitem__)
        return STRENGTHS[best], networks[best]

    def _group_lasso(self, data: Data, rows: np.ndarray, fold: int, strength: float) -> Network:
        return self._train(data, rows, strength, self._start(data, fold), FROM_SCRATCH)

    def _adapt(self, data: Data, rows: np.ndarray, strength: float, start: Network) -> Network:
        norms = np.maximum(start.norms(data.feature_of), 1e-12)
        return self._train(data, rows, strength, start, WARM, norms.mean() / norms)


class MinibatchNetworks(Networks):
    """For a long table, where the penalty matters little and a full batch costs much."""

    def _fit(self, data: Data, folds: Sequence[Split]) -> list[Network]:
        return [
            self._in_stages(data, fold.train, self._start(data, k), STAGES)
            for k, fold in enumerate(folds)
        ]

    def _extend(self, data: Data, rows: np.ndarray, network: Network) -> Network:
        return self._in_stages(data, rows, network, STAGES[1:])

    def _in_stages(
        self, data: Data, rows: np.ndarray, network: Network, stages: Sequence[tuple[float, float]]
    ) -> Network:
        for share, rate in stages:
            solver = Adam(max(round(share * VISITS / len(rows)), 1), BATCH, rate)
            network = self._train(data, rows, MINIBATCH_STRENGTH, network, solver)
        return network


def _expected(network: Network, link: list[s.Step], inputs: np.ndarray) -> np.ndarray:
    return s.run(link, network.outputs(inputs).reshape(len(inputs), -1)).T
