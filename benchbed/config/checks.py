"""Finding a bad value in a job before any work is done."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from benchbed.devices import resolve_device
from benchbed.errors import UserError, unknown
from benchbed.estimators.building import make_estimator
from benchbed.execution.spec import Config, JobSpec, PluginSpec
from benchbed.loading.targets import build, describe


def check_jobs(jobs: Sequence[JobSpec], run_here: bool) -> list[str]:
    """Returns the names of the methods that will not use the downstream model."""
    if run_here and any(job.device == "cuda" for job in jobs):
        resolve_device("cuda")
    methods = [part for job in jobs for part in (job.method, job.source) if part is not None]
    _each_once("Protocol", [job.protocol for job in jobs], build)
    _each_once("Downstream model", [job.downstream for job in jobs], _check_predictor)
    predicts = _each_once("Method", methods, _check_estimator)
    unaffected = (
        job.method.name
        for job in jobs
        if predicts[repr(job.method.call)] and job.score_with == "own"
        if not (job.method.top_k or job.method.size_from or job.dataset.explain)
    )
    return list(dict.fromkeys(unaffected))


def _each_once(kind: str, parts: Sequence[PluginSpec], check: Callable[..., Any]) -> dict[str, Any]:
    answers = {}
    for call, part in {repr(part.call): part for part in parts}.items():
        try:
            answers[call] = check(part.call)
        except Exception as error:
            raise UserError(f"{kind} {part.name}: {describe(error)}") from error
    return answers


def _check_predictor(call: Config) -> None:
    if not _check_estimator(call):
        raise UserError("It has no predict. Name one of `benchbed list downstream`.")


def _check_estimator(call: Config) -> bool:
    """Returns whether it predicts."""
    estimator = make_estimator(call)
    if not (hasattr(estimator, "fit") and hasattr(estimator, "get_params")):
        raise UserError(
            "It is not a scikit-learn estimator. Give it fit(X, y) and derive it from "
            "sklearn.base.BaseEstimator, or write a function whose first arguments are X and y."
        )
    for part in (estimator, *estimator.get_params(deep=True).values()):
        if hasattr(part, "check_installed"):
            part.check_installed()
        _check_parameters(part)
    return hasattr(estimator, "predict")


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
