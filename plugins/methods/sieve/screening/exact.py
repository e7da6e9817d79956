"""Screening a short table, by matrix products with the residual on every row."""

from collections.abc import Iterator, Sequence

import numpy as np

from benchbed.plugins.methods.sieve.basis.base import ALL_ROWS
from benchbed.plugins.methods.sieve.basis.exact import ExactBasis
from benchbed.plugins.methods.sieve.gaussian import WorkingModel
from benchbed.plugins.methods.sieve.posterior import Draw
from benchbed.plugins.methods.sieve.prior import Prior
from benchbed.plugins.methods.sieve.screening.base import Reference, Screen, top
from benchbed.plugins.methods.sieve.screening.scan import ProductScan, scan_singles
from benchbed.plugins.methods.sieve.settings import ExactScanSettings, ScreenSettings
from benchbed.plugins.methods.sieve.terms import FEATURES, NO_TERMS, lines_on, terms_on


class ExactScreen(Screen):
    def __init__(
        self,
        basis: ExactBasis,
        model: WorkingModel,
        prior: Prior,
        settings: ScreenSettings,
        limits: ExactScanSettings,
    ) -> None:
        super().__init__(model, prior, settings, basis.n_rows)
        self._basis, self._limits = basis, limits
        self._scan = ProductScan(basis, prior, settings, limits)
        self._rounds = 0
        #: The residuals on which all pairs were scanned. That is expensive, so its terms are kept.
        self._scanned: list[np.ndarray] = []
        self._products = NO_TERMS

    def follow(self, draws: Sequence[Draw]) -> None:
        self._draws = draws
        self._rounds += 1

    def _references(self) -> list[Reference]:
        """Refitted, since the working response has moved on."""
        references = []
        for draw in self._draws:
            own = draw.functions
            fit = self._model.regress(own.at(ALL_ROWS), draw.ridge)
            regression = fit.functions, fit.inverse, fit.coefficients, fit.residuals, fit.noise
            references.append(Reference(own.terms, own.widths, *regression))
        return references

    def _nominees(
        self, references: Sequence[Reference], anchors: np.ndarray
    ) -> Iterator[np.ndarray]:
        basis, outputs = self._basis, self._scan_outputs(references[0].residuals)
        self.marginal_log_bf = scan_singles(basis, self._prior, outputs)
        yield from self._singles(references)
        anchors = anchors[: self._settings.anchors]
        if len(outputs) and len(anchors):
            for features, degree in self._scan.partners(outputs, anchors):
                yield terms_on(basis, features, curved=degree > 1)
        if len(outputs) and self._is_worth_scanning(references[0], outputs):
            self._scanned.append(outputs)
            found = self._scan.everything(outputs, anchors)
            terms = (terms_on(basis, features, curved=degree > 1) for features, degree in found)
            self._products = np.vstack([self._products, *terms])
        yield self._products

    def _singles(self, references: Sequence[Reference]) -> Iterator[np.ndarray]:
        """The features that do best as straight lines, or as curves in a residual."""
        basis, everyone = self._basis, self._basis.candidates
        lines, _, log_odds = self._log_odds(references, lines_on(everyone))
        best = lines[top(log_odds, self._budget // 2), FEATURES.start]
        yield terms_on(basis, best[:, None], curved=False)
        count = self._budget // 30
        curved = everyone[top(self.marginal_log_bf[everyone], count)]
        yield terms_on(basis, np.union1d(best[:count], curved)[:, None])

    def _is_worth_scanning(self, draw: Reference, outputs: np.ndarray) -> bool:
        """Whether to scan all pairs and triples against `outputs`."""
        limits = self._limits
        if len(self._basis.candidates) > limits.very_wide:
            if not self._scanned:
                return self._rounds > limits.cheap_rounds
            found = set(map(tuple, self._products[:, FEATURES].tolist()))
            if found.isdisjoint(map(tuple, draw.terms[:, FEATURES].tolist())):
                return False
        shared = [np.square(outputs @ other.T).sum() / len(outputs) for other in self._scanned]
        return max(shared, default=0) < limits.same_residual and len(shared) < limits.full_scans

    def _queues(
        self, terms: np.ndarray, widths: np.ndarray, log_odds: np.ndarray, anchors: np.ndarray
    ) -> Iterator[tuple[np.ndarray, int]]:
        order = np.argsort(np.log(widths) - log_odds)
        yield order[log_odds[order] > self._settings.lowest_log_odds], self._budget

    def _cross_products(
        self, terms: np.ndarray, known: np.ndarray
    ) -> Iterator[tuple[np.ndarray, ...]]:
        for batch in self._basis.batches(terms):
            white = self._model.whiten(batch.values)
            yield batch.terms, batch.widths, np.vecdot(white, white), white @ known.T

    def _scores(self, residuals: np.ndarray) -> np.ndarray:
        return self._model.scores(residuals)
