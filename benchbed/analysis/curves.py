"""The jobs of a study, arranged along each parameter that it sweeps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isfinite
from numbers import Real
from typing import Any

from benchbed.analysis.study import JobSummary
from benchbed.results.study import Variant

#: A line's jobs, by the value of the parameter.
Line = dict[Any, JobSummary]


@dataclass(frozen=True)
class Sweep:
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


def sweeps(outcomes: Sequence[JobSummary]) -> list[Sweep]:
    """Each parameter along which something moves while all else stays fixed."""
    parameters = dict.fromkeys(
        (side, key)
        for outcome in outcomes
        for side in ("dataset", "method")
        for key in getattr(outcome.job, side).swept
    )
    found = (_sweep(outcomes, side, key) for side, key in parameters)
    return [sweep for sweep in found if sweep.panels]


def _sweep(outcomes: Sequence[JobSummary], side: str, key: str) -> Sweep:
    settings = {
        outcome: swept[key]
        for outcome in outcomes
        if key in (swept := getattr(outcome.job, side).swept)
    }
    if not all(map(_is_number, settings.values())):
        settings = {outcome: str(value) for outcome, value in settings.items()}
    panels: dict[str, dict[str, Line]] = {}
    for outcome, value in settings.items():
        dataset = _without(outcome.job.dataset, key if side == "dataset" else None)
        method = _without(outcome.job.method, key if side == "method" else None)
        panels.setdefault(dataset, {}).setdefault(method, {})[value] = outcome
    panels = {name: lines for name, lines in panels.items() if max(map(len, lines.values())) > 1}
    values = [value for lines in panels.values() for line in lines.values() for value in line]
    values = list(dict.fromkeys(values))
    return Sweep(side, key, sorted(values) if all(map(_is_number, values)) else values, panels)


def _without(variant: Variant, key: str | None) -> str:
    return Variant(variant.name, {k: v for k, v in variant.swept.items() if k != key}).label


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and isfinite(value)
