"""The three selectors. They differ only in the weights of the group penalty."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from benchbed.nn.network import Network
from benchbed.plugins.methods.base.constraints import (
    NON_NEGATIVE,
    POSITIVE,
    ListOf,
    StrOptions,
    at_least,
)
from benchbed.plugins.methods.base.estimator import Selector
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.base.working_set import working_sets
from benchbed.plugins.methods.group_lasso.network import NetworkMethod
from benchbed.plugins.methods.group_lasso.plans import Plan, as_part
from benchbed.plugins.methods.group_lasso.recipe import Recipe
from benchbed.plugins.methods.group_lasso.stage import Stage, tuned_stage
from benchbed.plugins.methods.group_lasso.tuning import Trainer

#: With weights scaled to 1 for the strongest feature, these span from keeping only that one to
#: keeping those a hundred times weaker.
ADAPTIVE_LAMBDAS = np.array([np.inf, *np.geomspace(0.1, 2e-5, 9)])
#: Of a sparse table, a network gets this many features beyond those that screening shows.
SPARE_FEATURES = 15


@dataclass(kw_only=True, eq=False, repr=False)
class GroupLasso(Selector, NetworkMethod):
    """A network whose penalty is lambda times the sum of its inputs' first-layer norms.

    Parameters
    ----------
    solver : {"prox", "adam"}, default="prox"
        "prox" gives exact zeros. "adam" is the paper's recipe, and changes what None means below.
    lambdas : float, list of float or None, default=None
        The values to try, for the loss on the raw target. A single one means no cross-validation.
        None is a grid from the data; with "adam", 0.001, 0.01, 0.1 and 1.
    cv : int or None, default=None
        Inner folds. None is 5 below 500 rows and else 3; with "adam", 3.
    rule : {"one_se", "lowest"} or None, default=None
        The largest lambda that is about as good as the best, or the one of lowest error.
        None is "one_se"; with "adam", "lowest".
    hidden : int, list of int or None, default=None
        The width of each hidden layer. None is 16; with "adam", 10.
    activation : {"tanh", "relu", "sigmoid"}, default="tanh"
    epochs : int or None, default=None
        Passes over the rows. None is at most 2,000; with "adam", exactly 10,000.
    batch_size : int or None, default=None
        None is at least 160, and a twentieth of the rows; with "adam", 200.
    learning_rate : float or None, default=None
        None is 0.03; with "adam", 0.001.
    ridge : float or None, default=None
        Weight decay. None is 1 / rows; with "adam", 0.
    backend : {"auto", "numba", "torch"}, default="auto"
        Numba takes at most one hidden layer, of tanh units.
    device : {"auto", "cpu", "cuda"}, default="auto"
        "auto" takes a GPU that works, for large problems and for networks that need torch.
    n_jobs : int or None, default=-1
        Threads of the Numba back end; -1 is one a core. It does not change the result.
    task : str, default="auto"
        "classification", "regression" or "survival", which "auto" infers from `y`; or "count",
        "ordinal" or "positive".
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    support_ : bool array of shape (columns,)
        The selection, as `get_support` gives it.
    feature_importances_ : array of shape (columns,)
        First-layer norms. Dropped features have tiny scores, ordered by their norms at other
        lambdas.
    lambda_ : float
        The chosen value. Infinity stands for the network with no input.
    n_iter_ : int
        Steps of the final fit.
    classes_ : array of shape (classes,)
        For classification only.
    """

    lambdas: float | Sequence[float] | None = None
    cv: int | None = None
    rule: str | None = None

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **NetworkMethod._parameter_constraints,
        "lambdas": [NON_NEGATIVE, ListOf(NON_NEGATIVE), None],
        "cv": [at_least(2), None],
        "rule": [StrOptions({"one_se", "lowest"}), None],
    }

    _handles: ClassVar = {*NetworkMethod._handles, "sparse"}

    def _trainer(self, problem: Problem, recipe: Recipe) -> Trainer:
        if not problem.is_sparse:
            return Trainer(problem, recipe, recipe.folds)
        offered = working_sets(problem, recipe.folds, SPARE_FEATURES)
        union = np.asarray(offered.any(axis=0))
        return Trainer(self._narrowed(problem, union), recipe, recipe.folds, offered[:, union])

    def _plan(self, problem: Problem, recipe: Recipe) -> Plan[None]:
        trainer = self._trainer(problem, recipe)
        stage = yield from self._group_lasso(trainer, screening=False)
        self._conclude(trainer, stage, _visited(stage))

    def _group_lasso(self, trainer: Trainer, screening: bool) -> Plan[Stage]:
        problem = trainer.problem
        weights = [_size_weights(problem)] * len(trainer.parts)
        # Chance gradients shrink with the root of the rows. Well below them, nothing is dropped.
        floor = 0.03 / np.sqrt(problem.design.effective_rows(len(problem.y)))
        lambdas = _given_lambdas(trainer)
        if lambdas is None:
            lambdas = np.array([np.inf, *np.geomspace(0.2, floor, 8)])
        if trainer.recipe.warm:
            # From a dense network: at zero weights the gradient is blind to interactions.
            dense = yield from as_part(
                0, 0.3, trainer.fresh_fits(min(floor, lambdas[-1]) * weights[0])
            )
            starts = [fit.network for fit in dense]
        else:
            starts = trainer.random_starts()
        stage = tuned_stage(trainer, lambdas, weights, starts, screening)
        return (yield from as_part(0.3 * trainer.recipe.warm, 1, stage))

    def _conclude(self, trainer: Trainer, stage: Stage, visited: Sequence[Network]) -> None:
        problem, network = trainer.problem, stage.fit.network
        norms = network.norms(problem.feature_of)
        selected = (norms > trainer.recipe.cut_off) & ~problem.adjusted
        kept_weights = network.weights[0] * (selected | problem.adjusted)[problem.feature_of, None]
        self._keep(problem, replace(stage.fit, network=network.with_first_layer(kept_weights)))
        self.lambda_ = float(stage.lambdas[stage.chosen] * _target_variance(problem))
        elsewhere = np.mean([each.norms(problem.feature_of) for each in visited], axis=0)
        faint = 1e-3 * norms[selected].min(initial=1) * elsewhere / (1 + elsewhere)
        self._answer(selected, np.where(selected, norms, faint))
        stage.warn(bool(selected.any()))

    def _recipe(self, n_rows: float) -> Recipe:
        recipe = super()._recipe(n_rows)
        lambdas = recipe.lambdas if self.lambdas is None else tuple(np.unique(self.lambdas)[::-1])
        return replace(
            recipe, lambdas=lambdas, cv=self.cv or recipe.cv, rule=self.rule or recipe.rule
        )

    def _models_at_once(self, recipe: Recipe) -> int:
        return max(1, recipe.folds * len(recipe.lambdas or ADAPTIVE_LAMBDAS))


@dataclass(kw_only=True, eq=False, repr=False)
class AdaptiveGroupLasso(GroupLasso):
    """A group lasso, then another with each input's penalty divided by its norm ** `gamma`.

    It has the parameters and attributes of `GroupLasso`; `lambdas` serves both stages. Also:

    Parameters
    ----------
    gamma : float, default=2.0
        A larger one penalises the inputs that were weak in the first stage more.
    """

    gamma: float = 2.0

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **GroupLasso._parameter_constraints,
        "gamma": [POSITIVE],
    }

    def _first_networks(self, trainer: Trainer) -> Plan[tuple[list[Network], list[Network]]]:
        """The networks whose norms give the weights, and all those met on the way."""
        stage = yield from self._group_lasso(trainer, screening=True)
        return stage.networks(), _visited(stage)

    def _plan(self, problem: Problem, recipe: Recipe) -> Plan[None]:
        trainer = self._trainer(problem, recipe)
        problem = trainer.problem
        first, visited = yield from as_part(0, 0.6, self._first_networks(trainer))
        if trainer.recipe.warm:
            # Weights from all rows would have seen each fold's validation rows, and would
            # make the columns that fit their noise look useful.
            starts = first
        else:
            first, starts = first[-1:] * len(trainer.parts), trainer.random_starts()
        norms = [network.norms(problem.feature_of) * ~problem.adjusted for network in first]
        lambdas = _given_lambdas(trainer)
        units = [(each.max() or 1.0) if lambdas is None else 1.0 for each in norms]
        with np.errstate(divide="ignore", over="ignore"):
            weights = [
                _size_weights(problem) / (each / unit) ** self.gamma
                for each, unit in zip(norms, units, strict=True)
            ]
        if lambdas is None:
            lambdas = ADAPTIVE_LAMBDAS
        stage = yield from as_part(0.6, 1, tuned_stage(trainer, lambdas, weights, starts))
        self._conclude(trainer, stage, visited)
        self.lambda_ *= float(units[-1] ** self.gamma)


class ERMAdaptiveGroupLasso(AdaptiveGroupLasso):
    """The adaptive group lasso, with the norms of a network that has no group penalty.

    It has the parameters and attributes of `AdaptiveGroupLasso`.
    """

    def _first_networks(self, trainer: Trainer) -> Plan[tuple[list[Network], list[Network]]]:
        parts = trainer if trainer.recipe.warm else trainer.without_folds()
        networks = [fit.network for fit in (yield from parts.fresh_fits(0.0))]
        return networks, networks


def _given_lambdas(trainer: Trainer) -> np.ndarray | None:
    """For the scaled target, whose squared error is smaller by the square of the scale."""
    grid = trainer.recipe.lambdas
    return None if grid is None else np.array(grid) / _target_variance(trainer.problem)


def _target_variance(problem: Problem) -> float:
    """Within limits that keep lambda a finite number above zero, whatever the units."""
    return float(np.clip(problem.target_scale, 1e-100, 1e100)) ** 2


def _size_weights(problem: Problem) -> np.ndarray:
    """A feature of many columns has a larger gradient by chance, and pays for it."""
    return np.sqrt(np.bincount(problem.feature_of))


def _visited(stage: Stage) -> list[Network]:
    if stage.path is None:
        return [stage.fit.network]
    rows = zip(stage.path.networks, stage.path.errors, strict=True)
    return [network for by_fold, errors in rows if np.isfinite(errors).all() for network in by_fold]
