"""Making an estimator from its configuration, and filling in what the run decides."""

import inspect
from collections.abc import Mapping
from typing import Any

from sklearn.base import is_classifier, is_regressor
from sklearn.utils import get_tags

from benchbed.errors import UnsuitableError
from benchbed.estimators.functions import FunctionSelector
from benchbed.estimators.routing import parts_of
from benchbed.loading.targets import build, locate
from benchbed.outcomes import Family
from benchbed.sparsity import DENSE_CELLS

_FUNCTIONS = ("score_func", "func")
_SPARSE_SCORES = {"f_classif", "f_regression", "chi2"}


def is_function(target: Any) -> bool:
    """Whether a `_target_` is a selector written as a function, whose first arguments are X and y.

    Other functions, such as `make_pipeline`, are called for the estimator that they return.
    """
    function = target if callable(target) else locate(target)
    if inspect.isclass(function) or not inspect.isfunction(inspect.unwrap(function)):
        return False
    first = list(inspect.signature(function).parameters)[:2]
    return [name.lower() for name in first] == ["x", "y"]


def make_estimator(config: Mapping[str, Any], chosen: Mapping[str, Any] | None = None) -> Any:
    """`config` holds `_target_` and its arguments, and none of the harness's own keys.

    `chosen` replaces some of its parameters, which may be those of nested estimators.
    """
    if is_function(config["_target_"]):
        return FunctionSelector(build({**config, **(chosen or {}), "_partial_": True}))
    estimator = build(config)
    return estimator.set_params(**build(chosen)) if chosen else estimator


def parameters_of(config: Mapping[str, Any]) -> dict[str, Any]:
    """The value of each parameter that `make_estimator` may be given in `chosen`."""
    estimator = make_estimator(config)
    if not isinstance(estimator, FunctionSelector):
        return dict(estimator.get_params(deep=True))
    parameters = list(inspect.signature(estimator.function).parameters.values())[2:]
    named = {each.name: each.default for each in parameters if each.kind is not each.VAR_KEYWORD}
    return named | getattr(estimator.function, "keywords", {})


def set_context(
    estimator: Any, *, seed: int, task: Family, device: str, threads: int, is_checked: bool = False
) -> None:
    """Fill the parameters that the run decides, in nested estimators too."""
    settings: dict[str, Any] = {}
    ours = type(estimator).__module__.startswith(("benchbed.plugins.", "benchbed.estimators."))
    for path, value in estimator.get_params(deep=True).items():
        name = path.rpartition("__")[2]
        if name == "random_state" and value is None:
            settings[path] = seed
        elif name == "task" and value == "auto":
            settings[path] = (
                task.parameter if path == name and _takes(estimator, task) else task.kind
            )
        elif name == "dependence" and value == "auto" and is_checked and ours:
            settings[path] = "none"
        elif name == "device" and value == "auto":
            settings[path] = device
        elif name == "n_jobs" and (value is not None or ours):
            # Elsewhere None already means one core, and some estimators warn if it is set.
            settings[path] = threads
    estimator.set_params(**settings)


def _takes(estimator: Any, task: Family) -> bool:
    return hasattr(estimator, "takes") and bool(estimator.takes(task))


def takes_sparse(estimator: Any, n_cells: int) -> bool:
    """A third party's gets the usual centred table while that is small enough.

    Its tags say nothing of a function that it calls, which may read a sparse table otherwise.
    """
    if not (hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.sparse):
        return False
    if type(estimator).__module__.startswith("benchbed.plugins."):
        return True
    calls = (getattr(part, name, None) for part in parts_of(estimator) for name in _FUNCTIONS)
    unknown = {getattr(each, "__name__", "") for each in calls if each} - _SPARSE_SCORES
    return n_cells > DENSE_CELLS and not unknown


def fits_plain_form(estimator: Any, task: Family) -> bool:
    """After `set_context`: whether it will fit `task.plain` in place of `task`."""
    as_itself = _takes(estimator, task) and getattr(estimator, "task", None) == task.parameter
    return task.plain not in (task, None) and not as_itself


def check_suits(estimator: Any, task: Family) -> None:
    if task.is_censored:
        for part in parts_of(estimator):
            if name := _ignores_censoring(part):
                raise UnsuitableError(f"{name} cannot take censored times.")
    elif hasattr(estimator, "__sklearn_tags__"):
        if is_classifier(estimator) and not task.has_classes:
            raise UnsuitableError("It is a classifier, and the target is continuous.")
        if is_regressor(estimator) and task.has_classes:
            raise UnsuitableError("It is a regressor, and the target has classes.")


def _ignores_censoring(part: Any) -> str | None:
    """Its name, if it is made for classes or numbers. Some would take each time for a class."""
    if hasattr(part, "__sklearn_tags__") and (is_classifier(part) or is_regressor(part)):
        return type(part).__name__
    function = getattr(part, "score_func", getattr(part, "function", None))
    function = getattr(function, "func", function)
    is_sklearn = str(getattr(function, "__module__", "")).startswith("sklearn.")
    return getattr(function, "__name__", "Its function") if is_sklearn else None
