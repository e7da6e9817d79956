"""Getting `groups` and `feature_groups` to the estimators that take them, however nested."""

import inspect
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object

from benchbed.estimators.reading import keeps_columns
from benchbed.model_selection import InnerFolds

_DEFAULT_FOLDS = 5
_LOST = {
    "groups": "The rows come in groups, but {} does not get them, so its tuning or tests may take "
    "related rows for independent ones. Give it a `groups` argument in fit, or a splitter such as "
    "GroupKFold, and wrap it only in estimators that route metadata.",
    "feature_groups": "{} is not told which columns belong to one text feature, since a step "
    "before it changes the columns or does not route metadata. Put it first.",
}


def accepted_by_fit(estimator: Any, **optional: Any) -> dict[str, Any]:
    """Those of the keyword arguments that have a value and that `fit` names."""
    names = inspect.signature(estimator.fit).parameters
    return {name: value for name, value in optional.items() if name in names and value is not None}


def fit_with_groups(
    estimator: Any, X: np.ndarray, y: np.ndarray, groups: Any, feature_groups: np.ndarray, seed: int
) -> None:
    """Warns of each nested estimator that would use one of them and cannot be reached."""
    direct = accepted_by_fit(estimator, groups=groups, feature_groups=feature_groups)
    wanted = {"groups": groups} if groups is not None else {}
    if len(np.unique(feature_groups)) < len(feature_groups):
        wanted["feature_groups"] = feature_groups
    routed = {}
    with config_context(enable_metadata_routing=True):
        for name in wanted.keys() - direct.keys():
            # A search would cut an array of one entry a row, and so would take this for one.
            reachable = name == "groups" or X.shape[0] != X.shape[1]
            if any(list(_request(estimator, name, reachable, seed))):
                routed[name] = wanted[name]
    with config_context(enable_metadata_routing=bool(routed) or None):
        estimator.fit(X, y, **direct, **routed)


def _request(part: Any, name: str, reachable: bool, seed: int) -> Iterator[bool]:
    """Ask for `name` wherever it is of use. Yields whether each such place will get it."""
    label = type(part).__name__
    if name in inspect.signature(part.fit).parameters:
        reachable &= hasattr(part, "set_fit_request")
        if hasattr(part, "set_fit_request"):
            part.set_fit_request(**{name: reachable})
        yield _or_warn(reachable, name, label)
        return
    reachable &= isinstance(get_routing_for_object(part), MetadataRouter)
    parameters = part.get_params(deep=False)
    if name == "groups" and "cv" in parameters and not isinstance(parameters["cv"], str):
        cv = parameters["cv"]
        if reachable and (cv is None or isinstance(cv, int)):
            part.set_params(cv=(cv := _GroupFolds(folds=cv or _DEFAULT_FOLDS, random_state=seed)))
        takes = reachable and get_routing_for_object(cv).consumes("split", [name])
        yield _or_warn(bool(takes), name, f"the cross-validation of {label}")
    # Of the wrappers, only a search and a pipeline leave the columns as they are.
    same_columns = isinstance(part, Pipeline) or hasattr(type(part), "n_features_in_")
    reachable &= name == "groups" or same_columns
    for child in _children(list(parameters.values())):
        yield from _request(child, name, reachable, seed)
        reachable &= name == "groups" or keeps_columns(child)


def _children(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from _children(item)
    elif hasattr(value, "fit") and hasattr(value, "get_params") and not inspect.isclass(value):
        yield value


def _or_warn(reached: bool, name: str, label: str) -> bool:
    if not reached:
        warnings.warn(_LOST[name].format(label), stacklevel=1)
    return reached


class _GroupFolds(InnerFolds):
    """Takes the place of a plain number of folds."""

    def get_metadata_routing(self) -> Any:
        from sklearn.model_selection import GroupKFold

        return GroupKFold().get_metadata_routing()
