"""`sieve`'s posterior: the search that suits the table's length, then chains until they agree."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.sieve.basis import Basis
from benchbed.plugins.methods.sieve.candidates import Draw
from benchbed.plugins.methods.sieve.long.bins import BinnedBasis
from benchbed.plugins.methods.sieve.long.search import LongSearch
from benchbed.plugins.methods.sieve.sampler import CAPACITY
from benchbed.plugins.methods.sieve.search import CHAINS, Sample, Search, two_of_each
from benchbed.plugins.methods.sieve.terms import lines_on

#: A table with more rows is binned, and worked through in blocks.
LONG_ROWS = 8000
#: Chains that differ by more than this on a feature's probability go on, up to `MAX_DRAWS`.
AGREED, MAX_DRAWS = 0.25, 1600
#: A probability that differs this much between chains, or the last two rounds, has not settled.
UNSETTLED = 0.65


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


@contextmanager
def basis_for(problem: Problem, threads: int) -> Iterator[Basis]:
    """A long table's passes over the rows share `threads`. The results do not depend on them."""
    if len(problem.X) <= LONG_ROWS:
        yield Basis(problem.X, problem.feature_of)
        return
    with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
        yield BinnedBasis(problem.X, problem.feature_of, pool.map if threads > 1 else map)


def infer(problem: Problem, basis: Basis) -> Posterior:
    if not len(basis.candidates):
        nothing, states = lines_on(basis.candidates), np.empty((CHAINS, 1, 0), np.int8)
        return Posterior(nothing, states, [], np.zeros(problem.n_features), True)
    rng = np.random.default_rng(problem.seed)
    search = (
        LongSearch(problem, basis, rng)
        if isinstance(basis, BinnedBasis)
        else Search(problem, basis, rng)
    )
    sampler, last, moved = search.run()
    last = Sample(last.terms, sampler.run(last.states[:, -1], search.final_draws, rng))
    while last.gap() > AGREED and last.states.shape[1] < MAX_DRAWS:
        more = sampler.run(last.states[:, -1], search.final_draws, rng)
        last = Sample(last.terms, np.concatenate([last.states, more], axis=1))
    final = [(np.flatnonzero(s >= 0), sampler.draw(s)) for s in two_of_each(last.states)]
    full = max(draw.widths.sum() for _, draw in final) > 0.95 * CAPACITY
    settled = not full and max(last.gap(), moved) < UNSETTLED
    return Posterior(last.terms, last.states, final, search.promise(final[0][1]), bool(settled))
