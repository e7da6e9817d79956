"""The jobs of a study, arranged along each parameter that it sweeps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isfinite
from numbers import Real
from typing import Any

from benchbed.analysis.jobs import JobResult
from benchbed.results.study import Variant

#: A line's jobs, by the value of the parameter.
Line = dict[Any, JobResult]


@dataclass(frozen=True)
class Curves:
    #: "method" or "dataset".
    side: str
    key: str
    #: Ascending numbers, or else text in the order of the command.
    values: Sequence[Any]
    #: By the rest of the data set's label, then by the rest of the method's.
    panels: Mapping[str, Mapping[str, Line]]

    @property
    def numeric(self) -> bool:
        return not isinstance(self.values[0], str)


def find_curves(results: Sequence[JobResult]) -> list[Curves]:
    """Each parameter along which something moves while all else stays fixed."""
    parameters = dict.fromkeys(
        (side, key)
        for result in results
        for side in ("dataset", "method")
        for key in getattr(result.job, side).swept
    )
    found = (_along(results, side, key) for side, key in parameters)
    return [curves for curves in found if curves.panels]


def _along(results: Sequence[JobResult], side: str, key: str) -> Curves:
    settings = {
        result: swept[key]
        for result in results
        if key in (swept := getattr(result.job, side).swept)
    }
    if not all(map(_is_number, settings.values())):
        settings = {result: str(value) for result, value in settings.items()}
    panels: dict[str, dict[str, Line]] = {}
    for result, value in settings.items():
        dataset = label_without(result.job.dataset, key if side == "dataset" else None)
        method = label_without(result.job.method, key if side == "method" else None)
        panels.setdefault(dataset, {}).setdefault(method, {})[value] = result
    panels = {name: lines for name, lines in panels.items() if max(map(len, lines.values())) > 1}
    values = [value for lines in panels.values() for line in lines.values() for value in line]
    values = list(dict.fromkeys(values))
    return Curves(side, key, sorted(values) if all(map(_is_number, values)) else values, panels)


def label_without(variant: Variant, key: str | None) -> str:
    return Variant(variant.name, {k: v for k, v in variant.swept.items() if k != key}).label


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and isfinite(value)
