"""The sum of single effects (Wang, Sarkar, Carbonetto and Stephens), through `pysusie`."""

from numbers import Real
from typing import Any, ClassVar

import numpy as np

from benchbed.plugins.methods.base.constraints import COUNT, Interval
from benchbed.plugins.methods.base.fdr_rival import FDRRival
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.base.rivals import best_column, warn_of_dependent_rows


class SuSiE(FDRRival):
    """Credible sets of a sparse linear model. Two classes are fitted as the numbers 0 and 1.

    Parameters
    ----------
    fdr : float, default 0.1
        Each set holds an effect with a probability of at least 1 - `fdr`: the package's `coverage`.
    max_effects : int, default 10
        The package's `L`. Too many does little harm, as unused effects shrink to nothing.
    min_abs_corr : float, default 0.5
        A set with two columns that correlate less is dropped.
    refine : bool, default False
        Restart the fit to leave local optima.
    task : {"auto", "classification", "regression"}, default "auto"
    random_state : int, RandomState or None, default None

    Attributes
    ----------
    sets_ : list of int arrays
        The columns of each credible set, the likeliest first. Of sets that overlap, the purer
        keeps the shared columns.
    set_probabilities_ : float array of shape (sets,)
    support_ : bool array of shape (columns,)
        The lead of each set.
    feature_importances_ : float array of shape (columns,)
        Posterior inclusion probabilities.
    """

    _package = "pysusie"
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **FDRRival._parameter_constraints,
        "max_effects": [COUNT],
        "min_abs_corr": [Interval(Real, 0, 1, closed="both")],
        "refine": ["boolean"],
    }

    def __init__(
        self,
        *,
        fdr: float = 0.1,
        max_effects: int = 10,
        min_abs_corr: float = 0.5,
        refine: bool = False,
        task: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.fdr = fdr
        self.max_effects = max_effects
        self.min_abs_corr = min_abs_corr
        self.refine = refine
        self.task = task
        self.random_state = random_state

    def _solve(self, problem: Problem) -> None:
        warn_of_dependent_rows(problem)
        varying = self._usable_columns(problem)
        inclusion = np.zeros(problem.X.shape[1])
        findings = []
        if len(varying):
            inclusion[varying], effects = self._credible_sets(problem, varying)
            findings = _disjoint(effects, problem.feature_of[varying])
        self.sets_ = [
            np.concatenate([np.flatnonzero(self._feature_of_input == f) for f in features])
            for features, _ in findings
        ]
        self.set_probabilities_ = np.array([probability for _, probability in findings])
        leads = np.isin(np.arange(problem.n_features), [features[0] for features, _ in findings])
        self._answer(leads, best_column(problem, inclusion))

    def _credible_sets(
        self, problem: Problem, columns: np.ndarray
    ) -> tuple[np.ndarray, list[tuple[np.ndarray, np.ndarray]]]:
        """Inclusion probabilities, and each set's members with their probabilities."""
        import pysusie

        X = problem.X[:, columns]
        limits = {"coverage": 1 - self.fdr, "min_abs_corr": self.min_abs_corr}
        fit = pysusie.susie(
            X, problem.y.astype(float), L=self.max_effects, refine=self.refine, **limits
        )
        # Again, since the fit's own sets sample the columns of a large set with no seed.
        found = pysusie.susie_get_cs(fit, X=X, random_state=problem.seed, **limits)
        pairs = zip(found["cs"] or (), found.get("cs_index", ()), strict=True)
        return fit["pip"], [(members, fit["alpha"][effect, members]) for members, effect in pairs]


def _disjoint(
    effects: list[tuple[np.ndarray, np.ndarray]], feature_of: np.ndarray
) -> list[tuple[np.ndarray, float]]:
    """Each set as features, likeliest first, less those of earlier sets; and its probability."""
    findings = []
    free = np.ones(feature_of.max() + 1, dtype=bool)
    for members, probabilities in effects:
        share = np.bincount(feature_of[members], probabilities, len(free)) * free
        features = np.argsort(-share, kind="stable")[: np.count_nonzero(share)]
        if len(features):
            findings.append((features, min(float(share.sum()), 1.0)))
            free[features] = False
    return findings
