"""The chain's inputs for a long table, summed over blocks of rows in one pass."""

from typing import NamedTuple

import numpy as np

from benchbed.plugins.methods.sieve.basis import RAW, Basis
from benchbed.plugins.methods.sieve.candidates import Draw
from benchbed.plugins.methods.sieve.long.bins import BLOCK_ROWS, BinnedBasis, Map
from benchbed.plugins.methods.sieve.long.functions import lookups, values_of
from benchbed.plugins.methods.sieve.response import Fit, Response
from benchbed.plugins.methods.sieve.sampler import Sampler, Sums
from benchbed.plugins.methods.sieve.whitening import Block

#: A term's luck is judged on this many random rows, and on each column's far rows: at most this
#: many, beyond this many standard deviations, and `RANDOM_ROWS` twice over in all.
RANDOM_ROWS, FAR_ROWS, FAR = 3000, 100, 6.0


class Rows(NamedTuple):
    basis: BinnedBasis
    #: (rows,) those on which a term's luck is judged.
    watched: np.ndarray
    #: Maps over the response's blocks, which an order makes it take in turn.
    spread: Map


def watched_rows(basis: BinnedBasis, rng: np.random.Generator) -> np.ndarray:
    """A term that rests on a few rows keeps them, and any other only seems a little luckier."""
    watched = rng.random(basis.n_rows) < RANDOM_ROWS / basis.n_rows
    distances = np.abs(basis.tables[RAW])
    spiky = np.flatnonzero((distances > FAR).any(axis=1))
    for column in spiky:
        rows = np.flatnonzero(np.take(distances[column] > FAR, basis.codes[column]))
        furthest = np.argsort(-distances[column, basis.codes[column, rows]], kind="stable")
        watched[rows[furthest[: min(FAR_ROWS, 1 + 2 * RANDOM_ROWS // len(spiky))]]] = True
    return watched


class LongSampler(Sampler):
    """Holds no function's values, so its draws stand on as many rows as they have functions."""

    def __init__(
        self,
        rows: Rows,
        response: Response,
        terms: np.ndarray,
        log_odds: np.ndarray,
        filling: np.ndarray,
    ) -> None:
        self._rows = rows
        super().__init__(rows.basis, response, terms, log_odds, filling)

    def _sums(self, basis: Basis) -> Sums:
        (binned, watched, spread), response = self._rows, self._response
        batches = [*lookups(binned, self.terms)]
        widths = np.concatenate([batch.factors.widths for batch in batches])
        given = np.vstack([response.outputs, response.nuisance])

        def products(block: Block) -> tuple[np.ndarray, ...]:
            rows, weigh = block
            white = weigh(values_of(batches, np.take(binned.codes, rows, axis=1)))
            some = watched[rows]
            return white @ white.T, white @ given[:, rows].T, white[:, some], rows[some]

        gram, cross = np.zeros((widths.sum(),) * 2), np.zeros((widths.sum(), len(given)))
        parts = []
        for own_gram, own_cross, *part in spread(products, response.blocks(BLOCK_ROWS)):
            gram += own_gram
            cross += own_cross
            parts.append(part)
        cross, along = np.split(cross, [len(response.outputs)], axis=1)
        gram -= along @ along.T
        white, rows = (np.concatenate(each, axis=-1) for each in zip(*parts, strict=True))
        white -= along @ response.nuisance[:, rows]
        return Sums(widths, gram, cross.copy(), response.log_excess(white, widths, rows))

    def draw(self, state: np.ndarray) -> Draw:
        data, held = self._data, state >= 0
        own = np.repeat(held, self._widths)
        gram, cross = data.gram[own][:, own], data.cross[own]
        ridge = np.repeat(self.ridge[held, state[held]], self._widths[held])
        inverse = np.linalg.inv(gram + np.diag(ridge))
        coefficients = inverse @ cross
        explained = (coefficients * cross).sum(axis=0)
        # Rows with the same cross-products: one for each direction, and one for what is left.
        variances, directions = np.linalg.eigh(gram)
        functions = np.pad(directions * np.sqrt(variances.clip(0)), [(0, 0), (0, 1)])
        residuals = np.zeros((cross.shape[1], len(gram) + 1))
        squares = np.vecdot(self._response.outputs, self._response.outputs)
        residuals[:, -1] = np.sqrt((squares - explained).clip(0))
        noise, no_rows = (data.squares - explained) / data.freedom, np.empty(0)
        fit = Fit(functions, inverse, coefficients, residuals, noise, no_rows, no_rows, no_rows)
        return Draw(self.terms[held], self._widths[held], fit)
