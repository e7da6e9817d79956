"""The jobs of a study, arranged along each parameter that it sweeps."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isfinite
from numbers import Real
from statistics import fmean
from typing import Any

from benchbed.analysis.conditions import Conditions
from benchbed.analysis.jobs import JobResult
from benchbed.results.study import Variant

#: A line's jobs, by the value of the parameter.
Line = dict[Any, JobResult]


@dataclass(frozen=True)
class PooledCurves:
    #: By line, the best first, and then by the value of the parameter.
    means: Mapping[str, Mapping[Any, float]]
    #: The panels that the means cover.
    panels: Sequence[str]
    #: The lines that half of the panels or more lack.
    left_out: Sequence[str]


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

    @property
    def lines(self) -> list[str]:
        return list(dict.fromkeys(name for lines in self.panels.values() for name in lines))

    @property
    def incomplete(self) -> set[str]:
        """The lines with a split that has no result."""
        lines = (each for panel in self.panels.values() for each in panel.items())
        return {name for name, line in lines if not all(r.complete for r in line.values())}

    def pooled(self, metric: str | None, lower_is_better: bool) -> PooledCurves:
        """Each line's mean over the panels that have every point. None is each job's own score."""
        tables = {}
        for title, lines in self.panels.items():
            points = {
                (name, value): result.means[measured]
                for name, line in lines.items()
                for value, result in line.items()
                if (measured := metric or result.score_metric) in result.means
            }
            if points:
                tables[title] = points
        counts = Counter(point for points in tables.values() for point in points)
        common = [point for point, n in counts.items() if 2 * n > len(tables)]
        shared = [title for title, points in tables.items() if points.keys() >= set(common)]
        means: dict[str, dict[Any, float]] = {}
        for name, value in common if shared else ():
            means.setdefault(name, {})[value] = fmean(tables[each][name, value] for each in shared)
        order = sorted(means, key=lambda n: fmean(means[n].values()), reverse=not lower_is_better)
        left_out = list(dict.fromkeys(name for name, _ in counts if name not in means))
        return PooledCurves({name: means[name] for name in order}, shared, left_out)


def find_curves(results: Sequence[JobResult], conditions: Conditions | None) -> list[Curves]:
    """Each parameter along which something moves while all else stays fixed.

    A method has one line however many sizes and downstream models it ran with.
    """
    #: By parameter: each job, with its value.
    settings: dict[tuple[str, str], list[tuple[JobResult, Any]]] = {}
    for level in conditions.levels if conditions else ():
        if level.value is not None:
            own = settings.setdefault(("method", level.key), [])
            own += [(result, level.value) for result in level.ranking.results]
    for result in conditions.overall.results if conditions else results:
        for side in ("dataset", "method"):
            for key, value in _swept(getattr(result.job, side)).items():
                settings.setdefault((side, key), []).append((result, value))
    found = (_along(side, key, jobs) for (side, key), jobs in settings.items())
    return [curves for curves in found if curves.panels]


def _along(side: str, key: str, settings: Sequence[tuple[JobResult, Any]]) -> Curves:
    if not all(_is_number(value) for _, value in settings):
        settings = [(result, str(value)) for result, value in settings]
    panels: dict[str, dict[str, Line]] = {}
    for result, value in settings:
        dataset = result.job.dataset.without(key if side == "dataset" else None).label
        method = result.job.method.without(key if side == "method" else None).label
        panels.setdefault(dataset, {}).setdefault(method, {})[value] = result
    panels = {name: lines for name, lines in panels.items() if max(map(len, lines.values())) > 1}
    values = [value for lines in panels.values() for line in lines.values() for value in line]
    values = list(dict.fromkeys(values))
    return Curves(side, key, sorted(values) if all(map(_is_number, values)) else values, panels)


def _swept(variant: Variant) -> dict[str, Any]:
    """A key that is swept for a method reaches its source too, and is still one parameter."""
    return {key.removeprefix("source."): value for key, value in variant.swept.items()}


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and isfinite(value)
