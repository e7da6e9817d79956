"""Applying metrics to a record."""

import inspect
import math
import warnings
from collections.abc import Callable, Iterable

from benchbed.loading.targets import describe
from benchbed.metrics.inputs import Inputs
from benchbed.metrics.metric import Metric
from benchbed.metrics.standard import STANDARD
from benchbed.record import Record


def measure(record: Record, further: Iterable[Metric] = ()) -> tuple[dict[str, float], list[str]]:
    """The metrics that apply, and why any of the `further` ones has no value.

    A formula that fails costs its own value, and not the fit.
    """
    inputs, values, faults = Inputs(record), {}, []
    for metric in (*STANDARD.values(), *further):
        if metric.formula is None or metric.task not in (None, record.task.kind, record.task):
            continue
        if record.weights and metric.kind == "prediction" and not _takes_weights(metric.formula):
            faults.append(
                f"The metric {metric.name} has no value. The rows have weights: give it the "
                "argument sample_weight."
            )
            continue
        try:
            with warnings.catch_warnings(action="ignore"):
                value = inputs.apply(metric.formula)
            if value is not None and math.isfinite(value):
                values[metric.name] = float(value)
        except Exception as error:
            if metric.name in STANDARD:
                raise
            faults.append(f"The metric {metric.name} has no value. {describe(error)}")
    return values, faults


def _takes_weights(formula: Callable[..., float | None]) -> bool:
    return "sample_weight" in inspect.signature(formula).parameters
