"""The rounds of `sieve` on a long table. They go on from a short search on a sample of rows."""

from dataclasses import replace

import numpy as np

from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.sieve.candidates import Draw
from benchbed.plugins.methods.sieve.long.bins import BinnedBasis
from benchbed.plugins.methods.sieve.long.functions import lookups, values_of
from benchbed.plugins.methods.sieve.long.nominator import LongNominator
from benchbed.plugins.methods.sieve.long.sampler import LongSampler, Rows, watched_rows
from benchbed.plugins.methods.sieve.prior import SIZE_RATIO, term_sizes
from benchbed.plugins.methods.sieve.sampler import Sampler
from benchbed.plugins.methods.sieve.search import Sample, Search
from benchbed.plugins.methods.sieve.terms import lines_on
from benchbed.tasks import SURVIVAL

#: The rows, new functions a round, and rounds of the search on a sample.
SAMPLE_ROWS, SAMPLE_BUDGET, SAMPLE_ROUNDS = 2000, 250, 2
#: The rows are weighed again, up to this many times, until their information moves by less than
#: this share.
MAX_REWEIGHINGS, STEADY = 6, 0.1


class LongSearch(Search):
    """Each round passes over all rows: for the residual, its histograms, and the cross-products."""

    min_rounds, round_draws, final_draws = 1, 60, 200
    #: More rows leave fewer terms in doubt, and make each dearer.
    kept_share = 0.1

    _nominator: LongNominator

    def __init__(self, problem: Problem, basis: BinnedBasis, rng: np.random.Generator) -> None:
        super().__init__(problem, basis, rng)
        spread = basis.spread if problem.order is None else map
        self._rows = Rows(basis, watched_rows(basis, rng), spread)
        self._problem = problem

    def start(self) -> Sample:
        """The sample's posterior, with the response fitted to one of its draws on all rows."""
        rows = _balanced_rows(self._problem, self._rng)
        part = _part(self._problem, rows)
        search = Search(part, self._rows.basis.at(rows), self._rng, SAMPLE_BUDGET)
        search.round_draws, search.max_rounds = self.round_draws, SAMPLE_ROUNDS
        _, last, _ = search.run()
        shift = round(np.log(self._basis.n_rows / len(rows)) / np.log(SIZE_RATIO))
        sizes = np.minimum(last.states + shift, len(term_sizes(self._basis.n_rows)) - 1)
        last = Sample(last.terms, np.where(last.states >= 0, sizes, last.states))
        # A sampler needs a term, even if the draw holds none.
        held = last.states[0, -1] >= 0
        terms = last.terms[held] if held.any() else lines_on(self._basis.candidates[:1])
        state = last.states[0, -1, held] if held.any() else np.array([-1])
        for _ in range(MAX_REWEIGHINGS):
            self._follow(self._sampler(terms, np.zeros(len(terms))).draw(state))
            if not self._reweigh():
                break
        return last

    def candidates(self, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        found = self._nominator.candidates([self._nominator.draw], kept)
        self._promise = self._nominator.promise(self._nominator.draw)
        return found

    def advance(self, sampler: Sampler, states: np.ndarray, heated: np.ndarray, count: int) -> None:
        self._follow(sampler.draw(states[count % len(states), -1]))
        self._reweigh()

    def promise(self, draw: Draw) -> np.ndarray:
        """Against the residual with which the last round began."""
        return self._promise

    def _sampler(self, terms: np.ndarray, log_odds: np.ndarray) -> Sampler:
        return LongSampler(self._rows, self._response, terms, log_odds, self._filling)

    def _follow(self, draw: Draw) -> None:
        """Predicts every row from `draw`, and scans around it next."""
        basis, response = self._rows.basis, self._response
        batches, coefficients = [*lookups(basis, draw.terms)], draw.fit.coefficients.T

        def predict(rows: slice) -> np.ndarray:
            return np.asarray(coefficients @ values_of(batches, basis.at(rows).codes))

        self._predictions = np.hstack([*basis.spread(predict, basis.blocks())])
        residuals = response.outputs - response.whiten(self._predictions)
        self._nominator = LongNominator(basis, response, draw, residuals, self._rng)

    def _reweigh(self) -> bool:
        """Returns whether it changed much. The predictions are refitted only in their scale."""
        response = self._response
        first = response.information
        for _ in range(MAX_REWEIGHINGS):
            before, ridge = response.information, np.full(len(self._predictions), 1e-9)
            response.update([response.fit(self._predictions, ridge)])
            if abs(response.information / before - 1) < STEADY:
                break
        return abs(response.information / first - 1) > 3 * STEADY


def _balanced_rows(problem: Problem, rng: np.random.Generator) -> np.ndarray:
    """Random rows, as many of each class as of any other, so that a rare one is not missed."""
    strata = problem.y["event"] if problem.task == SURVIVAL else problem.y
    if not (problem.n_classes or problem.task == SURVIVAL):
        return np.sort(rng.choice(len(strata), SAMPLE_ROWS, replace=False))
    order = np.argsort(strata.astype(np.uint16), kind="stable")
    classes = np.split(order, np.bincount(strata).cumsum()[:-1])
    share = max(SAMPLE_ROWS // len(classes), 2)
    chosen = [rng.choice(rows, min(share, len(rows)), replace=False) for rows in classes]
    return np.sort(np.concatenate(chosen))


def _part(problem: Problem, rows: np.ndarray) -> Problem:
    """Those rows, with their groups and ranks in time numbered anew."""
    part = problem.rows(rows)
    groups, order = (
        None if labels is None else np.unique(labels, return_inverse=True)[1]
        for labels in (part.groups, part.order)
    )
    return replace(part, groups=groups, order=order)
