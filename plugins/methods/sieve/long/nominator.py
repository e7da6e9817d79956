"""Nominating on a long table: a term's product with the residual comes from all the rows, and
its products with other terms from a sample. The chain then judges it on all the rows."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from benchbed.plugins.methods.sieve.basis import orthonormal
from benchbed.plugins.methods.sieve.candidates import RIDGE, Draw, Nominator, top
from benchbed.plugins.methods.sieve.long.bins import BinnedBasis
from benchbed.plugins.methods.sieve.long.functions import Lookups, lookups, values_of
from benchbed.plugins.methods.sieve.long.histograms import Histograms
from benchbed.plugins.methods.sieve.response import Response
from benchbed.plugins.methods.sieve.terms import CUT, FEATURES, SHAPE, STEP, steps_on, terms_on

SAMPLE_ROWS = 1500
#: The candidates' cross-products take about this many multiplications, within these bounds on the
#: number of new functions.
WORK, FUNCTIONS = 8e9, (100, 400)
#: The share of those for terms on features already in use, whose misfit many rows make plain.
REFINING = 0.45
#: A term whose estimated log odds are lower is no candidate. Above the second, they all tie.
LOWEST_LOG_ODDS, CERTAIN = -8.0, 10.0
#: A term yields this much in log odds for each better one on the same features.
REPETITION = 1.5
#: By order, the share of a function's variance that its histogram's cells may miss.
COARSENESS = (1e-5, 0.003, 0.02)
#: The most features that are tried in every shape.
SHAPED_FEATURES = 16


class LongNominator(Nominator):
    """Scans around one draw, whose whitened `residuals` are given for all the rows."""

    def __init__(
        self,
        basis: BinnedBasis,
        response: Response,
        draw: Draw,
        residuals: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        scores = response.unwhiten(residuals) / np.sqrt(draw.fit.noise)[:, None]
        self._histograms = Histograms(basis, scores / np.sqrt(response.information))
        # Rows drawn by their squared scores stand for all, whatever weighs those.
        mass = np.cumsum(np.square(scores).sum(axis=0) + 1e-30)
        places = (np.arange(SAMPLE_ROWS) + rng.random(SAMPLE_ROWS)) / SAMPLE_ROWS
        self._sample = basis.at(np.searchsorted(mass, places * mass[-1]))
        budget = int(np.clip(np.sqrt(WORK / basis.n_rows), *FUNCTIONS))
        super().__init__(self._sample, response, budget)
        white = self._whiten(values_of([*lookups(basis, draw.terms)], self._sample.codes))
        fit = draw.fit._replace(
            functions=white,
            inverse=np.linalg.inv(white @ white.T + RIDGE * np.eye(len(white))),
            residuals=np.zeros((len(scores), SAMPLE_ROWS)),
        )
        #: The draw on the sample. It has no residual there, since the histograms hold that.
        self.draw = draw._replace(fit=fit)

    def promise(self, draw: Draw) -> np.ndarray:
        return self._histograms.promise()

    def _singles(self, draws: Sequence[Draw]) -> Iterator[np.ndarray]:
        basis, everyone, draw = self._basis, self._basis.candidates, draws[0]
        yield terms_on(basis, everyone[:, None], curved=False)
        promising = everyone[top(self.promise(draw)[everyone], SHAPED_FEATURES)]
        yield terms_on(basis, promising[:, None])
        numbers = np.union1d(promising, draw.strongest_features())
        numbers = numbers[~basis.is_categorical[numbers]]
        yield steps_on(numbers, self._histograms.best_cuts(numbers))
        # A near copy needs the same fine cut to compete.
        steps = draw.terms[draw.terms[:, SHAPE] == STEP]
        step, copy = np.nonzero(basis.similarity(steps[:, FEATURES.start], everyone) > 0.9)
        yield steps_on(everyone[copy], steps[step, CUT])

    def _partners(self, draw: Draw) -> Iterator[np.ndarray]:
        basis, anchors = self._basis, draw.strongest_features()
        others = np.setdiff1d(basis.candidates, anchors)
        ranked = np.append(anchors, others[np.argsort(-self.promise(draw)[others])])
        for features, degree in self._histograms.scan(ranked):
            yield terms_on(basis, features, curved=degree > 1)
        yield terms_on(basis, np.array([*combinations(anchors[:8], 2)], int).reshape(-1, 2))

    def _queues(
        self, draws: Sequence[Draw], terms: np.ndarray, widths: np.ndarray, log_odds: np.ndarray
    ) -> Iterator[tuple[np.ndarray, int]]:
        """Misfit must not crowd out small effects, nor one feature's shapes the other features."""
        members = terms[:, FEATURES]
        refining = np.isin(members, [-1, *draws[0].strongest_features()]).all(axis=1)
        order = np.lexsort((-log_odds, *members.T))
        _, starts, which = np.unique(members[order], True, True, axis=0)
        repeats = np.empty(len(terms))
        repeats[order] = np.arange(len(terms)) - starts[which.ravel()]
        worth = np.log1p(log_odds.clip(0)) - np.log(widths) / 2 - repeats / 2
        order = np.argsort(-worth)
        yield order[(refining & (log_odds > 0))[order]], int(REFINING * self._budget)
        order = np.argsort(np.log(widths) + REPETITION * repeats - np.minimum(log_odds, CERTAIN))
        plausible = ~refining & (log_odds > LOWEST_LOG_ODDS)
        yield order[plausible[order]], int((1 - REFINING) * self._budget)

    def _scan_outputs(self, residuals: np.ndarray) -> np.ndarray:
        return orthonormal(residuals / (np.abs(residuals).max() + 1e-300), 1e-12)

    def _cross_products(
        self, terms: np.ndarray, known: np.ndarray
    ) -> Iterator[tuple[np.ndarray, ...]]:
        for batch in lookups(self._sample, terms):
            values = np.empty((len(batch.scales), SAMPLE_ROWS), np.float32)
            white = self._whiten(batch.fill(self._sample.codes, values))
            products = self._histograms.products(batch) * np.sqrt(self._response.information)
            cross = white @ known.T
            cross[:, -products.shape[1] :] = products
            yield batch.factors.terms, batch.factors.widths, self._squares(batch, white), cross

    def _squares(self, batch: Lookups, white: np.ndarray) -> np.ndarray:
        """A rare value may be missing from the sample, which must not make its term look strong."""
        widths, variances = batch.factors.widths, batch.factors.variances
        totals = np.repeat(np.add.reduceat(variances, widths.cumsum() - widths), widths)
        expected = self._response.information * variances / totals
        squares = np.maximum(np.vecdot(white, white), expected / 4)
        return np.asarray(squares * (1 + COARSENESS[batch.factors.shape.order - 1]), np.float32)

    def _whiten(self, functions: np.ndarray) -> np.ndarray:
        functions -= functions.mean(axis=1, keepdims=True)
        functions *= (self._response.information / SAMPLE_ROWS) ** 0.5
        return functions
