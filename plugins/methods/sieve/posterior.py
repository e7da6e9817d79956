"""What the chains give: their states, and the regression that each state stands for."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from benchbed.plugins.methods.sieve.basis.base import Functions
from benchbed.plugins.methods.sieve.gaussian import SufficientStats
from benchbed.plugins.methods.sieve.terms import FEATURES

#: Keeps functions that repeat each other from making a singular matrix.
JITTER = 0.5


@dataclass(frozen=True, eq=False)
class Draw:
    """One state's ridge regression, from the sufficient statistics of its own terms."""

    functions: Functions
    stats: SufficientStats
    #: (functions,).
    ridge: np.ndarray

    @classmethod
    def of(
        cls, functions: Functions, stats: SufficientStats, ridge: np.ndarray, state: np.ndarray
    ) -> Self:
        """`ridge` is (terms, sizes), and `state` each term's size, or -1 where it is out."""
        held = state >= 0
        own = np.flatnonzero(np.repeat(held, functions.widths))
        stats = stats._replace(
            gram=stats.gram[np.ix_(own, own)],
            cross=stats.cross[own],
            information=stats.information[held],
        )
        ridge = np.repeat(ridge[held, state[held]], functions.widths[held])
        return cls(functions.only(held), stats, ridge)

    @cached_property
    def inverse(self) -> np.ndarray:
        return np.linalg.inv(self.stats.gram + np.diag(self.ridge))

    @cached_property
    def coefficients(self) -> np.ndarray:
        """(functions, outputs)."""
        return np.asarray(self.inverse @ self.stats.cross)

    @cached_property
    def noise(self) -> np.ndarray:
        """(outputs,) the variance of the whitened errors."""
        explained = (self.coefficients * self.stats.cross).sum(axis=0)
        return np.asarray((self.stats.squares - explained) / self.stats.dof)

    @cached_property
    def predictions(self) -> np.ndarray:
        """(outputs, rows) the sum of the terms, without the constant and the covariates."""
        return self.functions.combine(self.coefficients)

    def shares(self, terms: np.ndarray) -> tuple[float, float]:
        """The shares of the variance that `terms`, a mask, explain alone and beyond the others."""
        own = np.repeat(terms, self.functions.widths)
        cross, coefficients = self.stats.cross[own], self.coefficients[own]
        gram = self.stats.gram[own][:, own] + JITTER * np.eye(len(cross))
        alone = cross * np.linalg.solve(gram, cross)
        beyond = coefficients * np.linalg.solve(self.inverse[own][:, own], coefficients)
        total = self.stats.total.sum() + 1e-300
        return float(alone.sum() / total), float(beyond.sum() / total)


@dataclass(frozen=True, eq=False)
class Sample:
    terms: np.ndarray
    #: (chains, draws, terms) each term's size, or -1 where it is out.
    states: np.ndarray

    @cached_property
    def inclusion(self) -> tuple[np.ndarray, np.ndarray]:
        """The features in any term, and (chains, draws, features) whether a draw uses each."""
        held = self.states >= 0
        seen = held.any(axis=(0, 1))
        members = self.terms[seen, FEATURES]
        features = np.setdiff1d(members, -1)
        uses = (members[:, :, None] == features).any(axis=1).astype(np.float32)
        return features, held[..., seen].astype(np.float32) @ uses > 0

    def probabilities(self, n_features: int) -> np.ndarray:
        features, used = self.inclusion
        return np.bincount(features, used.mean(axis=(0, 1)), n_features)

    def gap(self) -> float:
        """The largest difference between two chains in a feature's probability."""
        return float(np.ptp(self.inclusion[1].mean(axis=1), axis=0).max(initial=0))


@dataclass(frozen=True, eq=False)
class Posterior(Sample):
    #: A few of the draws, each with the indices of its terms.
    draws: list[tuple[np.ndarray, Draw]]
    #: (features,) the approximate log Bayes factor of each alone, against the last residual.
    marginal_log_bf: np.ndarray
    #: Whether the chains agree, and the last round changed little, with room left in the model.
    converged: bool

    def shares(self, terms: np.ndarray) -> np.ndarray:
        """The mean of `Draw.shares` over `draws`, for a mask of `self.terms`."""
        shares = [draw.shares(terms[held]) for held, draw in self.draws if terms[held].any()]
        return np.asarray(np.reshape(shares, (-1, 2)).sum(axis=0) / len(self.draws))
