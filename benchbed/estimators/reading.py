"""Seeding any scikit-learn estimator, and reading what it answers once fitted."""

import inspect
import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.pipeline import Pipeline

from benchbed.errors import UserError


def set_context(estimator: Any, *, seed: int, task: str, device: str, threads: int) -> None:
    """Fill the parameters that the run decides, in nested estimators too."""
    settings: dict[str, Any] = {}
    for path, value in estimator.get_params(deep=True).items():
        name = path.rpartition("__")[2]
        if name == "random_state" and value is None:
            settings[path] = seed
        elif name == "task" and value == "auto":
            settings[path] = "regression" if task == "regression" else "classification"
        elif name == "device" and value == "auto":
            settings[path] = device
        elif name == "n_jobs" and (value is not None or _is_ours(estimator)):
            # Elsewhere None already means one core, and some estimators warn if it is set.
            settings[path] = threads
    estimator.set_params(**settings)


def _is_ours(estimator: Any) -> bool:
    return type(estimator).__module__.startswith("benchbed.")


@contextmanager
def global_seed(seed: int) -> Iterator[None]:
    """Make a method that draws from the global generators repeatable too."""
    states = random.getstate(), np.random.get_state()  # noqa: NPY002
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])  # noqa: NPY002


def accepted_by_fit(estimator: Any, **optional: Any) -> dict[str, Any]:
    """Those of the keyword arguments that have a value and that `fit` names."""
    names = inspect.signature(estimator.fit).parameters
    return {name: value for name, value in optional.items() if name in names and value is not None}


def read_support(estimator: Any, n_columns: int) -> np.ndarray | None:
    """True for each selected column, or None if the estimator does not select."""
    selected = None
    for _, _, kept in _parts(estimator, n_columns):
        selected = selected if kept is None else np.isin(np.arange(n_columns), kept)
    return selected


def read_scores(estimator: Any, n_columns: int) -> np.ndarray | None:
    """A score per column, higher being better, or None if the estimator does not rank."""
    for part, given, _ in _parts(estimator, n_columns):
        if (own := _own_scores(part, len(given))) is not None:
            scores = np.full(n_columns, np.nan)
            scores[given] = own
            return scores
    return None


def _parts(estimator: Any, n_columns: int) -> Iterator[tuple[Any, np.ndarray, np.ndarray | None]]:
    """The estimator, or what a pipeline or search holds, with the columns each gets and keeps.

    It stops at a step that mixes columns, such as PCA: what follows does not select among ours.
    """
    columns, waiting = np.arange(n_columns), [estimator]
    while waiting:
        part = waiting.pop(0)
        if isinstance(part, Pipeline):
            waiting[:0] = [step for _, step in part.steps if step not in (None, "passthrough")]
        elif hasattr(part, "best_estimator_") and not hasattr(part, "get_support"):
            waiting.insert(0, part.best_estimator_)
        elif (support := _own_support(part, len(columns))) is not None:
            yield part, columns, columns[support]
            columns = columns[support]
        else:
            yield part, columns, None
            if not (isinstance(part, OneToOneFeatureMixin) or _only_fills(part)):
                return


def _only_fills(step: Any) -> bool:
    """An imputer, which has nothing to do on prepared rows."""
    return type(step).__module__.startswith("sklearn.impute")


def _own_support(estimator: Any, n_columns: int) -> np.ndarray | None:
    if not hasattr(estimator, "get_support"):
        return None
    support = np.asarray(estimator.get_support())
    if support.shape != (n_columns,) or not np.isin(support, (0, 1)).all():
        raise UserError(
            f"get_support() must return True or False for each of the {n_columns} columns, "
            f"not an array of {support.dtype} with shape {support.shape}."
        )
    return support.astype(bool)


def _own_scores(estimator: Any, n_columns: int) -> np.ndarray | None:
    for name, direction in (("feature_importances_", 1), ("scores_", 1), ("ranking_", -1)):
        values = getattr(estimator, name, None)
        # Some estimators keep other things in scores_, such as a table of validation scores.
        if values is not None and np.shape(values) == (n_columns,):
            scores = direction * np.asarray(values, dtype=np.float64)
            return np.clip(scores, -1e150, 1e150)  # A perfect F statistic is infinite.
        if values is not None and name == "feature_importances_":
            raise UserError(
                f"feature_importances_ has shape {np.shape(values)}. "
                f"It needs one score for each of the {n_columns} columns."
            )
    return None


def best_first(scores: np.ndarray, seed: int) -> np.ndarray:
    """Positions from the highest score down. Ties fall at random, and missing scores come last."""
    return np.lexsort((np.random.default_rng(seed).random(len(scores)), -scores))
