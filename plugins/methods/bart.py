"""Selection by Bayesian additive regression trees (Bleich and colleagues, 2014), by `stochtree`."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from benchbed import progress
from benchbed.errors import UnsuitableError
from benchbed.plugins.methods.base.constraints import COUNT, Interval, StrOptions, at_least
from benchbed.plugins.methods.base.estimator import Selector
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.base.rivals import NeedsRivalsExtra, warn_of_dependent_rows


@dataclass(kw_only=True, eq=False, repr=False)
class BART(NeedsRivalsExtra, Selector):
    """Selects the features that get a larger share of the splits than with a shuffled target.

    Parameters
    ----------
    n_trees : int, default 20
        Few, so that the features compete for splits.
    n_chains : int, default 10
        The fits to the true target, whose shares are averaged.
    n_permutations : int, default 100
        The fits to shuffled targets.
    n_draws : int, default 1000
        Of each fit, after a quarter as many to burn in.
    alpha : float, default 0.05
    threshold : {"global_se", "global_max", "local"}, default "global_se"
        The first two limit the chance of any false selection to `alpha`, and the last each
        feature's own.
    task : {"auto", "classification", "regression"}, default "auto"
    random_state : int, RandomState or None, default None

    Attributes
    ----------
    support_ : bool array of shape (columns,)
    feature_importances_ : float array of shape (columns,)
        The feature's share of the splits, as a mean over the draws.
    """

    n_trees: int = 20
    n_chains: int = 10
    n_permutations: int = 100
    n_draws: int = 1000
    alpha: float = 0.05
    threshold: str = "global_se"

    _package = "stochtree"
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **Selector._parameter_constraints,
        "n_trees": [COUNT],
        "n_chains": [COUNT],
        "n_permutations": [at_least(2)],
        "n_draws": [COUNT],
        "alpha": [Interval(Real, 0, 1, closed="neither")],
        "threshold": [StrOptions({"global_se", "global_max", "local"})],
    }

    def _solve(self, problem: Problem) -> None:
        self.check_installed()
        if problem.n_classes > 2:
            raise UnsuitableError(
                f"It fits a number or two classes, and the target has {problem.n_classes} classes."
            )
        if not (problem.X.any() and np.ptp(problem.y) > 0):
            return self._answer(*np.zeros((2, problem.n_features)))
        warn_of_dependent_rows(problem)
        rng = np.random.default_rng(problem.seed)
        fits = [
            self._shares(
                problem, problem.y if at < self.n_chains else rng.permutation(problem.y), rng
            )
            for at in progress.steps(range(self.n_chains + self.n_permutations))
        ]
        shares, null = np.mean(fits[: self.n_chains], axis=0), np.array(fits[self.n_chains :])
        self._answer(shares > null_thresholds(null, self.threshold, self.alpha), shares)

    def _shares(self, problem: Problem, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Each feature's inclusion proportion."""
        from stochtree import BARTModel, OutcomeModel

        columns = np.flatnonzero(problem.X.any(axis=0))
        settings: dict[str, Any] = {"random_seed": int(rng.integers(2**31 - 1)), "num_threads": 1}
        if problem.n_classes:
            settings["outcome_model"] = OutcomeModel(outcome="binary", link="probit")
            settings["sample_sigma2_global"] = False
        model = BARTModel()
        model.sample(
            problem.X[:, columns],
            y.astype(float),
            num_gfr=0,  # From single leaves as in the paper, without the package's warm start.
            num_burnin=self.n_draws // 4,
            num_mcmc=self.n_draws,
            general_params=settings,
            mean_forest_params={"num_trees": self.n_trees},
        )
        # By draw and column.
        splits = model.forest_container_mean.get_granular_split_counts(len(columns)).sum(axis=1)
        shares = np.mean(splits / np.maximum(1, splits.sum(axis=1, keepdims=True)), axis=0)
        return np.bincount(problem.feature_of[columns], shares, problem.n_features)


def null_thresholds(null: np.ndarray, kind: str, alpha: float) -> np.ndarray:
    """For each feature, from the shares (permutations, features) under shuffled targets."""
    if kind == "local":
        return np.quantile(null, 1 - alpha, axis=0)
    if kind == "global_max":
        return np.full(null.shape[1], np.quantile(null.max(axis=1), 1 - alpha))
    means, spreads = null.mean(axis=0), null.std(axis=0, ddof=1)
    largest = ((null - means) / np.where(spreads > 0, spreads, 1)).max(axis=1)
    return np.asarray(means + np.quantile(largest, 1 - alpha) * spreads)
