"""Screening a long table.

A term's product with the residual comes from histograms of all the rows, and its products with
other terms from a sample. The chains then judge it on all the rows.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from benchbed.plugins.methods.sieve.basis.binned import BinnedBasis
from benchbed.plugins.methods.sieve.basis.lookups import Lookups
from benchbed.plugins.methods.sieve.gaussian import WorkingModel
from benchbed.plugins.methods.sieve.posterior import JITTER, Draw
from benchbed.plugins.methods.sieve.prior import Prior
from benchbed.plugins.methods.sieve.screening.base import Reference, Screen, top
from benchbed.plugins.methods.sieve.screening.histograms import Histograms
from benchbed.plugins.methods.sieve.settings import BinnedScanSettings, ScreenSettings
from benchbed.plugins.methods.sieve.terms import CUT, FEATURES, SHAPE, STEP, steps_on, terms_on

#: By order, the share of a function's variance that its histogram's cells may miss.
COARSENESS = (1e-5, 0.003, 0.02, 0.08)


class BinnedScreen(Screen):
    """Scans around one draw, since each residual takes a pass over the rows."""

    def __init__(
        self,
        basis: BinnedBasis,
        model: WorkingModel,
        prior: Prior,
        settings: ScreenSettings,
        limits: BinnedScanSettings,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(model, prior, settings, basis.n_rows)
        self._whole, self._limits, self._rng = basis, limits, rng

    def follow(self, draws: Sequence[Draw]) -> None:
        (draw,), model, count = draws, self._model, self._limits.sample_rows
        scores = model.scores(model.outputs - model.whiten(draw.predictions))
        scores /= np.sqrt(draw.noise)[:, None]
        self._scaled_scores = scores / np.sqrt(model.information)
        # Rows drawn by their squared scores stand for all, whatever weighs those.
        mass = np.cumsum(np.square(scores).sum(axis=0) + 1e-30)
        places = (np.arange(count) + self._rng.random(count)) / count
        self._rows = np.searchsorted(mass, places * mass[-1])
        own = draw.functions
        white = self._whiten(own.at(self._rows))
        inverse = np.linalg.inv(white @ white.T + JITTER * np.eye(len(white)))
        # The histograms hold the residual, so the sample's is left out.
        residuals = np.zeros((len(scores), count))
        self._reference = Reference(
            own.terms, own.widths, white, inverse, draw.coefficients, residuals, draw.noise
        )

    def _references(self) -> list[Reference]:
        self._basis = self._whole.sample(self._rows)
        self._histograms = Histograms(self._whole, self._scaled_scores, self._limits)
        return [self._reference]

    def _nominees(
        self, references: Sequence[Reference], anchors: np.ndarray
    ) -> Iterator[np.ndarray]:
        basis, everyone, terms = self._basis, self._basis.candidates, references[0].terms
        self.marginal_log_bf = log_bf = self._histograms.marginal_log_bf(self._prior)
        yield terms_on(basis, everyone[:, None], curved=False)
        promising = everyone[top(log_bf[everyone], self._limits.shaped_features)]
        yield terms_on(basis, promising[:, None])
        numbers = np.union1d(promising, anchors)
        numbers = numbers[~basis.is_categorical[numbers]]
        yield steps_on(numbers, self._histograms.best_cuts(numbers))
        # A near copy needs the same fine cut to compete.
        steps = terms[terms[:, SHAPE] == STEP]
        similarity = basis.similarity(steps[:, FEATURES.start], everyone)
        step, copy = np.nonzero(similarity > self._prior.settings.near_copy)
        yield steps_on(everyone[copy], steps[step, CUT])
        others = np.setdiff1d(everyone, anchors)
        ranked = np.append(anchors, others[np.argsort(-log_bf[others])])
        for features, degree in self._histograms.scan(ranked, self._settings.nominees):
            yield terms_on(basis, features, curved=degree > 1)

    def _queues(
        self, terms: np.ndarray, widths: np.ndarray, log_odds: np.ndarray, anchors: np.ndarray
    ) -> Iterator[tuple[np.ndarray, int]]:
        """Misfit must not crowd out small effects, nor one feature's shapes the other features."""
        members, limits = terms[:, FEATURES], self._limits
        refining = np.isin(members, [-1, *anchors]).all(axis=1)
        order = np.lexsort((-log_odds, *members.T))
        _, starts, which = np.unique(members[order], True, True, axis=0)
        repeats = np.empty(len(terms))
        repeats[order] = np.arange(len(terms)) - starts[which.ravel()]
        worth = np.log1p(log_odds.clip(0)) - np.log(widths) / 2 - repeats / 2
        order = np.argsort(-worth)
        yield order[(refining & (log_odds > 0))[order]], int(limits.refining_share * self._budget)
        costs = np.log(widths) + limits.repetition * repeats
        order = np.argsort(costs - np.minimum(log_odds, limits.certain))
        plausible = ~refining & (log_odds > self._settings.lowest_log_odds)
        yield order[plausible[order]], int((1 - limits.refining_share) * self._budget)

    def _cross_products(
        self, terms: np.ndarray, known: np.ndarray
    ) -> Iterator[tuple[np.ndarray, ...]]:
        codes = self._whole.codes_at(self._rows)
        for batch in self._whole.batches(terms):
            values = np.empty((len(batch.scales), len(self._rows)), np.float32)
            white = self._whiten(batch.fill(codes, values))
            products = self._histograms.products(batch) * np.sqrt(self._model.information)
            cross = white @ known.T
            cross[:, -products.shape[1] :] = products
            yield batch.factors.terms, batch.factors.widths, self._squares(batch, white), cross

    def _scores(self, residuals: np.ndarray) -> np.ndarray:
        return residuals

    def _squares(self, batch: Lookups, white: np.ndarray) -> np.ndarray:
        """A rare value may be missing from the sample, which must not make its term look strong."""
        widths, variances = batch.factors.widths, batch.factors.variances
        totals = np.repeat(np.add.reduceat(variances, widths.cumsum() - widths), widths)
        expected = self._model.information * variances / totals
        squares = np.maximum(np.vecdot(white, white), expected / 4)
        return np.asarray(squares * (1 + COARSENESS[batch.factors.shape.order - 1]), np.float32)

    def _whiten(self, functions: np.ndarray) -> np.ndarray:
        functions -= functions.mean(axis=1, keepdims=True)
        functions *= (self._model.information / len(self._rows)) ** 0.5
        return functions
