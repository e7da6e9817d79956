"""Finding a bad value in a job before any work is done."""

import re
from collections.abc import Sequence
from typing import Any

from benchbed.devices import resolve_device
from benchbed.errors import UserError, unknown
from benchbed.estimators.building import make_estimator
from benchbed.execution.spec import JobSpec, PluginSpec
from benchbed.loading.targets import describe


def check_jobs(jobs: Sequence[JobSpec], run_here: bool) -> list[str]:
    """Returns the names of the methods that will not use the downstream model."""
    if run_here and any(job.device == "cuda" for job in jobs):
        resolve_device("cuda")
    predicts: dict[str, bool] = {}
    for job in jobs:
        for kind, part in (
            ("Method", job.method),
            ("Method", job.source),
            ("Downstream model", job.downstream),
        ):
            if part is not None and (call := repr(part.call)) not in predicts:
                predicts[call] = hasattr(_checked(kind, part), "predict")
        if not predicts[repr(job.downstream.call)]:
            raise UserError(f"Downstream model {job.downstream.name} has no predict. Name another.")
    unaffected = (
        job.method.name
        for job in jobs
        if predicts[repr(job.method.call)] and job.score_with == "own"
        if not (job.method.top_k or job.method.size_from or job.dataset.explain)
    )
    return list(dict.fromkeys(unaffected))


def _checked(kind: str, part: PluginSpec) -> Any:
    try:
        estimator = make_estimator(part.call)
        if not (hasattr(estimator, "fit") and hasattr(estimator, "get_params")):
            raise UserError(
                "It is not a scikit-learn estimator. Give it fit(X, y) and derive it from "
                "sklearn.base.BaseEstimator, or write a function whose first arguments are X and y."
            )
        for each in (estimator, *estimator.get_params(deep=True).values()):
            if hasattr(each, "check_installed"):
                each.check_installed()
            _check_parameters(each)
    except Exception as error:
        raise UserError(f"{kind} {part.name}: {describe(error)}") from error
    return estimator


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
