"""Checks that a method behaves as the harness expects. Call `check_method` from a test."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor

from benchbed.errors import UnsuitableError, unknown
from benchbed.estimators.building import set_context
from benchbed.estimators.reading import read_scores, read_support
from benchbed.outcomes import Family
from benchbed.seeds import global_seed as seeded
from benchbed.tasks import BINARY, REGRESSION

__all__ = ["check_method"]

_ROWS, _COLUMNS = 200, 6
#: The one column that drives the target: neither first nor last, in either order of the columns.
_SIGNAL = 2
_SHUFFLE = np.array([3, 5, 0, 4, 2, 1])


def check_method(estimator: Any, *, skip: Collection[str] = ()) -> None:
    """Fit copies of `estimator` on small tables, and raise `AssertionError` listing its faults.

    It is tried on two classes and on regression, unless scikit-learn's tags rule one out or it
    raises `UnsuitableError`. `skip` names checks to leave out:

    - "seeding": one `random_state` gives one answer, and the global generator is left alone.
    - "score_direction": the only informative column scores highest, and is selected.
    - "column_order": shuffling the columns moves the answer with them.
    - "empty_selection": with nothing to find, it still fits and gives a usable answer.
    """
    for name in skip:
        if name not in _CHECKS:
            raise unknown("check", name, _CHECKS)
    faults, tried = [], 0
    for task in _tasks(estimator):
        try:
            trial = _Trial(estimator, task)
        except UnsuitableError:
            continue
        tried += 1
        for name, check in _CHECKS.items():
            if name not in skip and (fault := check(trial)):
                faults.append(f"- {name} ({task}): {fault}")
    if not tried:
        faults.append("- It raised UnsuitableError for two classes and for regression alike.")
    if faults:
        raise AssertionError("\n".join([f"{type(estimator).__name__} fails:", *faults]))


@dataclass(frozen=True, eq=False)
class _Answer:
    support: np.ndarray | None
    scores: np.ndarray | None
    predictions: np.ndarray | None
    drew_globally: bool


class _Trial:
    """An easy table for one task, and the estimator's first answer on it."""

    def __init__(self, estimator: Any, task: Family) -> None:
        self.estimator, self.task = estimator, task
        rng = np.random.default_rng(0)
        X = rng.standard_normal((_ROWS, _COLUMNS))
        self.X = (X - X.mean(axis=0)) / X.std(axis=0)
        y = self.X[:, _SIGNAL] + 0.2 * rng.standard_normal(_ROWS)
        self.y = (y > 0).astype(int) if task.has_classes else y
        self.first = self.ask(self.X, self.y)

    def ask(self, X: np.ndarray, y: np.ndarray, global_seed: int = 0) -> _Answer:
        estimator = clone(self.estimator)
        set_context(estimator, seed=0, task=self.task, device="cpu", threads=1)
        with seeded(global_seed):
            estimator.fit(X.copy(), y.copy())
            next_draw = np.random.random()  # noqa: NPY002
        support = read_support(estimator, X.shape[1])
        # After an empty selection the harness predicts a constant by itself.
        predicts = hasattr(estimator, "predict") and (support is None or support.any())
        return _Answer(
            support,
            read_scores(estimator, X.shape[1]),
            np.ravel(estimator.predict(X.copy())).astype(float) if predicts else None,
            drew_globally=next_draw != np.random.RandomState(global_seed).random(),
        )


def _tasks(estimator: Any) -> list[Family]:
    fixed = estimator.get_params().get("task")
    if is_regressor(estimator) or fixed == "regression":
        return [REGRESSION]
    if is_classifier(estimator) or fixed == "classification":
        return [BINARY]
    return [BINARY, REGRESSION]


def _seeding(trial: _Trial) -> str | None:
    again = trial.ask(trial.X, trial.y, global_seed=1)
    for part in ("support", "scores", "predictions"):
        one, other = getattr(trial.first, part), getattr(again, part)
        if (one is None) != (other is None) or (
            one is not None and not np.allclose(one, other, rtol=1e-6, equal_nan=True)
        ):
            return (
                f"two fits with one seed differ in their {part}. "
                "Take a random_state parameter, and draw every random number from it."
            )
    if again.drew_globally:
        return (
            "fit seeds or draws from NumPy's global generator. Use "
            "np.random.default_rng(self.random_state), and pass random_state to inner estimators."
        )
    return None


def _score_direction(trial: _Trial) -> str | None:
    first = trial.first
    if first.support is None and first.scores is None and first.predictions is None:
        return "it gives no answer. Add get_support(), feature_importances_, scores_ or predict()."
    return _misses(trial, first, _SIGNAL)


def _column_order(trial: _Trial) -> str | None:
    # Random draws may follow position, so only the informative column has to keep its standing.
    if _misses(trial, trial.first, _SIGNAL):
        return None
    moved = trial.ask(trial.X[:, _SHUFFLE], trial.y)
    fault = _misses(trial, moved, int(np.flatnonzero(_SHUFFLE == _SIGNAL)[0]))
    return fault and f"its answer depends on position. With the columns shuffled, {fault}"


def _misses(trial: _Trial, given: _Answer, signal: int) -> str | None:
    """How the answer overlooks the informative column, if it does."""
    premise = f"column {signal} alone drives the target, yet"
    if given.scores is not None:
        scores = np.nan_to_num(given.scores, nan=-np.inf)
        # RFE gives one rank to all that it keeps, so a tie at the top will do.
        if not scores.max() == scores[signal] > scores.min():
            return (
                f"{premise} the scores are {given.scores.round(3).tolist()}. In the order of the "
                "columns, higher must be better; only in ranking_ is 1 the best."
            )
    if given.support is not None and not given.support[signal]:
        return (
            f"{premise} it selects {np.flatnonzero(given.support).tolist()}. "
            "get_support() must be True for the columns to keep."
        )
    if given.predictions is not None:
        error = np.mean((given.predictions - trial.y) ** 2)
        if not error < trial.y.var():
            return f"{premise} its predictions on the training rows are no better than the mean."
    return None


def _empty_selection(trial: _Trial) -> str | None:
    unrelated = np.random.default_rng(1).permutation(trial.y)
    try:
        given = trial.ask(trial.X, unrelated)
    except Exception as error:
        return (
            f"with a target unrelated to the columns it raises {error!r}. Selecting nothing is a "
            "valid answer: return False for every column from get_support()."
        )
    if given.scores is not None and np.isnan(given.scores).all():
        return "with a target unrelated to the columns, every score is NaN. Use 0 for no evidence."
    if given.predictions is not None and not np.isfinite(given.predictions).all():
        return "with a target unrelated to the columns, its predictions are not finite."
    return None


_CHECKS = {
    "seeding": _seeding,
    "score_direction": _score_direction,
    "column_order": _column_order,
    "empty_selection": _empty_selection,
}
