"""A selector that reports sets of features, with probabilities, at a given false discovery rate."""

import warnings
from dataclasses import replace
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from joblib import effective_n_jobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from benchbed import progress
from benchbed.errors import UserError
from benchbed.plugins.methods.base.constraints import N_JOBS, Interval, StrOptions
from benchbed.plugins.methods.base.estimator import Selector
from benchbed.plugins.methods.base.fitted_part import PredictsByPart
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.base.working_set import working_sets
from benchbed.plugins.methods.ensemble.blend import Blend
from benchbed.plugins.methods.panel.search import FOLDS, Panel
from benchbed.plugins.methods.sieve.basis.base import Basis
from benchbed.plugins.methods.sieve.dependence import with_dependence_found
from benchbed.plugins.methods.sieve.fit import basis_for
from benchbed.plugins.methods.sieve.inference import infer
from benchbed.plugins.methods.sieve.sets import CredibleSet, choose_sets
from benchbed.plugins.methods.sieve.settings import Settings, settings_for

#: For each goal, about this share of a fit passes before its predictor is trained.
SEARCH_SHARES = {"discover": 0.7, "predict": 0.3}
#: Of a sparse table, the model may use this many features beyond those that screening shows.
SPARE_FEATURES = 100
UNSETTLED = (
    "sieve's inference has not settled, so each probability was lowered by what two fresh searches "
    "found. Another seed may give further findings. With fewer columns it may settle."
)
_SHARE = Interval(Real, 0, 1, closed="neither")


class Sieve(Selector, PredictsByPart):
    """Finds sets of features that matter, from the posterior of a sum of curves and products.

    It takes every family, and every part of a study's design that `fit` names, in any
    combination. docs/study-designs.md says what each means for the findings.

    Parameters
    ----------
    fdr : float, default 0.1
        The share of false findings aimed at. docs/sieve.md says how far it is guaranteed.
    goal : {"discover", "predict"}, default "discover"
        Select the leads of the findings, or the smallest panel that predicts as well as any. A
        panel makes no claim, so it has no `sets_`, `set_probabilities_` or `interactions_`.
    dependence : {"auto", "none"}, default "auto"
        Whether to look for copies, groups and an order in the rows where `fit` is told of none,
        and to allow for them. A command has checked a file's rows already, and sets "none".
    n_jobs : int or None, default -1
        Threads for the passes over a long table, -1 for all cores. They change no result.
    task : {"auto", "classification", "regression", "survival", "count", "ordinal", "positive"}
    random_state : int, RandomState or None, default None
        Seeds the chains, the folds and the networks.

    Attributes
    ----------
    sets_ : list of ndarray of int
        The findings, the most important first. Each holds column indices, its lead's first, and
        claims that at least one of them matters. They are disjoint, and there may be none.
    set_probabilities_ : ndarray of shape (findings,)
        The posterior probability of each claim.
    support_ : ndarray of bool, shape (columns,)
        The leads, or the panel.
    feature_importances_ : ndarray of shape (columns,)
        For a lead, about 1 plus the share of the variance that its set explains.
        The rest score up to 1: likely columns and near copies of the leads come first.
    interactions_ : list of tuple of int
        The leads that act together, the largest effect first. A feature of several columns is
        named by its first.
    converged_ : bool
        Whether the inference settled. If not, `fit` gives a `ConvergenceWarning`.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **Selector._parameter_constraints,
        "fdr": [_SHARE],
        "dependence": [StrOptions({"auto", "none"})],
        "n_jobs": N_JOBS,
        "goal": [StrOptions({"discover", "predict"})],
    }
    _handles: ClassVar = {"families", "offset", "weights", "adjust", "sparse"}

    def __init__(
        self,
        *,
        fdr: float = 0.1,
        goal: str = "discover",
        dependence: str = "auto",
        n_jobs: int | None = -1,
        task: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.fdr = fdr
        self.goal = goal
        self.dependence = dependence
        self.n_jobs = n_jobs
        self.task = task
        self.random_state = random_state

    def sets_at(self, fdr: float) -> tuple[list[np.ndarray], np.ndarray]:
        """`sets_` and `set_probabilities_` as a fit with this `fdr` would give them."""
        check_is_fitted(self)
        if not _SHARE.is_satisfied_by(fdr):
            raise UserError(f"fdr is a share between 0 and 1, not {fdr!r}.")
        return self._as_columns(choose_sets(self._possible, fdr, self._set_settings))

    def _solve(self, problem: Problem) -> None:
        given = problem.design
        if self.dependence == "auto":
            problem, sentence = with_dependence_found(problem)
            if sentence:
                warnings.warn(sentence, stacklevel=3)
        offered = None
        if problem.is_sparse:
            # The panel's folds follow the order that was given.
            screened = replace(problem, design=replace(problem.design, order=given.order))
            offered = working_sets(screened, FOLDS * (self.goal == "predict"), SPARE_FEATURES)
            union = np.asarray(offered.any(axis=0))
            problem, offered = self._narrowed(problem, union), offered[:, union]
        # An order that was only found does not make the predictor validate on later rows.
        predicted = replace(problem, design=replace(problem.design, order=given.order)).as_rates()
        settings = self._settings(len(problem.X))
        with basis_for(problem, settings, effective_n_jobs(self.n_jobs)) as basis:
            self._solve_on(problem, predicted, basis, settings, offered)

    def _settings(self, n_rows: int) -> Settings:
        """A subclass overrides this to try other tuning values."""
        return settings_for(n_rows)

    def _solve_on(
        self,
        problem: Problem,
        predicted: Problem,
        basis: Basis,
        settings: Settings,
        offered: np.ndarray | None,
    ) -> None:
        searching = SEARCH_SHARES[self.goal]
        with progress.part(0, searching):
            answer = infer(problem, basis, settings, self.fdr)
        self.converged_, self._possible = answer.converged, answer.possible
        self._set_settings, scores = settings.sets, answer.scores
        selected = [finding.features[0] for finding in answer.found]
        if self.goal == "predict":
            with progress.part(searching, 1):
                panel = Panel(predicted, selected, scores, offered)
            self._part, selected, scores = panel.part, panel.features, panel.scores
            # An earlier fit may have had the other goal.
            for name in ("sets_", "set_probabilities_", "interactions_"):
                self.__dict__.pop(name, None)
        else:
            if not self.converged_:
                warnings.warn(UNSETTLED, ConvergenceWarning, stacklevel=4)
            with progress.part(searching, 1):
                self._part = Blend(predicted, selected, basis.spread)
            self.sets_, self.set_probabilities_ = self._as_columns(answer.found)
            self.interactions_ = self._as_interactions(answer.interactions)
        self._answer(np.isin(np.arange(problem.n_features), selected), scores)

    def _as_columns(self, found: list[CredibleSet]) -> tuple[list[np.ndarray], np.ndarray]:
        sets = [
            np.concatenate([np.flatnonzero(self._feature_of_input == j) for j in finding.features])
            for finding in found
        ]
        return sets, np.array([finding.probability for finding in found])
