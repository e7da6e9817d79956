"""The results table, a row per cell: results.csv, and what a notebook gets."""

import json
from collections.abc import Mapping
from math import isfinite
from typing import Any

import numpy as np

from benchbed.metrics import Metric
from benchbed.results.study import Cell, Job


def result_columns(metrics: Mapping[str, Metric]) -> list[str]:
    return ["method", "dataset", "split", "status", "reused", *metrics, "tuned", "reason"]


def result_row(job: Job, cell: Cell, metrics: Mapping[str, Metric]) -> list[Any]:
    """None stands for a metric that does not apply."""
    names = job.method.label, job.dataset.label
    numbers = (finite(cell.metrics.get(name), each.is_count) for name, each in metrics.items())
    tuned = strict_json(cell.tuned) if cell.tuned else None
    return [*names, cell.split, cell.status, bool(cell.reused), *numbers, tuned, cell.reason]


def finite(value: float | None, whole: bool = False) -> float | None:
    if value is None or not isfinite(value):
        return None
    return round(value) if whole else float(value)


def strict_json(value: Any, indent: int | None = None) -> str:
    return json.dumps(_strict(value), indent=indent, allow_nan=False, default=str)


def _strict(value: Any) -> Any:
    """Strict JSON has no NaN or infinity, and knows nothing of NumPy."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return None if isinstance(value, float) and not isfinite(value) else value
