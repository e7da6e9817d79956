"""Rounds of nominating terms, sampling among them, and weighing the rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from benchbed import progress
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.sieve.basis import Basis
from benchbed.plugins.methods.sieve.candidates import Draw, Nominator
from benchbed.plugins.methods.sieve.prior import log_filling
from benchbed.plugins.methods.sieve.response import Response
from benchbed.plugins.methods.sieve.sampler import CAPACITY, Sampler
from benchbed.plugins.methods.sieve.terms import FEATURES, lines_on

CHAINS = 4
#: Each round starts with the likelihood raised to this power, so that chains can leave a mode.
POWER = 0.4
#: Draws are added to those that judge nominees until they hold this many terms in all.
JUDGING_TERMS = 80
#: The rows are weighed this many times in each round.
REWEIGHINGS = 3
#: Rounds end when no feature's probability has moved further than this.
SETTLED = 0.35
#: A chain is lost if its deviance is this far above the best chain's.
LOST = 100.0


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


class Search:
    """For a table whose functions fit in memory. `budget` bounds a round's new functions."""

    min_rounds, max_rounds = 4, 8
    #: Draws of each chain in a round, and after the last.
    round_draws, final_draws = 120, 400
    #: A term stays a candidate if this share of a round's draws hold it.
    kept_share = 0.02

    def __init__(
        self, problem: Problem, basis: Basis, rng: np.random.Generator, budget: int | None = None
    ) -> None:
        self._basis, self._response, self._rng = basis, Response(problem), rng
        self._budget = budget
        self._filling = log_filling(len(basis.candidates), CAPACITY)

    def run(self) -> tuple[Sampler, Sample, float]:
        """The last round's sampler and draws, and how far it moved a feature's probability."""
        rng, n_draws, n_features = self._rng, self.round_draws, len(self._basis.original)
        with progress.part(0, 1 / (self.min_rounds + 2)):
            last = self.start()
        for count in range(1, self.max_rounds + 1):
            held = last.states >= 0
            kept = (held.mean(axis=(0, 1)) > self.kept_share) | held[:, -1].any(axis=0)
            sampler = self._sampler(*self.candidates(last.terms[kept]))
            progress.report(count + 0.8, max(count, self.min_rounds) + 2)
            heated = sampler.run(_carried(last, sampler.terms), n_draws // 3, rng, POWER)
            states = self._without_lost(sampler, sampler.run(heated[:, -1], n_draws, rng))
            before, last = last, Sample(sampler.terms, states[:, n_draws // 4 :])
            moved = np.abs(last.probabilities(n_features) - before.probabilities(n_features)).max()
            if count == self.max_rounds or (count >= self.min_rounds and moved < SETTLED):
                break
            self.advance(sampler, states, heated, count)
        return sampler, last, float(moved)

    def start(self) -> Sample:
        basis, nothing = self._basis, lines_on(self._basis.candidates[:0])
        fit = self._response.fit(np.empty((0, basis.n_rows)), np.empty(0))
        self._nominator = Nominator(basis, self._response, self._budget)
        self._draws = [Draw(nothing, np.empty(0, int), fit)]
        return Sample(nothing, np.empty((CHAINS, 1, 0), np.int8))

    def candidates(self, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._nominator.candidates(self._draws, kept)

    def advance(self, sampler: Sampler, states: np.ndarray, heated: np.ndarray, count: int) -> None:
        """After round `count`: weigh the rows by its draws, and choose those to scan around."""
        for _ in range(REWEIGHINGS):
            self._response.update([sampler.draw(state).fit for state in two_of_each(states)])
        others = np.concatenate([states[:, ::16], heated[:, 4::4]], axis=1)
        others = self._rng.permutation(others.reshape(-1, len(sampler.terms)))
        some = np.vstack([np.roll(states[:, -1], count, axis=0), others])
        enough = np.searchsorted((1 + (some >= 0).sum(axis=1)).cumsum(), JUDGING_TERMS)
        self._draws = [sampler.draw(state) for state in some[: max(enough, CHAINS)]]

    def promise(self, draw: Draw) -> np.ndarray:
        """(features,) the approximate log Bayes factor of each alone, beside `draw`."""
        return self._nominator.promise(draw)

    def _without_lost(self, sampler: Sampler, states: np.ndarray) -> np.ndarray:
        """The best chain takes the place of any that is lost.

        A linearised likelihood holds only near the fit. Where the classes are almost separated, it
        flatters an empty model, and a heated chain that drops every term cannot return.
        """
        if self._response.is_linearised:
            noises = [sampler.draw(state).fit.noise.sum() for state in states[:, -1]]
            deviances = self._response.freedom * np.log(noises)
            states[deviances > deviances.min() + LOST] = states[deviances.argmin()]
        return states

    def _sampler(self, terms: np.ndarray, log_odds: np.ndarray) -> Sampler:
        return Sampler(self._basis, self._response, terms, log_odds, self._filling)


def two_of_each(states: np.ndarray) -> np.ndarray:
    """The middle and the last draw of each chain."""
    return np.vstack([states[:, states.shape[1] // 2], states[:, -1]])


def _carried(last: Sample, terms: np.ndarray) -> np.ndarray:
    """The chains' last states, over `terms`."""
    index = {term: i for i, term in enumerate(map(tuple, terms.tolist()))}
    states = np.full((CHAINS, len(terms)), -1, np.int8)
    for chain, term in np.argwhere(last.states[:, -1] >= 0):
        states[chain, index[tuple(last.terms[term].tolist())]] = last.states[chain, -1, term]
    return states
