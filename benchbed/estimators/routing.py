"""Getting the study's design to the estimators that can use it, however they are nested."""

import copy
import inspect
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import is_classifier
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import get_scorer
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import MetadataRequest, MetadataRouter, get_routing_for_object

from benchbed.design import Design
from benchbed.errors import UnsuitableError
from benchbed.estimators.functions import FunctionSelector
from benchbed.estimators.reading import keeps_columns
from benchbed.model_selection import Split, inner_folds

_DEFAULT_FOLDS = 5
#: What inner folds must respect, and what describes the columns.
_OF_FOLDS, _OF_COLUMNS = ("groups", "order"), ("feature_groups", "adjust")
_LOST = {
    "groups": "The rows come in groups, but {} does not get them, so its tuning or tests may take "
    "related rows for independent ones. Give it a `groups` argument in fit, or a splitter such as "
    "GroupKFold, and wrap it only in estimators that route metadata.",
    "order": "The rows have an order, but {} does not get it, so its tuning may train on later "
    "rows than it validates on. Give it an `order` argument in fit, or a plain number as cv, and "
    "wrap it only in estimators that route metadata.",
    "feature_groups": "{} is not told which columns belong to one text feature, since a step "
    "before it changes the columns or does not route metadata. Put it first.",
}


def accepted_by_fit(estimator: Any, **optional: Any) -> dict[str, Any]:
    """Those of the keyword arguments that have a value and that `fit` names."""
    return {k: value for k, value in optional.items() if value is not None and _names(estimator, k)}


def parts_of(estimator: Any) -> Iterator[Any]:
    """The estimator, and every estimator inside it or among a search's candidates."""
    yield estimator
    for child in _children(estimator):
        yield from parts_of(child)


def takes_adjust(estimator: Any) -> bool:
    """Whether `adjust` would reach a part that conditions on those columns."""
    with config_context(enable_metadata_routing=True):
        walk = _Walk("adjust", _Folds(0, 0, 0, ()))
        return _names(estimator, "adjust") or walk.reaches(copy.deepcopy(estimator))


def fit_routed(estimator: Any, X: np.ndarray, y: np.ndarray, seed: int, **design: Any) -> None:
    """`design` holds further arguments of `fit`, each None where the study lacks it.

    It warns of each part that would use one and cannot be reached. Weights change what is
    estimated, so a part that learns from `y` without them raises `UnsuitableError`.
    """
    given = accepted_by_fit(estimator, **design)
    wanted = {name: value for name, value in design.items() if value is not None}
    if len(np.unique(wanted["feature_groups"])) == X.shape[1]:
        del wanted["feature_groups"]
    followed = tuple(name for name in _OF_FOLDS if name in wanted)
    folds = _Folds(_DEFAULT_FOLDS, seed, wanted.get("gap", 0), followed)
    with config_context(enable_metadata_routing=True):
        routed = {
            name: value
            for name, value in wanted.items()
            if name not in given
            # A search would cut an array of one entry a row, and so would take this for one.
            and _Walk(name, folds).reaches(
                estimator, name not in _OF_COLUMNS or len(value) != len(X)
            )
        }
        for name in (given.keys() & wanted.keys()) if routed else ():
            _Walk(name, folds).reaches(estimator)  # With routing on, its parts must ask too.
    with config_context(enable_metadata_routing=bool(routed) or None):
        estimator.fit(X, y, **given, **routed)


@dataclass(frozen=True)
class _Walk:
    """Asks for one argument wherever it is of use."""

    name: str
    #: What takes the place of a plain number of folds.
    folds: "_Folds"

    def reaches(self, estimator: Any, reachable: bool = True) -> bool:
        return any(list(self._request(estimator, reachable)))

    def _request(self, part: Any, reachable: bool) -> Iterator[bool]:
        """Yields whether each place that has a use for it will get it."""
        name, children = self.name, _children(part)
        label = "The function" if isinstance(part, FunctionSelector) else type(part).__name__
        router = _is_router(part)
        if _names(part, name):
            reachable &= hasattr(part, "set_fit_request")
            if hasattr(part, "set_fit_request"):
                part.set_fit_request(**{name: reachable})
            yield self._report(reachable, label)
            if not (router and name == "sample_weight"):
                children = []
        elif name == "sample_weight" and not (router and children) and _learns_from_y(part):
            yield self._report(False, label)
        elif name in _OF_FOLDS:
            reachable = reachable and router and _routes_to_cv(part)
            yield from self._request_folds(part, reachable)
        if name == "sample_weight":
            _weigh_scores(part)
        reachable &= router and (name == "sample_weight" or not _swaps_steps(part))
        if name in _OF_COLUMNS:
            # Of the wrappers, only a search and a pipeline leave the columns as they are.
            reachable &= isinstance(part, Pipeline) or hasattr(type(part), "n_features_in_")
        for child in children:
            yield from self._request(child, reachable)
            if name in _OF_COLUMNS:
                reachable &= keeps_columns(child)

    def _request_folds(self, part: Any, reachable: bool) -> Iterator[bool]:
        cv = _parameters(part).get("cv", "none")
        if isinstance(cv, str) or (self.name == "order" and _is_forward(cv)):
            return
        if reachable and (cv is None or isinstance(cv, int)):
            cv = copy.copy(self.folds)
            cv.count = part.cv or cv.count
            part.set_params(cv=cv)
        takes = reachable and get_routing_for_object(cv).consumes("split", [self.name])
        yield self._report(bool(takes), f"the cross-validation of {type(part).__name__}")

    def _report(self, reached: bool, label: str) -> bool:
        if not reached and self.name == "sample_weight":
            raise UnsuitableError(f"{label} cannot take row weights (sample_weight).")
        if not reached and self.name in _LOST:
            warnings.warn(_LOST[self.name].format(label), stacklevel=1)
        return reached


@dataclass
class _Folds:
    """The inner folds of the built-in methods, as a splitter that asks for what it `follows`."""

    count: int
    seed: int
    gap: int
    follows: tuple[str, ...]

    def split(
        self, X: Any, y: Any = None, groups: Any = None, order: Any = None
    ) -> Iterator[Split]:
        y = np.zeros(len(X)) if y is None else y
        return iter(inner_folds(y, Design(groups, order, self.gap), self.count, self.seed))

    def get_n_splits(self, X: Any = None, y: Any = None, **design: Any) -> int:
        return self.count if X is None else len(list(self.split(X, y, **design)))

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner=type(self).__name__)
        for name in self.follows:
            request.split.add_request(param=name, alias=True)
        return request


def _names(part: Any, name: str) -> bool:
    if isinstance(part, FunctionSelector):
        return part.accepts(name)
    return name in inspect.signature(part.fit).parameters


def _parameters(part: Any) -> dict[str, Any]:
    return dict(part.get_params(deep=False))


def _children(part: Any) -> list[Any]:
    def within(value: Any) -> Iterator[Any]:
        if isinstance(value, Mapping | list | tuple):
            for item in value.values() if isinstance(value, Mapping) else value:
                yield from within(item)
        elif hasattr(value, "fit") and hasattr(value, "get_params") and not inspect.isclass(value):
            yield value

    return list(within(_parameters(part)))


def _is_router(part: Any) -> bool:
    try:
        return isinstance(get_routing_for_object(part), MetadataRouter)
    except NotImplementedError:  # How AdaBoost, and whatever holds it, says no.
        return False


def _routes_to_cv(part: Any) -> bool:
    """Stacking, for one, passes metadata to its estimators and not to its splitter."""
    if "cv" not in _parameters(part):
        return True
    trial = copy.copy(part)
    trial.cv = _Folds(2, 0, 0, ("trial",))
    return bool(get_routing_for_object(trial).consumes("fit", ["trial"]))


def _swaps_steps(part: Any) -> bool:
    """Whether a search replaces parts of its estimator, so that what they take varies."""
    spaces = getattr(part, "param_grid", None) or getattr(part, "param_distributions", None)
    if not spaces:
        return False
    inner = part.estimator.get_params()
    keys = [key for space in ([spaces] if isinstance(spaces, Mapping) else spaces) for key in space]
    return any(
        hasattr(inner.get(key), "fit") or str(inner.get(key)) == "passthrough" for key in keys
    )


def _is_forward(cv: Any) -> bool:
    """The rows are handed over in order, which is all that scikit-learn's own splitter needs."""
    return type(cv).__name__ == "TimeSeriesSplit"


def _learns_from_y(part: Any) -> bool:
    if not type(part).__module__.startswith("sklearn."):
        return True
    return (
        get_tags(part).target_tags.required
        or hasattr(part, "predict")
        or hasattr(part, "score_func")
    )


def _weigh_scores(part: Any) -> None:
    """So that a search judges its candidates by weighted scores."""
    with suppress(AttributeError, TypeError):  # It has no `score`, or one without weights.
        part.set_score_request(sample_weight=True)
    scoring = _parameters(part).get("scoring")
    if scoring in (None, "warn") and isinstance(part, RFECV | LogisticRegressionCV):
        scoring = "accuracy" if is_classifier(part) else "r2"  # As it would make for itself.
    if isinstance(scoring, str):
        part.set_params(scoring=(scoring := get_scorer(scoring)))
    if scoring is not None and hasattr(scoring, "set_score_request"):
        scoring.set_score_request(sample_weight=True)
