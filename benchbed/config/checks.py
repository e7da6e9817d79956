"""Finding a bad value in a job before any work is done."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from benchbed.errors import UserError, unknown
from benchbed.estimators.building import make_estimator, parameters_of
from benchbed.estimators.search_space import read_space
from benchbed.execution.spec import JobSpec, MethodSpec, PluginSpec
from benchbed.loading.targets import build, check_helpers, describe


def check_jobs(jobs: Sequence[JobSpec]) -> None:
    methods = [part for job in jobs for part in (job.method, job.source) if part is not None]
    _each_once("Protocol", [job.protocol for job in jobs], lambda part: build(part.call))
    _each_once("Downstream model", [job.downstream for job in jobs], _check_predictor)
    _each_once("Method", methods, _check_method)


def scored_by_own_predictions(jobs: Sequence[JobSpec]) -> list[str]:
    """The names of the methods that will not use the downstream model."""
    methods = {
        _identity(job.method): job.method
        for job in jobs
        if job.score_with == "own"
        if not (job.method.top_k or job.method.size_from or job.dataset.explain)
    }
    predicting = (m.name for m in methods.values() if hasattr(make_estimator(m.call), "predict"))
    return list(dict.fromkeys(predicting))


def _each_once(kind: str, parts: Sequence[PluginSpec], check: Callable[..., None]) -> None:
    for part in {_identity(part): part for part in parts}.values():
        try:
            check(part)
            check_helpers(part.call)
        except Exception as error:
            raise UserError(f"{kind} {part.name}: {describe(error)}") from error


def _identity(part: PluginSpec) -> str:
    return repr([part.name, part.call, getattr(part, "search", None)])


def _check_predictor(downstream: PluginSpec) -> None:
    _check_estimator(estimator := make_estimator(downstream.call))
    if not hasattr(estimator, "predict"):
        raise UserError("It has no predict. Name one of `benchbed list downstream`.")


def _check_method(method: MethodSpec) -> None:
    """Each choice and each end of a range must be a valid value."""
    _check_estimator(make_estimator(method.call))
    for name, values in read_space(method.search or {}).items():
        if name not in (known := parameters_of(method.call)):
            raise unknown("parameter in method.search", name, known)
        for value in values.examples:
            _check_estimator(make_estimator(method.call, {name: value}))


def _check_estimator(estimator: Any) -> None:
    if not (hasattr(estimator, "fit") and hasattr(estimator, "get_params")):
        raise UserError(
            "It is not a scikit-learn estimator. Give it fit(X, y) and derive it from "
            "sklearn.base.BaseEstimator, or write a function whose first arguments are X and y."
        )
    for part in (estimator, *estimator.get_params(deep=True).values()):
        if hasattr(part, "check_installed"):
            part.check_installed()
        _check_parameters(part)


def _check_parameters(estimator: Any) -> None:
    """The harness's one use of scikit-learn's private API: the public one checks only in `fit`."""
    if isinstance(estimator, type) or not hasattr(estimator, "_parameter_constraints"):
        return
    try:
        estimator._validate_params()
    except ValueError as error:
        named = re.match(r"The '(\w+)' parameter", str(error))
        if named and isinstance(value := getattr(estimator, named[1]), str):
            constraints = estimator._parameter_constraints[named[1]]
            if words := sorted(word for c in constraints for word in getattr(c, "options", ())):
                raise unknown(named[1], value, words) from error
        raise UserError(str(error)) from error
