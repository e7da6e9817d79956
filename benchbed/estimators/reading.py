"""Reading what a fitted estimator answers. Each part is checked here, where it enters."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import OneToOneFeatureMixin
from sklearn.pipeline import Pipeline

from benchbed.errors import UserError

#: The further tables that an estimator may hold as `<name>_`, with their numbers of columns.
EXTRAS = {"pareto_front": 4}


@dataclass(frozen=True, eq=False)
class Selection:
    """By feature. What the estimator does not say is None, or empty."""

    selected: np.ndarray | None = None
    #: Higher is better; NaN where it says nothing.
    scores: np.ndarray | None = None
    sets: list[list[int]] | None = None
    set_probabilities: list[float] | None = None
    interactions: list[list[int]] = field(default_factory=list)
    extras: dict[str, list[list[float]]] = field(default_factory=dict)
    tuned: dict[str, Any] = field(default_factory=dict)
    seeks_interactions: bool = False


def read_selection(estimator: Any, feature_of: np.ndarray, n_features: int) -> Selection:
    """A feature is selected if any of its columns is, and scores as its best column."""
    support, column_scores = (
        read(estimator, len(feature_of)) for read in (read_support, read_scores)
    )
    selected = scores = sets = probabilities = None
    if support is not None:
        selected = np.isin(np.arange(n_features), feature_of[support])
    if column_scores is not None:
        scores = np.full(n_features, np.nan)
        np.fmax.at(scores, feature_of, column_scores)
    interactions, extras, seeks = set(), {}, False
    for part, given, _ in _parts(estimator, len(feature_of)):
        if (groups := _feature_lists(part, "interactions_", feature_of[given])) is not None:
            interactions |= {tuple(sorted(each)) for each in groups}
            seeks = True
        if (own := _feature_lists(part, "sets_", feature_of[given])) is not None:
            sets, probabilities = _findings(own, getattr(part, "set_probabilities_", None))
        for name, width in EXTRAS.items():
            if (table := getattr(part, f"{name}_", None)) is not None:
                extras[name] = as_numbers(table, f"{name}_", (None, width)).tolist()
    if sets is not None and selected is None:
        selected = np.isin(np.arange(n_features), [each[0] for each in sets])
    together = [list(each) for each in sorted(interactions) if len(each) > 1]
    chosen = dict(getattr(estimator, "best_params_", {}))
    tuned = {str(name): _plain(value) for name, value in chosen.items()}
    return Selection(selected, scores, sets, probabilities, together, extras, tuned, seeks)


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return value if value is None or isinstance(value, str | int | float) else repr(value)


def as_numbers(values: Any, name: str, shape: tuple[int | None, ...]) -> np.ndarray:
    """None in `shape` stands for any length but 0."""
    wanted = f"({', '.join('rows' if n is None else str(n) for n in shape)})"
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise UserError(f"{name} must be an array of numbers of shape {wanted}.") from error
    if array.ndim != len(shape) or any(
        has == 0 if needs is None else has != needs
        for has, needs in zip(array.shape, shape, strict=True)
    ):
        raise UserError(f"{name} has shape {array.shape}. It needs shape {wanted}.")
    return array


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
            scores[given] = np.clip(own, -1e150, 1e150)  # A perfect F statistic is infinite.
            return scores
    return None


def keeps_columns(step: Any) -> bool:
    """Whether a pipeline's step gives one column for each. An imputer has nothing to do here."""
    imputes = type(step).__module__.startswith("sklearn.impute")
    return imputes or isinstance(step, OneToOneFeatureMixin)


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
            if not keeps_columns(part):
                return


def _own_support(estimator: Any, n_columns: int) -> np.ndarray | None:
    if not hasattr(estimator, "get_support"):
        weights = _coefficient_sizes(estimator, n_columns)
        return weights > 0 if weights is not None and _is_sparse(estimator, weights) else None
    support = np.asarray(estimator.get_support())
    if support.shape != (n_columns,) or not np.isin(support, (0, 1)).all():
        raise UserError(
            f"get_support() must return True or False for each of the {n_columns} columns, "
            f"not an array of {support.dtype} with shape {support.shape}."
        )
    return support.astype(bool)


def _is_sparse(estimator: Any, weights: np.ndarray) -> bool:
    """A ridge model, or a projection such as LDA's, has coefficients and selects nothing."""
    parameters = estimator.get_params() if hasattr(estimator, "get_params") else {}
    shares = [parameters.get(name) for name in ("l1_ratio", "l1_ratios")]
    has_l1 = (
        parameters.get("penalty") in ("l1", "elasticnet") or "Lasso" in type(estimator).__name__
    )
    has_l1 |= parameters.get("penalty") != "l2" and any(np.any(share) for share in shares)
    return not hasattr(estimator, "transform") and (has_l1 or not weights.all())


def _own_scores(estimator: Any, n_columns: int) -> np.ndarray | None:
    for name, direction in (("feature_importances_", 1), ("scores_", 1), ("ranking_", -1)):
        values = getattr(estimator, name, None)
        # Some estimators keep other things in scores_, such as a table of validation scores.
        if values is not None and (
            name == "feature_importances_" or _has_length(values, n_columns)
        ):
            return direction * as_numbers(values, name, (n_columns,))
    return _coefficient_sizes(estimator, n_columns)


def _has_length(values: Any, n_columns: int) -> bool:
    return np.asarray(values, dtype=object).shape == (n_columns,)


def _coefficient_sizes(estimator: Any, n_columns: int) -> np.ndarray | None:
    """Of a linear model: the norm of each column's coefficients, over classes."""
    weights: Any = getattr(estimator, "coef_", None)
    weights = np.asarray(weights.toarray() if sparse.issparse(weights) else weights)
    if weights.dtype.kind not in "iuf" or weights.shape[-1:] != (n_columns,):
        return None
    return np.asarray(np.hypot.reduce(np.abs(weights.reshape(-1, n_columns)), axis=0))


def _feature_lists(part: Any, name: str, feature_of: np.ndarray) -> list[list[int]] | None:
    """An attribute that lists arrays of column positions, as lists of distinct features."""
    found: Any = getattr(part, name, None)
    if found is None:
        return None
    arrays = [np.asarray(each) for each in found] if np.iterable(found) else [np.empty(0)]
    for each in arrays:
        whole = each.ndim == 1 and each.size and each.dtype.kind in "iu"
        if not whole or each.min() < 0 or each.max() >= len(feature_of):
            raise UserError(
                f"{name} must list arrays of column positions from 0 to {len(feature_of) - 1}, "
                f"and holds {each.tolist()!r:.80}."
            )
    if name == "sets_" and len(columns := [j for each in arrays for j in each]) > len(set(columns)):
        raise UserError("sets_ must be disjoint, and a column is there twice.")
    return [list(dict.fromkeys(feature_of[each.astype(int)].tolist())) for each in arrays]


def _findings(sets: list[list[int]], chances: Any) -> tuple[list[list[int]], list[float] | None]:
    """Sets that share a text feature, through different levels of it, become one."""
    known = chances is not None
    chances = as_numbers(chances, "set_probabilities_", (len(sets),)) if known else [1] * len(sets)
    if not all(0 <= chance <= 1 + 1e-6 for chance in chances):
        raise UserError("set_probabilities_ must lie between 0 and 1.")
    merged: list[tuple[list[int], float]] = []
    for features, chance in zip(sets, chances, strict=True):
        for other in [other for other in merged if not set(other[0]).isdisjoint(features)]:
            merged.remove(other)
            features, chance = list(dict.fromkeys(other[0] + features)), max(other[1], chance)
        merged.append((features, min(float(chance), 1.0)))
    return [each for each, _ in merged], [chance for _, chance in merged] if known else None
