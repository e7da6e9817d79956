"""Finding a bad value in a job before any work is done."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from benchbed.errors import UserError, unknown
from benchbed.loading.targets import METHOD_KEYS, build, describe
from benchbed.seeds import digest

DEVICES = ("auto", "cpu", "cuda")


def check_jobs(jobs: Sequence[Mapping[str, Any]], gpu_is_here: bool) -> None:
    """`gpu_is_here` is False when the jobs will run on other machines."""
    for job in jobs:
        if type(job["seed"]) is not int:
            raise UserError(f"seed is a whole number, not {job['seed']!r}.")
        if job["device"] == "gpu":
            raise UserError("The name for a GPU is device=cuda.")
        if job["device"] not in DEVICES:
            raise unknown("device", job["device"], DEVICES)
    if gpu_is_here and any(job["device"] == "cuda" for job in jobs):
        import torch

        if not torch.cuda.is_available():
            raise UserError(
                f"device=cuda, but PyTorch {torch.__version__} finds no GPU. Use device=cpu, "
                "or install a CUDA build of PyTorch on a machine that has one."
            )
    methods = [job[key] for job in jobs for key in ("method", "source", "downstream") if key in job]
    for method in {digest(method): method for method in methods}.values():
        _check_method(method)


def _check_method(config: Mapping[str, Any]) -> None:
    name = config.get("name", "downstream")
    for key in ("top_k", "leaky_top"):
        if key in config and (type(config[key]) is not int or config[key] < 1):
            raise UserError(f"method.{key} is a whole number of at least 1, not {config[key]!r}.")
    if "leaky_top" in config and config.get("features_from") in (None, "truth"):
        raise UserError("method.leaky_top needs method.features_from=NAME.")
    try:
        estimator = build(config, skip=METHOD_KEYS)
        if not (hasattr(estimator, "fit") and hasattr(estimator, "get_params")):
            raise UserError(
                "It is not a scikit-learn estimator. Give it fit(X, y), and derive it from "
                "sklearn.base.BaseEstimator."
            )
        for part in (estimator, *estimator.get_params(deep=True).values()):
            if hasattr(part, "check_installed"):
                part.check_installed()
            if hasattr(part, "_parameter_constraints"):
                _check_parameters(part)
    except Exception as error:
        raise UserError(f"Method {name}: {describe(error)}") from error


def _check_parameters(estimator: Any) -> None:
    try:
        estimator._validate_params()
    except ValueError as error:
        named = re.match(r"The '(\w+)' parameter", str(error))
        if named and isinstance(value := getattr(estimator, named[1]), str):
            constraints = estimator._parameter_constraints[named[1]]
            if words := sorted(word for c in constraints for word in getattr(c, "options", ())):
                raise unknown(named[1], value, words) from error
        raise UserError(str(error)) from error
