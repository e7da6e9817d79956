"""Prepares a list of candidate terms for `sieve`'s chain, and runs it."""

from typing import NamedTuple

import numpy as np

from benchbed.plugins.methods.sieve.basis import FINE_CUTS, Basis
from benchbed.plugins.methods.sieve.candidates import Draw
from benchbed.plugins.methods.sieve.chain import Likelihood, Proposals, sample
from benchbed.plugins.methods.sieve.prior import make_prior, term_sizes
from benchbed.plugins.methods.sieve.response import Response
from benchbed.plugins.methods.sieve.terms import CUT, FEATURES, SHAPE, expand

#: The steps of a chain from one draw to the next.
THINNING = 50
#: The most functions in a model.
CAPACITY = 300
#: A term is proposed less often the more functions it has, since it costs more. With over `WIDE`
#: a chain could miss it for whole rounds, so log odds above `LIKELY` lift that.
WIDE, LIKELY = 8, 0.0


class Sums(NamedTuple):
    """All that the chain needs of the rows."""

    #: (terms,) the number of functions of each.
    widths: np.ndarray
    #: (functions, functions) and (functions, outputs) whitened cross-products.
    gram: np.ndarray
    cross: np.ndarray
    #: (terms,) see `Response.log_excess`.
    log_excess: np.ndarray


class Sampler:
    """The chain's inputs for one list of candidates."""

    def __init__(
        self,
        basis: Basis,
        response: Response,
        terms: np.ndarray,
        log_odds: np.ndarray,
        filling: np.ndarray,
    ) -> None:
        self._response, self.terms = response, terms
        sums = self._sums(basis)
        self._widths = widths = sums.widths
        starts = np.append(0, widths.cumsum())
        information = response.term_information(np.add.reduceat(sums.gram.diagonal(), starts[:-1]))
        # A term with more coefficients must be larger to be seen, by the root of their number.
        factor = information * np.sqrt(len(response.outputs) / widths)
        #: (terms, sizes) the prior precision of a coefficient, in units of the noise's.
        self.ridge = factor[:, None] / term_sizes(basis.n_rows)
        self._data = Likelihood(
            starts, sums.gram, sums.cross, response.squares, response.freedom, self.ridge, CAPACITY
        )
        features = np.setdiff1d(terms[:, FEATURES], -1)
        local = np.searchsorted(features, terms[:, FEATURES], "right") - 1
        similarity = basis.similarity(features, features)
        self._prior = make_prior(basis, terms, local, filling, similarity)
        self._prior.log_weight[:] -= sums.log_excess
        keys = terms[:, SHAPE] * FINE_CUTS + terms[:, CUT]
        for column in local.T:
            keys = keys * (len(features) + 1) + column + 1
        promise = np.exp(np.clip(log_odds / 2, -3, 0)) / widths
        promise[(log_odds > LIKELY) & (widths > WIDE)] = 1
        # Terms are as alike as their first functions.
        likeness = sums.gram[starts[:-1]][:, starts[:-1]].astype(np.float32)
        norms = np.sqrt(likeness.diagonal().clip(0)) + np.float32(1e-9)
        likeness /= norms
        likeness /= norms[:, None]
        likeness *= likeness
        likeness *= likeness
        likeness += 0.01
        likeness *= promise.astype(np.float32)
        self._proposals = Proposals(
            promise.cumsum() / promise.sum(),
            _cumulative(likeness),
            _cumulative(similarity.astype(np.float32) ** 4 + 1e-3),
            keys,
        )

    def _sums(self, basis: Basis) -> Sums:
        response = self._response
        _, widths, self._functions = map(
            np.concatenate, zip(*expand(basis, self.terms), strict=True)
        )
        white = response.whiten(self._functions.astype(np.float64))
        excess = response.log_excess(white, widths)
        return Sums(widths, white @ white.T, white @ response.outputs.T, excess)

    def run(
        self, starts: np.ndarray, n_draws: int, rng: np.random.Generator, power: float = 1.0
    ) -> np.ndarray:
        """(chains, draws, terms) states. A `power` below 1 flattens the likelihood."""
        inputs = (
            self._data._replace(freedom=power * self._data.freedom),
            self._prior,
            self._proposals,
        )
        return np.stack([sample(*inputs, start, n_draws, THINNING, rng) for start in starts])

    def draw(self, state: np.ndarray) -> Draw:
        held = state >= 0
        ridge = np.repeat(self.ridge[held, state[held]], self._widths[held])
        fit = self._response.fit(self._functions[np.repeat(held, self._widths)], ridge)
        return Draw(self.terms[held], self._widths[held], fit)


def _cumulative(weights: np.ndarray) -> np.ndarray:
    """Each row's cumulative probabilities of moving to another."""
    np.fill_diagonal(weights, 1e-9)
    np.cumsum(weights, axis=1, out=weights)
    weights /= weights[:, -1:].copy()
    return weights
