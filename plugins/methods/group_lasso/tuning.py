"""The jobs of the network methods: from random weights, and for each lambda and inner fold."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from benchbed.design import at_rows
from benchbed.errors import UserError
from benchbed.model_selection import Split
from benchbed.nn.jobs import Fit, Job, Status
from benchbed.nn.network import Data, Network
from benchbed.nn.solvers.adam import Adam
from benchbed.nn.solvers.prox import Prox
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.group_lasso.lambda_path import LambdaPath
from benchbed.plugins.methods.group_lasso.plans import Plan, as_part
from benchbed.plugins.methods.group_lasso.recipe import LEAST_BATCH, Recipe

#: The first layer's share of the ridge. A full share makes curved boundaries harder to find.
FIRST_LAYER_RIDGE = 0.3
#: With over twice this many rows, a proximal fit takes most of its steps on a sample of this size.
PILOT_ROWS = 8000
#: It then goes on with all its rows. One that only scores a lambda stops sooner.
_SCORING = Prox(tolerance=0.01)
#: With over twice as many features as this and as rows, a penalised fit starts on that many.
PILOT_FEATURES = 500


def unless_diverged(fit: Fit) -> Fit:
    if fit.status == Status.DIVERGED:
        raise UserError(
            f"Training diverged: the loss is {fit.loss:.3g} after {fit.steps} steps. "
            "Use a smaller learning_rate."
        )
    return fit


class Trainer:
    """Makes the jobs for one problem. A *part* is a fold's training rows or, last, all rows."""

    def __init__(
        self, problem: Problem, recipe: Recipe, folds: int = 0, offered: np.ndarray | None = None
    ) -> None:
        """`offered` is (parts, features): those that each part may use, if not all."""
        self.problem, self.recipe, self._offered = problem, recipe, offered
        n_rows, X, y, weights = len(problem.y), problem.X, problem.y, problem.design.weights
        self.folds = problem.folds(folds) if folds else []
        solver = recipe.solver_for(n_rows)
        if isinstance(solver, Prox) and (solver.batches > 1 or n_rows > 2 * PILOT_ROWS):
            # Shuffled once, any run of rows is a random sample, and is read from memory in order.
            shuffled = np.random.default_rng(problem.seed).permutation(n_rows)
            X, y = X.astype(np.float32).take(shuffled, axis=0), y[shuffled]
            weights = at_rows(weights, shuffled)
            self.folds = [Split(*(_places(rows, shuffled) for rows in fold)) for fold in self.folds]
        self.data = Data(X, y, problem.loss, problem.feature_of, weights)
        self.parts = [*(training for training, _ in self.folds), np.arange(n_rows)]

    def without_folds(self) -> "Trainer":
        offered = None if self._offered is None else self._offered[-1:]
        return Trainer(self.problem, self.recipe, offered=offered)

    def random_starts(self) -> list[Network]:
        """One per part. A constant column starts at zero, and having no gradient, stays there."""
        shape = self.data.X.shape[1], self.recipe.hidden, self.data.n_outputs
        varies = np.reshape(self.data.X.any(axis=0), (-1, 1))
        seeds = [(self.problem.seed, part) for part in (*range(1, len(self.parts)), 0)]
        networks = [Network.random(*shape, seed, self.recipe.activation) for seed in seeds]
        return [each.with_first_layer(each.weights[0] * varies) for each in networks]

    def job(
        self,
        part: int,
        start: Network,
        penalty: float | np.ndarray,
        held_out: np.ndarray | None = None,
    ) -> Job:
        """Adjusted features get no `penalty`."""
        ridge, rows = self.recipe.ridge, self.parts[part]
        solver, penalty = (
            self.recipe.solver_for(len(rows)),
            np.where(self.problem.adjusted, 0, penalty),
        )
        if self._offered is not None:
            penalty = np.where(self._offered[part], penalty, np.inf)
        seed, first_ridge = self.problem.seed, ridge * FIRST_LAYER_RIDGE
        return Job(self.data, start, solver, penalty, ridge, rows, seed, first_ridge, held_out)

    def fits(self, jobs: list[Job]) -> Plan[list[Fit]]:
        """Each job's fit on all its rows. On a tall table it starts from one on a sample."""
        if not self.recipe.warm or len(self.data.y) <= 2 * PILOT_ROWS:
            return (yield jobs)

        def on_sample(job: Job) -> Job:
            rows = job.row_indices()[:PILOT_ROWS].copy()
            solver = _as_patient(self.recipe.solver_for(len(rows)), job.solver)
            return replace(job, rows=rows, solver=solver, held_out=None)

        def from_pilot(job: Job, pilot: Fit) -> Job:
            gentle = replace(job.solver, learning_rate=job.solver.learning_rate / 4)
            patience = self.recipe.solver if job.held_out is None else _SCORING
            return replace(job, start=pilot.network, solver=_as_patient(gentle, patience))

        share = 5 * PILOT_ROWS / (5 * PILOT_ROWS + len(self.data.y))
        pilots = yield from as_part(0, share, _trained([on_sample(job) for job in jobs]))
        return (yield from as_part(share, 1, _trained(list(map(from_pilot, jobs, pilots)))))

    def on_full_batch(self, jobs: list[Job], fits: list[Fit]) -> Plan[list[Fit]]:
        """Goes on from `fits`. The noise of smaller batches keeps useless weights off zero."""
        is_ours = self.recipe.warm and not (self.recipe.batch_size or self.recipe.epochs)
        if not is_ours or not 2 * LEAST_BATCH <= len(self.data.y) <= 2 * PILOT_ROWS:
            return fits
        solver = self.recipe.solver
        whole = [
            replace(job, start=fit.network, solver=_as_patient(solver, job.solver))
            for job, fit in zip(jobs, fits, strict=True)
        ]
        last = yield from as_part(1, 1, _trained(whole))
        pairs = zip(fits, map(unless_diverged, last), strict=True)
        return [replace(then, steps=first.steps + then.steps) for first, then in pairs]

    def final_fit(self, start: Network, penalty: np.ndarray) -> Plan[Fit]:
        jobs = [self.job(-1, start, penalty)]
        [fit] = yield from self.fits(jobs)
        [fit] = yield from self.on_full_batch(jobs, [unless_diverged(fit)])
        return fit

    def fresh_fits(self, penalty: float | np.ndarray) -> Plan[list[Fit]]:
        """One fit per part, from a random start."""
        jobs = [self.job(part, start, penalty) for part, start in enumerate(self.random_starts())]
        if isinstance(solver := self.recipe.solver, Prox):
            # An interaction is often found only after a plateau.
            patient = replace(solver, tolerance=solver.tolerance / 10)
            jobs = [replace(job, solver=_as_patient(job.solver, patient)) for job in jobs]
            count = max(PILOT_FEATURES, len(self.data.y))
            if np.any(penalty) and self.data.n_features > 2 * count:
                jobs = [_on_strongest(job, count) for job in jobs]
        fits = yield from self.fits(jobs)
        fits = [unless_diverged(fit) for fit in fits]
        # With no penalty, these are not mere starts: their norms weigh the features.
        return fits if np.any(penalty) else (yield from self.on_full_batch(jobs, fits))

    def cross_validate(
        self, penalties: Sequence[Sequence[np.ndarray]], starts: Sequence[Network], bounded: bool
    ) -> Plan[LambdaPath]:
        """`penalties` is by lambda, then by part. With `bounded`, errors are `Loss.bounded`."""
        data, held_out = self.data, [rows for _, rows in self.folds]
        to_errors = data.loss.bounded if bounded else np.asarray
        jobs = [
            self.job(k, starts[k], by_part[k], rows)
            for by_part in penalties
            for k, rows in enumerate(held_out)
        ]
        fits = yield from self.fits(jobs)
        errors = np.concatenate(
            [
                np.full(len(rows), np.inf)
                if fit.held_out_losses is None
                else to_errors(fit.held_out_losses)
                for fit, rows in zip(fits, held_out * len(penalties), strict=True)
            ]
        ).reshape(len(penalties), -1)
        if (weights := data.weights_of(np.concatenate(held_out))) is not None:
            errors *= weights
        if not np.isfinite(errors).all(axis=1).any():
            unless_diverged(next(fit for fit in fits if fit.status == Status.DIVERGED))
        networks = [
            [fit.network for fit in fits[first : first + len(held_out)]]
            for first in range(0, len(fits), len(held_out))
        ]
        constant_error = data.loss.unit(data.y) or np.average(
            to_errors(data.loss.of_best_constant(data.y, data.weights)), weights=data.weights
        )
        resolution = data.loss.one_mistake / errors.shape[1]
        candidates = ~self.problem.adjusted[data.feature_of]
        return LambdaPath(networks, errors, float(constant_error), resolution, candidates)


def _trained(jobs: list[Job]) -> Plan[list[Fit]]:
    return (yield jobs)


def _places(rows: np.ndarray, shuffled: np.ndarray) -> np.ndarray:
    """Where `rows` are in `shuffled`, ascending."""
    among = np.zeros(len(shuffled), bool)
    among[rows] = True
    return np.flatnonzero(among[shuffled])


def _as_patient(solver: Prox | Adam, other: Prox | Adam) -> Prox | Adam:
    """`solver`, stopping at the tolerance of `other`. Adam runs for its fixed epochs."""
    if isinstance(solver, Prox) and isinstance(other, Prox):
        return replace(solver, tolerance=other.tolerance)
    return solver


def _on_strongest(job: Job, count: int) -> Job:
    """`job` on the `count` features that alone, or by their size, say most of its own rows' target.

    Those with no penalty stay too. The later fits that start from this one may take any feature.
    """
    data, rows = job.data, job.row_indices()
    X, weights = data.X[rows], data.weights_of(rows)
    residuals = data.loss.residuals(data.y[rows], weights).T * (1 if weights is None else weights)
    squares = sum(
        np.square(residuals.astype(np.float32) @ values).sum(axis=0) / (values.var(axis=0) + 1e-6)
        for values in (X, np.abs(X))
    )
    strengths = np.bincount(data.feature_of, squares) / np.bincount(data.feature_of) ** 0.5
    kept = (np.argsort(np.argsort(-strengths)) < count) | (job.penalties() == 0)
    return replace(job, penalty=np.where(kept, job.penalty, np.inf))
