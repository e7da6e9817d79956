"""What the chains give: their states, and the regression that each state stands for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from benchbed.plugins.methods.sieve.basis.base import Functions
from benchbed.plugins.methods.sieve.gaussian import SufficientStats
from benchbed.plugins.methods.sieve.terms import FEATURES

#: Keeps functions that repeat each other from making a singular matrix.
JITTER = 0.5
#: The draws of each chain over which coefficients and shares of variance are averaged.
SUMMARY_DRAWS = 6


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

    @cached_property
    def frequencies(self) -> np.ndarray:
        """(terms,) the share of the draws that hold each."""
        return np.asarray((self.states >= 0).mean(axis=(0, 1)))

    @cached_property
    def typical(self) -> np.ndarray:
        """The state that is closest to the mean."""
        states = self.states[:, ::4].reshape(-1, len(self.terms))
        return np.asarray(states[np.argmax((states >= 0) @ (self.frequencies - 0.5))])

    def probabilities(self, n_features: int) -> np.ndarray:
        features, used = self.inclusion
        return np.bincount(features, used.mean(axis=(0, 1)), n_features)

    def probability(self, features: Sequence[int]) -> float:
        """That any of `features` is used."""
        seen, used = self.inclusion
        return float(used[..., np.isin(seen, features)].any(axis=2).mean())

    def gap(self) -> float:
        """The largest difference between two chains in a feature's probability."""
        return float(np.ptp(self.inclusion[1].mean(axis=1), axis=0).max(initial=0))


@dataclass(frozen=True, eq=False)
class Posterior(Sample):
    #: Of all `terms`.
    functions: Functions
    stats: SufficientStats
    #: (terms, sizes).
    ridge: np.ndarray
    #: (features,) the approximate log Bayes factor of each alone, against the last residual.
    marginal_log_bf: np.ndarray
    #: Whether the chains agree, and the last round changed little, with room left in the model.
    converged: bool

    @property
    def widths(self) -> np.ndarray:
        return self.functions.widths

    @cached_property
    def draws(self) -> list[tuple[np.ndarray, Draw]]:
        """Some draws, evenly spaced in each chain, each with a mask of its terms."""
        places = np.linspace(0, self.states.shape[1] - 1, SUMMARY_DRAWS).astype(int)
        return [(s >= 0, self.draw(s)) for chain in self.states for s in chain[places]]

    @cached_property
    def coefficients(self) -> np.ndarray:
        """(functions, outputs) their mean."""
        total = np.zeros_like(self.stats.cross)
        for held, draw in self.draws:
            total[np.repeat(held, self.widths)] += draw.coefficients
        return total / len(self.draws)

    @cached_property
    def noise(self) -> np.ndarray:
        """(outputs,) the mean variance of the whitened errors."""
        return np.asarray(np.mean([draw.noise for _, draw in self.draws], axis=0))

    def draw(self, state: np.ndarray) -> Draw:
        return Draw.of(self.functions, self.stats, self.ridge, state)

    def typical_ridge(self, terms: np.ndarray) -> np.ndarray:
        """For each function of a mask of the `typical` state's terms."""
        return np.repeat(self.ridge[terms, self.typical[terms]], self.widths[terms])

    def touching(self, features: Sequence[int]) -> np.ndarray:
        """A mask of the terms that use any of `features`."""
        return np.asarray(np.isin(self.terms[:, FEATURES], features).any(axis=1))

    def within(self, features: Sequence[int]) -> np.ndarray:
        """A mask of the terms that use no other."""
        return np.asarray(np.isin(self.terms[:, FEATURES], [-1, *features]).all(axis=1))

    def shares(self, terms: np.ndarray) -> np.ndarray:
        """The mean of `Draw.shares` over `draws`, for a mask of `self.terms`."""
        shares = [draw.shares(terms[held]) for held, draw in self.draws if terms[held].any()]
        return np.asarray(np.reshape(shares, (-1, 2)).sum(axis=0) / len(self.draws))

    def main_terms(self) -> np.ndarray:
        """A mask, by forward selection among the `typical` terms of those that add a feature."""
        draw, held = self.draw(self.typical), np.flatnonzero(self.typical >= 0)
        gram, cross = draw.stats.gram + np.diag(draw.ridge), draw.stats.cross / np.sqrt(draw.noise)
        term_of, main = np.repeat(held, self.widths[held]), np.zeros(len(self.terms), bool)

        def gain(term: int) -> float:
            own = term_of == term
            fitted = cross[own] * np.linalg.solve(gram[np.ix_(own, own)], cross[own])
            return float(fitted.sum() - 2 * fitted.size)

        while len(held := held[~self.within(self.terms[main, FEATURES].ravel().tolist())[held]]):
            best = max(held, key=gain)
            main[best], own = True, term_of == best
            weights = np.linalg.solve(gram[np.ix_(own, own)], gram[own]).T
            gram, cross = gram - weights @ gram[own], cross - weights @ cross[own]
        return main
