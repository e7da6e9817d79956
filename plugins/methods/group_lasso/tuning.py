"""Choosing lambda by inner cross-validation, for the network methods.

The work is written as *plans*: generators that yield the jobs they need and are sent the fits. So
one piece of code serves a single estimator, and all the splits of a study in one GPU batch.
"""

from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import TypeVar

import numpy as np

from benchbed.errors import UserError
from benchbed.nn.jobs import Fit, Job, Status
from benchbed.nn.network import Data, Network
from benchbed.nn.solvers.prox import Prox
from benchbed.plugins.methods.base.losses import loss_for
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.group_lasso.recipe import Recipe

Result = TypeVar("Result")
Plan = Generator[list[Job], list[Fit], Result]

#: The first layer's share of the ridge. A full share makes curved boundaries harder to find.
FIRST_LAYER_RIDGE = 0.3
#: The share of a constant predictor's error below which a difference in error is not worth having.
NEGLIGIBLE = 0.01
#: With over twice this many rows, a proximal fit takes most of its steps on a sample of this size.
PILOT_ROWS = 8000


def run_together(plans: Sequence[Plan[None]], train: Callable[[list[Job]], list[Fit]]) -> None:
    """Run plans side by side, with each round of their jobs in one call of `train`."""
    waiting = {plan: next(plan) for plan in plans}
    while waiting:
        fits = iter(train(list(chain.from_iterable(waiting.values()))))
        answered, waiting = waiting, {}
        for plan, jobs in answered.items():
            with suppress(StopIteration):
                waiting[plan] = plan.send(list(islice(fits, len(jobs))))


def unless_diverged(fit: Fit) -> Fit:
    if fit.status == Status.DIVERGED:
        raise UserError(
            f"Training diverged: the loss is {fit.loss:.3g} after {fit.steps} steps. "
            "Use a smaller learning_rate."
        )
    return fit


@dataclass(frozen=True, eq=False)
class LambdaPath:
    """Each lambda, tried on each fold."""

    #: By lambda from the largest, then by fold.
    networks: list[list[Network]]
    #: (lambdas, rows): each row's error while it was held out. Infinite after a divergence.
    errors: np.ndarray
    #: The mean error of a constant predictor.
    constant_error: float
    #: What one misclassified row adds to the mean error. 0 for regression.
    resolution: float

    @property
    def negligible(self) -> float:
        return NEGLIGIBLE * self.constant_error

    def lowest(self) -> int:
        return int(self.errors.mean(axis=1).argmin())

    def largest_tied(self, share: float) -> int:
        """The largest lambda that is worse than the best by neither a row nor `share` of its gain.

        On classes that are nearly separable, the error hardly depends on lambda. Its lowest point
        is then decided by two or three rows, and their standard error is too small to show that.
        """
        means = self.errors.mean(axis=1)
        margin = np.clip(share * (self.constant_error - means.min()), 0, self.resolution)
        return int(np.argmax(means <= means.min() + margin))

    def within_one_se(self) -> int:
        """The largest lambda that is tied, or is worse by neither chance's margin nor much.

        "Nor much" matters with few rows, where one standard error is a lot to give up. It is
        waived for a network that uses no input, so that noise yields an empty selection.
        """
        best, tied = self.lowest(), self.largest_tied(NEGLIGIBLE)
        for index in range(tied):
            gap, standard_error = self.gap(index, best)
            if gap <= standard_error and (gap <= self.negligible or self.is_empty(index)):
                return index
        return tied

    def gap(self, worse: int, better: int) -> tuple[float, float]:
        """The mean of the row-by-row differences in error, and its standard error."""
        if not np.isfinite(self.errors[worse]).all():
            return np.inf, 0.0
        gaps = self.errors[worse] - self.errors[better]
        return float(gaps.mean()), float(gaps.std() / np.sqrt(len(gaps)))

    def is_empty(self, index: int) -> bool:
        return not any(network.weights[0].any() for network in self.networks[index])


class Trainer:
    """Makes the jobs for one problem. A *part* is a fold's training rows or, last, all rows."""

    def __init__(self, problem: Problem, recipe: Recipe, folds: int = 0) -> None:
        self.problem, self.recipe = problem, recipe
        self.data = Data(problem.X, problem.y, loss_for(problem), problem.feature_of)
        self.folds = problem.folds(folds) if folds else []
        self.parts = [*(training for training, _ in self.folds), None]

    def random_starts(self) -> list[Network]:
        """One per part. A constant column starts at zero, and having no gradient, stays there."""
        shape = self.data.X.shape[1], self.recipe.hidden, self.data.n_outputs
        varies = np.reshape(self.data.X.any(axis=0), (-1, 1))
        seeds = [(self.problem.seed, part) for part in (*range(1, len(self.parts)), 0)]
        networks = [Network.random(*shape, seed, self.recipe.activation) for seed in seeds]
        return [each.with_first_layer(each.weights[0] * varies) for each in networks]

    def job(self, part: int, start: Network, penalty: float | np.ndarray) -> Job:
        solver, ridge, rows = self.recipe.solver, self.recipe.ridge, self.parts[part]
        seed, first_ridge = self.problem.seed, ridge * FIRST_LAYER_RIDGE
        return Job(self.data, start, solver, penalty, ridge, rows, seed, first_ridge)

    def fits(self, jobs: list[Job]) -> Plan[list[Fit]]:
        """Each job's fit on all its rows. On a tall table it starts from one on a sample."""
        n_rows = len(self.data.y)
        if not self.recipe.warm or n_rows <= 2 * PILOT_ROWS:
            return (yield jobs)
        ranks = np.random.default_rng(self.problem.seed).permutation(n_rows)

        def on_sample(job: Job) -> Job:
            rows = job.row_indices()
            return replace(job, rows=np.sort(rows[np.argsort(ranks[rows])[:PILOT_ROWS]]))

        pilots = yield [on_sample(job) for job in jobs]
        gentle = replace(self.recipe.solver, learning_rate=self.recipe.solver.learning_rate / 4)
        pairs = zip(jobs, pilots, strict=True)
        return (yield [replace(job, start=pilot.network, solver=gentle) for job, pilot in pairs])

    def fresh_fits(self, penalty: float | np.ndarray) -> Plan[list[Fit]]:
        """One fit per part, from a random start."""
        jobs = [self.job(part, start, penalty) for part, start in enumerate(self.random_starts())]
        if isinstance(solver := self.recipe.solver, Prox):
            # An interaction is often found only after a plateau.
            patient = replace(solver, tolerance=solver.tolerance / 10)
            jobs = [replace(job, solver=patient) for job in jobs]
        fits = yield from self.fits(jobs)
        return [unless_diverged(fit) for fit in fits]

    def cross_validate(
        self, penalties: Sequence[Sequence[np.ndarray]], starts: Sequence[Network], bounded: bool
    ) -> Plan[LambdaPath]:
        """`penalties` is by lambda, then by part. With `bounded`, errors are `Loss.bounded`."""
        to_errors = self.data.loss.bounded if bounded else np.asarray
        folds = range(len(self.folds))
        jobs = [self.job(k, starts[k], by_part[k]) for by_part in penalties for k in folds]
        fits = yield from self.fits(jobs)
        table = [fits[first : first + len(folds)] for first in range(0, len(fits), len(folds))]
        errors = np.full((len(table), len(self.data.y)), np.inf)
        for row, by_fold in zip(errors, table, strict=True):
            for fit, (_, held_out) in zip(by_fold, self.folds, strict=True):
                if fit.status != Status.DIVERGED:
                    row[held_out] = to_errors(self.data.losses(fit.network, held_out))
        if not np.isfinite(errors).all(axis=1).any():
            unless_diverged(next(fit for fit in fits if fit.status == Status.DIVERGED))
        networks = [[fit.network for fit in by_fold] for by_fold in table]
        constant_error = to_errors(self.data.loss.of_best_constant(self.problem.y)).mean()
        resolution = self.data.loss.one_mistake / len(self.data.y)
        return LambdaPath(networks, errors, float(constant_error), resolution)
