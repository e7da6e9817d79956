"""Tests of each feature given all others, by `hidimstat`, with Benjamini and Hochberg's FDR."""

import io
import warnings
from abc import abstractmethod
from contextlib import redirect_stderr
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.stats import false_discovery_control
from sklearn.base import clone
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LassoCV, LogisticRegression, LogisticRegressionCV, RidgeCV
from sklearn.model_selection import check_cv

from benchbed.errors import UnsuitableError
from benchbed.plugins.methods.base.constraints import COUNT, StrOptions, at_least
from benchbed.plugins.methods.base.fdr_rival import QValueRival
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.base.rivals import warn_of_dependent_rows

#: CFI draws a column of at most this many values as labels, as its package does.
MAX_LEVELS = 10
#: Its model of such a column has five folds, each of which needs every level.
MIN_LEVEL_ROWS = 5
#: For a number, and for classes.
_LEARNERS = {
    "boosting": (HistGradientBoostingRegressor, HistGradientBoostingClassifier),
    "forest": (RandomForestRegressor, RandomForestClassifier),
    "linear": (RidgeCV, LogisticRegression),
}


@dataclass(kw_only=True, eq=False, repr=False)
class _ConditionalTest(QValueRival):
    fdr: float = 0.1
    cv: int = 5

    _package = "hidimstat"
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **QValueRival._parameter_constraints,
        "cv": [at_least(2)],
    }

    def _solve(self, problem: Problem) -> None:
        columns = self._usable_columns(problem)
        q_values, scores = np.ones(problem.X.shape[1]), np.zeros(problem.X.shape[1])
        if len(set(problem.feature_of[columns])) == 1:
            raise UnsuitableError("It tests a column given the others, and no other varies.")
        if len(columns):
            warn_of_dependent_rows(problem)
            # The package draws progress bars, and its models warn at penalties that folds reject.
            with redirect_stderr(io.StringIO()), warnings.catch_warnings():
                for category in (ConvergenceWarning, FutureWarning, RuntimeWarning):
                    warnings.simplefilter("ignore", category)
                q_values[columns], scores[columns] = self._test(problem, columns)
        self._answer_by_q_values(problem, q_values, scores)

    @abstractmethod
    def _test(self, problem: Problem, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each of the columns' q-value and score."""


@dataclass(kw_only=True, eq=False, repr=False)
class DCRT(_ConditionalTest):
    """The distilled conditional randomisation test (Liu, Katsevich, Janson and Ramdas, 2022).

    It tests whether the lasso's residuals of a column and of the target, given the other columns,
    covary. Two classes get the logistic form of Nguyen, Thirion and Arlot (2022).

    Parameters
    ----------
    fdr : float, default 0.1
    screen : bool, default True
        Test only the columns that a cross-validated lasso keeps, as Liu and colleagues advise.
    cv : int, default 5
    task : {"auto", "classification", "regression"}, default "auto"
    random_state : int, RandomState or None, default None

    Attributes
    ----------
    q_values_ : float array of shape (columns,)
    support_ : bool array of shape (columns,)
    feature_importances_ : float array of shape (columns,)
        The size of the test's z, or 0 for a column that was not tested.
    """

    screen: bool = True

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **_ConditionalTest._parameter_constraints,
        "screen": ["boolean"],
    }

    def _usable_columns(self, problem: Problem) -> np.ndarray:
        """Less a text feature's commonest level: given all its others, no level says anything."""
        columns, references = super()._usable_columns(problem), []
        for feature in np.flatnonzero(np.bincount(problem.feature_of[columns]) > 1):
            own = columns[problem.feature_of[columns] == feature]
            if np.linalg.matrix_rank(problem.X[:, own]) < len(own):
                references.append(own[(problem.X[:, own] > 0).sum(axis=0).argmax()])
        return np.setdiff1d(columns, references)

    def _test(self, problem: Problem, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        from hidimstat import D0CRT

        X, y, folds = problem.X[:, columns], problem.y, problem.folds(self.cv)
        lasso = LassoCV(cv=folds)
        if problem.n_classes:
            lasso = LogisticRegressionCV(
                l1_ratios=(1,), solver="liblinear", scoring="neg_log_loss", cv=folds
            )
        lasso.set_params(random_state=problem.seed)
        # The package screens to a percentage, by default 10: of 20 columns it would test two.
        kept = np.count_nonzero(clone(lasso).fit(X, y).coef_) if self.screen else len(columns)
        if not kept:
            return np.ones(len(columns)), np.zeros(len(columns))
        test = D0CRT(
            lasso,
            lasso_screening=clone(lasso),
            screening_threshold=100 * kept / len(columns),
            random_state=problem.seed,
        )
        z = test.fit_importance(X, y)
        return _q_values(test.pvalues_), np.abs(np.nan_to_num(z))


@dataclass(kw_only=True, eq=False, repr=False)
class _LossTest(_ConditionalTest):
    """Nadeau and Bengio's t-test over folds, that a model does worse without a feature."""

    learner: str = "boosting"

    _takes_many_classes = True
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **_ConditionalTest._parameter_constraints,
        "learner": [StrOptions(set(_LEARNERS))],
    }

    def _test(self, problem: Problem, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        folds, has_classes = problem.folds(self.cv), problem.task.has_classes
        if any(len(set(problem.y[fold.train])) < problem.n_classes for fold in folds):
            raise UnsuitableError("A class has too few rows to be in each of its training folds.")
        learner = _LEARNERS[self.learner][has_classes]()
        if "random_state" in learner.get_params():
            learner.set_params(random_state=problem.seed)
        group_of = np.unique(problem.feature_of[columns], return_inverse=True)[1]
        groups = {j: np.flatnonzero(group_of == j).tolist() for j in range(group_of[-1] + 1)}
        test, X = self._tester(
            problem,
            problem.X[:, columns],
            estimators=learner,
            cv=check_cv(folds),
            method="predict_proba" if has_classes else "predict",
            loss=_log_loss if has_classes else _squared_error,
            features_groups=groups,
        )
        gains = test.fit_importance(X, problem.y).mean(axis=1)
        return _q_values(test.pvalues_)[group_of], gains[group_of]

    @abstractmethod
    def _tester(self, problem: Problem, X: np.ndarray, **shared: Any) -> tuple[Any, np.ndarray]:
        """The package's estimator, and `X` as it needs it."""


@dataclass(kw_only=True, eq=False, repr=False)
class CFI(_LossTest):
    """Conditional feature importance: the feature is drawn anew, given the others.

    After Chamma, Engemann and Thirion (2023).

    Parameters
    ----------
    fdr : float, default 0.1
    learner : {"boosting", "forest", "linear"}, default "boosting"
    n_permutations : int, default 50
    cv : int, default 5
    task : {"auto", "classification", "regression"}, default "auto"
    random_state : int, RandomState or None, default None

    Attributes
    ----------
    q_values_ : float array of shape (columns,)
    support_ : bool array of shape (columns,)
    feature_importances_ : float array of shape (columns,)
        The rise of the held-out loss.
    """

    n_permutations: int = 50

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **_LossTest._parameter_constraints,
        "n_permutations": [COUNT],
    }

    def _tester(self, problem: Problem, X: np.ndarray, **shared: Any) -> tuple[Any, np.ndarray]:
        from hidimstat import CFICV

        kinds, folds = [], problem.folds(self.cv)
        for columns in shared["features_groups"].values():
            codes = np.unique(X[:, columns[0]], return_inverse=True)[1]
            is_labels = len(columns) == 1 and codes.max() < MAX_LEVELS
            counts = (np.bincount(codes[rows], minlength=codes.max() + 1) for rows, _ in folds)
            if is_labels := is_labels and all(each.min() >= MIN_LEVEL_ROWS for each in counts):
                X[:, columns[0]] = codes  # A classifier takes only whole numbers for labels.
            kinds.append("categorical" if is_labels else "continuous")
        settings = {"n_permutations": self.n_permutations, "random_state": problem.seed}
        return CFICV(**shared, **settings, feature_types=kinds), X


@dataclass(kw_only=True, eq=False, repr=False)
class LOCO(_LossTest):
    """Leave one covariate out (Lei and colleagues, 2018): the model is fitted without the feature.

    Its parameters and attributes are those of `CFI`, less `n_permutations`.
    """

    def _tester(self, problem: Problem, X: np.ndarray, **shared: Any) -> tuple[Any, np.ndarray]:
        from hidimstat import LOCOCV

        return LOCOCV(**shared), X


def _q_values(p_values: np.ndarray) -> np.ndarray:
    """A test that has no p-value rejects nothing."""
    return np.asarray(false_discovery_control(np.nan_to_num(p_values, nan=1.0).clip(0, 1)))


# scikit-learn's own check their input, which would take most of CFI's time.
def _squared_error(y: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.mean(np.square(y - predicted)))


def _log_loss(y: np.ndarray, probabilities: np.ndarray) -> float:
    return float(-np.mean(np.log(np.maximum(probabilities[np.arange(len(y)), y], 1e-15))))
