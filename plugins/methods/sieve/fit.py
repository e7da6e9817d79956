"""The one loop: screen for terms, sum over the rows, sample, and renew the working response."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from benchbed import progress
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.sieve.basis.base import ALL_ROWS, Basis
from benchbed.plugins.methods.sieve.basis.binned import BinnedBasis
from benchbed.plugins.methods.sieve.basis.exact import ExactBasis
from benchbed.plugins.methods.sieve.gaussian import WorkingModel
from benchbed.plugins.methods.sieve.posterior import Draw, Posterior, Sample
from benchbed.plugins.methods.sieve.prior import Prior
from benchbed.plugins.methods.sieve.sampler import Sampler
from benchbed.plugins.methods.sieve.screening.base import Screen
from benchbed.plugins.methods.sieve.screening.binned import BinnedScreen
from benchbed.plugins.methods.sieve.screening.exact import ExactScreen
from benchbed.plugins.methods.sieve.settings import BinnedScanSettings, ExactScanSettings, Settings
from benchbed.plugins.methods.sieve.tails import log_tail_correction
from benchbed.plugins.methods.sieve.terms import NO_TERMS
from benchbed.scaling import threaded


@contextmanager
def basis_for(problem: Problem, settings: Settings, threads: int) -> Iterator[Basis]:
    """A binned basis's passes over the rows share `threads`. The results do not depend on them."""
    if isinstance(settings.scan, ExactScanSettings):
        yield ExactBasis.of(problem.X, problem.feature_of)
        return
    with threadpool_limits(1), threaded(threads) as each:
        yield BinnedBasis(problem.X, problem.feature_of, each)


class Search:
    def __init__(
        self, problem: Problem, basis: Basis, settings: Settings, rng: np.random.Generator
    ) -> None:
        self._problem, self._basis, self._settings, self._rng = problem, basis, settings, rng
        self.model = WorkingModel(problem, settings.prior)
        self.prior = Prior(basis, settings.prior, problem.n_screened_out)
        #: Whether the rounds or the chains were slow to agree.
        self._wavered = False
        self._tail_rows = basis.tail_rows(rng)
        self._screen = _screen_for(basis, self.model, self.prior, settings, rng)

    def rounds(self) -> tuple[Sampler, Sample, float]:
        """The last round's sampler and draws, and how far it moved a feature's probability."""
        search, rng, n_features = self._settings.search, self._rng, self._basis.n_features
        n_draws = search.round_draws
        with progress.part(0, 1 / (search.min_rounds + 2)):
            last = self._start()
        for count in range(1, search.max_rounds + 1):
            held = last.states >= 0
            kept = (held.mean(axis=(0, 1)) > search.kept_share) | held[:, -1].any(axis=0)
            sampler = self.sampler(*self._screen.candidates(last.terms[kept]))
            progress.report(count + 0.8, max(count, search.min_rounds) + 2)
            heated = sampler.run(_carried(last, sampler.terms), n_draws // 3, rng, search.tempering)
            states = self._restarted(sampler, sampler.run(heated[:, -1], n_draws, rng))
            before, last = last, Sample(sampler.terms, states[:, n_draws // 4 :])
            moved = np.abs(last.probabilities(n_features) - before.probabilities(n_features)).max()
            is_steady = count >= search.min_rounds and moved < search.round_tolerance
            self._wavered = count > search.min_rounds
            if is_steady or count == search.max_rounds:
                break
            draws = [sampler.draw(state) for state in self._to_screen(states, heated, count)]
            self._screen.follow(draws)
            self._reweigh([*map(sampler.draw, _two_of_each(states))] if search.refits else draws)
        return sampler, last, float(moved)

    def finish(self, sampler: Sampler, last: Sample, moved: float) -> Posterior:
        """Samples among the last round's candidates until the chains agree."""
        search = self._settings.search
        last = Sample(last.terms, self._final_draws(sampler, last))
        while last.gap() > search.chain_tolerance and last.states.shape[1] < search.max_draws:
            self._wavered = True
            more = self._final_draws(sampler, last)
            last = Sample(last.terms, np.concatenate([last.states, more], axis=1))
        widest = ((_two_of_each(last.states) >= 0) @ sampler.functions.widths).max()
        # A few columns fill the model only with detail of their own shape, as many classes ask.
        columns = np.diff(self._basis.starts)[last.probabilities(self._basis.n_features) > 0.5]
        is_full = (
            widest > 0.95 * self._settings.prior.capacity and columns.sum() > search.few_columns
        )
        converged = not is_full and max(last.gap(), moved) < search.unconverged
        regression = sampler.functions, sampler.stats, sampler.likelihood.ridge
        log_bf = self._screen.marginal_log_bf
        return Posterior(last.terms, last.states, *regression, log_bf, converged)

    def replicas(self, converged: bool) -> list[Sample]:
        """After `finish`: the draws of fresh searches, where this one may have missed modes."""
        basis, search = self._basis, self._settings.search
        if converged and not (
            self._wavered and basis.n_rows <= search.few_rows < len(basis.candidates)
        ):
            return []
        brief = replace(self._settings, search=replace(search, max_rounds=search.replica_rounds))
        found = []
        for _ in range(search.replicas):
            fresh = Search(self._problem, basis, brief, self._rng)
            with progress.part(1, 1):
                sampler, last, _ = fresh.rounds()
            # A round's draws still bear the marks of its tempering.
            found.append(Sample(last.terms, fresh._final_draws(sampler, last)))
        return found

    def sampler(self, terms: np.ndarray, log_odds: np.ndarray) -> Sampler:
        basis, settings = self._basis, self._settings
        functions = basis.evaluate(terms)
        stats, rows = self.model.sums(basis, functions, self._tail_rows)
        correction = log_tail_correction(self.model, rows, functions.widths, settings.prior)
        return Sampler(basis, self.prior, functions, stats, correction, log_odds, settings.search)

    def _start(self) -> Sample:
        """The empty model, or else a pilot search's draws, with the working response at one."""
        search = self._settings.search
        if not isinstance(self._basis, BinnedBasis):
            self._screen.follow([self._draw(NO_TERMS, np.empty(0, int))])
            return Sample(NO_TERMS, np.empty((search.chains, 1, 0), np.int8))
        last = self._pilot(self._basis)
        for _ in range(search.reweightings):
            draws = [self._draw(last.terms, last.states[0, -1])]
            self._screen.follow(draws)
            if self._reweigh(draws) <= 3 * search.reweighting_tolerance:
                break
        return last

    def _pilot(self, basis: BinnedBasis) -> Sample:
        """The draws of a search on a sample, with their terms' sizes scaled up to all rows."""
        settings = self._settings
        rows = _balanced_rows(self._problem, settings.pilot_rows, self._rng)
        pilot = Search(_part(self._problem, rows), basis.sample(rows), settings.pilot, self._rng)
        _, last, _ = pilot.rounds()
        shift = round(np.log(basis.n_rows / len(rows)) / np.log(settings.prior.size_ratio))
        sizes = np.minimum(last.states + shift, len(self.prior.sizes) - 1)
        return Sample(last.terms, np.where(last.states >= 0, sizes, last.states))

    def _draw(self, terms: np.ndarray, state: np.ndarray) -> Draw:
        """For a state that no sampler on these rows has drawn."""
        functions = self._basis.evaluate(terms[state >= 0])
        stats, _ = self.model.sums(self._basis, functions, np.zeros(self._basis.n_rows, bool))
        ridge = self.prior.ridge(stats, functions.widths)
        return Draw.of(functions, stats, ridge, state[state >= 0])

    def _to_screen(self, states: np.ndarray, heated: np.ndarray, count: int) -> np.ndarray:
        """The chains' last states, led by each chain in turn, and then others at random."""
        screen = self._settings.screen
        others = np.concatenate([states[:, ::16], heated[:, 4::4]], axis=1)
        others = self._rng.permutation(others.reshape(-1, states.shape[2]))
        some = np.vstack([np.roll(states[:, -1], count, axis=0), others])
        enough = np.searchsorted((1 + (some >= 0).sum(axis=1)).cumsum(), screen.judging_terms)
        return some[: max(enough, screen.scanned_draws)]

    def _reweigh(self, draws: list[Draw]) -> float:
        """Renews the working response. Returns the relative change of the rows' information."""
        model, search = self.model, self._settings.search
        if search.refits:
            regressors = [(draw.functions.at(ALL_ROWS), draw.ridge) for draw in draws]
        else:
            regressors = [(draw.predictions, np.full(len(draw.noise), 1e-9)) for draw in draws]
        first = model.information
        for _ in range(search.reweightings):
            before = model.information
            model.update([model.regress(*each) for each in regressors])
            if abs(model.information / before - 1) <= search.reweighting_tolerance:
                break
        return abs(model.information / first - 1)

    def _final_draws(self, sampler: Sampler, last: Sample) -> np.ndarray:
        """Less those of the empty model that only the linearised likelihood allows.

        Each such draw is kept with the ratio of its true likelihood to that one, beside a draw
        near the fit. Otherwise a random draw that has a term takes its place.
        """
        states = sampler.run(last.states[:, -1], self._settings.search.final_draws, self._rng)
        is_empty = (states < 0).all(axis=2)
        if not self.model.known_variance or not 0 < is_empty.mean() < 0.5:
            return states
        draw = sampler.draw(Sample(last.terms, full := states[~is_empty][None]).typical)
        flattery = self.model.flattery(draw.functions.at(ALL_ROWS), draw.ridge)
        excess = (flattery - 1) * (draw.coefficients * draw.stats.cross).sum()
        dropped = is_empty & (self._rng.random(is_empty.shape) > np.exp(-excess / 2))
        states[dropped] = self._rng.choice(full[0], dropped.sum())
        return states

    def _restarted(self, sampler: Sampler, states: np.ndarray) -> np.ndarray:
        """The best chain takes the place of any that fits far worse.

        A linearised likelihood holds only near the fit. Where the classes are almost separated, it
        flatters an empty model, and a tempered chain that drops every term cannot return.
        """
        if self.model.known_variance:
            noises = [sampler.draw(state).noise.sum() for state in states[:, -1]]
            deviances = self.model.dof * np.log(noises)
            limit = deviances.min() + self._settings.search.restart_deviance
            states[deviances > limit] = states[deviances.argmin()]
        return states


def _screen_for(
    basis: Basis, model: WorkingModel, prior: Prior, settings: Settings, rng: np.random.Generator
) -> Screen:
    match basis, settings.scan:
        case ExactBasis() as exact, ExactScanSettings() as limits:
            return ExactScreen(exact, model, prior, settings.screen, limits)
        case BinnedBasis() as binned, BinnedScanSettings() as binned_limits:
            return BinnedScreen(binned, model, prior, settings.screen, binned_limits, rng)
    raise TypeError("The basis must be the one that `basis_for` makes for these settings.")


def _two_of_each(states: np.ndarray) -> np.ndarray:
    """The middle and the last draw of each chain."""
    return np.vstack([states[:, states.shape[1] // 2], states[:, -1]])


def _carried(last: Sample, terms: np.ndarray) -> np.ndarray:
    """The chains' last states, over `terms`."""
    index = {term: i for i, term in enumerate(map(tuple, terms.tolist()))}
    states = np.full((len(last.states), len(terms)), -1, np.int8)
    for chain, term in np.argwhere(last.states[:, -1] >= 0):
        states[chain, index[tuple(last.terms[term].tolist())]] = last.states[chain, -1, term]
    return states


def _balanced_rows(problem: Problem, count: int, rng: np.random.Generator) -> np.ndarray:
    """Random rows, as many of each class as of any other, so that a rare one is not missed."""
    strata = problem.task.strata(problem.y)
    if not strata.any():
        return np.sort(rng.choice(len(strata), count, replace=False))
    order = np.argsort(strata.astype(np.uint16), kind="stable")
    classes = np.split(order, np.bincount(strata).cumsum()[:-1])
    share = max(count // len(classes), 2)
    chosen = [rng.choice(rows, min(share, len(rows)), replace=False) for rows in classes]
    return np.sort(np.concatenate(chosen))


def _part(problem: Problem, rows: np.ndarray) -> Problem:
    """Those rows, with their groups and ranks in time numbered anew."""
    part = problem.rows(rows)
    return replace(part, design=part.design.renumbered())
