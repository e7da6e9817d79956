"""`sieve`'s posterior: rounds of nominating terms, sampling among them, and weighing the rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.sieve.basis import Basis
from benchbed.plugins.methods.sieve.candidates import Draw, Nominator
from benchbed.plugins.methods.sieve.prior import log_filling
from benchbed.plugins.methods.sieve.response import Response
from benchbed.plugins.methods.sieve.sampler import CAPACITY, Sampler
from benchbed.plugins.methods.sieve.terms import FEATURES, lines_on

CHAINS = 4
MIN_ROUNDS, MAX_ROUNDS = 4, 8
#: Draws of each chain in a round, and after the last.
ROUND_DRAWS, FINAL_DRAWS = 120, 400
#: Each round starts with the likelihood raised to this power, so that chains can leave a mode.
POWER = 0.4
#: Draws are added to those that judge nominees until they hold this many terms in all.
JUDGING_TERMS = 80
#: The rows are weighed this many times in each round.
REWEIGHINGS = 3
#: Rounds end when no feature's probability has moved further than this.
SETTLED = 0.35
#: Chains that differ by more than this on a feature's probability go on, up to `MAX_DRAWS`.
AGREED, MAX_DRAWS = 0.25, 1600
#: A probability that differs this much between chains, or the last two rounds, has not settled.
UNSETTLED = 0.65
#: A term stays a candidate if this share of a round's draws hold it.
KEPT = 0.02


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
    #: A few of the draws: which terms each holds, and its regression.
    draws: list[tuple[np.ndarray, Draw]]
    #: (features,) the approximate log Bayes factor of each alone, against one draw's residual.
    scan: np.ndarray
    #: Whether the chains agree, and the last round changed little, with room left in the model.
    settled: bool

    def shares(self, terms: np.ndarray) -> np.ndarray:
        """The mean of `Draw.shares` over `draws`, for a mask of `self.terms`."""
        shares = [draw.shares(terms[held]) for held, draw in self.draws if terms[held].any()]
        return np.asarray(np.reshape(shares, (-1, 2)).sum(axis=0) / len(self.draws))


def infer(problem: Problem, basis: Basis) -> Posterior:
    response, rng = Response(problem), np.random.default_rng(problem.seed)
    nominator = Nominator(basis, response)
    nothing = lines_on(basis.candidates[:0])
    last = Sample(nothing, np.empty((CHAINS, 1, 0), np.int8))
    draws = [Draw(nothing, np.empty(0, int), response.fit(basis.values[0, :0], np.empty(0)))]
    if not len(basis.candidates):
        return Posterior(nothing, last.states, [], np.zeros(problem.n_features), True)
    filling = log_filling(len(basis.candidates), CAPACITY)
    for count in range(1, MAX_ROUNDS + 1):
        held = last.states >= 0
        kept = last.terms[(held.mean(axis=(0, 1)) > KEPT) | held[:, -1].any(axis=0)]
        terms, log_odds = nominator.candidates(draws, kept)
        sampler = Sampler(basis, response, terms, log_odds, filling)
        heated = sampler.run(_carried(last, terms), ROUND_DRAWS // 3, rng, POWER)
        states = sampler.run(heated[:, -1], ROUND_DRAWS, rng)
        before, last = last, Sample(terms, states[:, ROUND_DRAWS // 4 :])
        moved = last.probabilities(problem.n_features) - before.probabilities(problem.n_features)
        if count == MAX_ROUNDS or (count >= MIN_ROUNDS and np.abs(moved).max() < SETTLED):
            break
        for _ in range(REWEIGHINGS):
            response.update([sampler.draw(state).fit for state in _two_of_each(states)])
        others = np.concatenate([states[:, ::16], heated[:, 4::4]], axis=1).reshape(-1, len(terms))
        some = np.vstack([np.roll(states[:, -1], count, axis=0), rng.permutation(others)])
        enough = np.searchsorted((1 + (some >= 0).sum(axis=1)).cumsum(), JUDGING_TERMS)
        draws = [sampler.draw(state) for state in some[: max(enough, CHAINS)]]

    last = Sample(terms, sampler.run(states[:, -1], FINAL_DRAWS, rng))
    while last.gap() > AGREED and last.states.shape[1] < MAX_DRAWS:
        more = sampler.run(last.states[:, -1], FINAL_DRAWS, rng)
        last = Sample(terms, np.concatenate([last.states, more], axis=1))
    final = [(np.flatnonzero(s >= 0), sampler.draw(s)) for s in _two_of_each(last.states)]
    full = max(draw.widths.sum() for _, draw in final) > 0.95 * CAPACITY
    settled = not full and max(last.gap(), np.abs(moved).max()) < UNSETTLED
    return Posterior(terms, last.states, final, nominator.promise(final[0][1]), bool(settled))


def _two_of_each(states: np.ndarray) -> np.ndarray:
    """The middle and the last draw of each chain."""
    return np.vstack([states[:, states.shape[1] // 2], states[:, -1]])


def _carried(last: Sample, terms: np.ndarray) -> np.ndarray:
    """The chains' last states, over `terms`."""
    index = {term: i for i, term in enumerate(map(tuple, terms.tolist()))}
    states = np.full((CHAINS, len(terms)), -1, np.int8)
    for chain, term in np.argwhere(last.states[:, -1] >= 0):
        states[chain, index[tuple(last.terms[term].tolist())]] = last.states[chain, -1, term]
    return states
