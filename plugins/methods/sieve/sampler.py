"""Prepares a list of candidate terms for the chains, and runs them."""

import numpy as np

from benchbed.compiled import bare_kernel
from benchbed.plugins.methods.sieve.basis.base import Basis, Functions
from benchbed.plugins.methods.sieve.basis.layers import FINE_CUTS
from benchbed.plugins.methods.sieve.gaussian import SufficientStats
from benchbed.plugins.methods.sieve.mcmc import Likelihood, Proposals, sample
from benchbed.plugins.methods.sieve.posterior import Draw
from benchbed.plugins.methods.sieve.prior import Prior
from benchbed.plugins.methods.sieve.settings import SearchSettings
from benchbed.plugins.methods.sieve.terms import CUT, FEATURES, SHAPE


class Sampler:
    """The candidates' estimated `log_odds` guide the proposals, and leave the posterior alone."""

    def __init__(
        self,
        basis: Basis,
        prior: Prior,
        functions: Functions,
        stats: SufficientStats,
        log_tail_correction: np.ndarray,
        log_odds: np.ndarray,
        settings: SearchSettings,
    ) -> None:
        self.terms, self.functions, self.stats = functions.terms, functions, stats
        self._thinning = settings.thinning
        terms, widths = functions.terms, functions.widths
        starts, ridge = np.append(0, widths.cumsum()), prior.ridge(stats, widths)
        self.likelihood = Likelihood(
            starts,
            stats.gram,
            stats.cross,
            stats.squares,
            stats.dof,
            ridge,
            prior.settings.capacity,
        )
        features = np.setdiff1d(terms[:, FEATURES], -1)
        local = np.searchsorted(features, terms[:, FEATURES], "right") - 1
        similarity = basis.similarity(features, features)
        self.prior = prior.tables(terms, local, similarity, log_tail_correction)
        keys = np.unique(terms[:, SHAPE] * FINE_CUTS + terms[:, CUT], return_inverse=True)[1]
        for column in local.T:
            keys = keys * (len(features) + 1) + column + 1
        weights = np.exp(np.clip(log_odds / 2, -3, 0)) / widths
        weights[(log_odds > 0) & (widths > settings.wide_term)] = 1
        # Terms are as alike as their first functions.
        swaps = np.empty((len(terms), len(terms)), np.float32)
        scales = 1 / (np.sqrt(stats.gram.diagonal()[starts[:-1]].clip(0)) + 1e-9)
        _fill_swaps(stats.gram, starts, scales, weights, swaps)
        self._proposals = Proposals(
            add=weights.cumsum() / weights.sum(),
            swap=swaps,
            swap_feature=_cumulative(similarity.astype(np.float32) ** 4 + 1e-3),
            keys=keys,
        )

    def run(
        self, starts: np.ndarray, n_draws: int, rng: np.random.Generator, power: float = 1.0
    ) -> np.ndarray:
        """(chains, draws, terms) states. A `power` below 1 tempers the likelihood."""
        tempered = self.likelihood._replace(dof=power * self.likelihood.dof)
        inputs = tempered, self.prior, self._proposals
        return np.stack([sample(*inputs, start, n_draws, self._thinning, rng) for start in starts])

    def draw(self, state: np.ndarray) -> Draw:
        return Draw.of(self.functions, self.stats, self.likelihood.ridge, state)


@bare_kernel
def _fill_swaps(
    gram: np.ndarray, starts: np.ndarray, scales: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    """As `_cumulative`, of `weights` times a floor plus the fourth powers of the correlations."""
    for i in range(len(out)):
        products, row, total = gram[starts[i]], out[i], 0.0
        for j in range(len(row)):
            # Rounding is all that is left of a term that the covariates explain.
            square = min((products[starts[j]] * scales[i] * scales[j]) ** 2, 1.0)
            total += 1e-9 if j == i else (square * square + 0.01) * weights[j]
            row[j] = total
        last = row[len(row) - 1]
        for j in range(len(row)):
            row[j] /= last


def _cumulative(weights: np.ndarray) -> np.ndarray:
    """Each row's cumulative probabilities of moving to another."""
    np.fill_diagonal(weights, 1e-9)
    np.cumsum(weights, axis=1, out=weights)
    weights /= weights[:, -1:].copy()
    return weights
