"""Sweeps of `top_k` and of the downstream model: conditions that methods share, not methods."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import Any

import numpy as np

from benchbed.analysis.jobs import JobResult, cells_by_split
from benchbed.analysis.ranking import Ranking
from benchbed.results.labels import CONDITIONS, SIZE, split_conditions
from benchbed.results.study import Cell, Job, Study, Variant

#: One method's jobs on one data set, by the value of each condition. None where it has no value.
Grid = dict[tuple[Any, ...], JobResult]


@dataclass(frozen=True)
class Level:
    """The methods at one value of a condition, pooled over the other."""

    key: str
    #: None for each method's own size.
    value: int | str | None
    ranking: Ranking


@dataclass(frozen=True)
class Conditions:
    #: The values that the pooled score covers, by condition.
    pooled_over: Mapping[str, Sequence[Any]]
    #: By the area under the curve over `top_k`, and the mean over downstream models.
    overall: Ranking
    levels: Sequence[Level]
    #: By condition, the methods that it was not swept for. Their one score stands at each value.
    constant: Mapping[str, Sequence[str]]


def compare_over_conditions(study: Study, results: Sequence[JobResult]) -> Conditions | None:
    """None unless a condition is swept and there are several methods."""
    grids: dict[str, dict[str, Grid]] = {}
    swept: dict[str, dict[Any, None]] = {key: {} for key in CONDITIONS}
    varied: dict[str, set[str]] = {}
    for result in results:
        method, values = split_conditions(result.job.method)
        grid = grids.setdefault(result.dataset, {}).setdefault(method.label, {})
        grid[tuple(map(values.get, CONDITIONS))] = result
        varied.setdefault(method.label, set()).update(values)
        for key, value in values.items():
            swept[key][value] = None
    if len(varied) < 2 or not any(swept.values()):
        return None

    def ranking(fixed: Mapping[str, Any]) -> Ranking:
        pooled = (each for methods in grids.values() for each in _pool(study, methods, fixed))
        return Ranking(study, list(pooled))

    levels = []
    for at, key in enumerate(CONDITIONS):
        found: list[Any] = sorted(swept[key]) if key == SIZE else list(swept[key])
        own = (c[at] is None for g in grids.values() for m in g if key in varied[m] for c in g[m])
        levels += [Level(key, value, ranking({key: value})) for value in found + [None] * any(own)]
    shared = [_shared_values(methods) for methods in grids.values()]
    pooled_over = {
        key: [e.value for e in levels if e.key == key and any(e.value in s[key] for s in shared)]
        for key in CONDITIONS
        if swept[key]
    }
    constant = {key: [name for name in varied if key not in varied[name]] for key in pooled_over}
    return Conditions(pooled_over, ranking({}), levels, constant)


def area_weights(sizes: Sequence[int]) -> np.ndarray:
    """The trapezoid rule over ascending sizes, divided by their range: a curve's mean height."""
    if len(sizes) < 2:
        return np.ones(len(sizes))
    edges = np.array([sizes[0], *sizes, sizes[-1]], dtype=float)
    return (edges[2:] - edges[:-2]) / (2 * (sizes[-1] - sizes[0]))


def _shared_values(methods: Mapping[str, Grid]) -> dict[str, list[Any]]:
    """Of each condition, the values that all the methods that sweep it have on a data set."""
    shared = {}
    for at, key in enumerate(CONDITIONS):
        own = [found for grid in methods.values() if (found := {c[at] for c in grid} - {None})]
        shared[key] = sorted(set.intersection(*own)) if own else []
    return shared


def _pool(
    study: Study, methods: Mapping[str, Grid], fixed: Mapping[str, Any]
) -> Iterator[JobResult]:
    """One result for each method that has every job that the pooled score needs."""
    weights: dict[str, dict[Any, float]] = {}
    for key, values in _shared_values(methods).items():
        shares = area_weights(values).tolist() if key == SIZE else [1 / len(values) for _ in values]
        weights[key] = {fixed[key]: 1.0} if key in fixed else dict(zip(values, shares, strict=True))
    for grid in methods.values():
        own = [
            weights[key] if any(values[at] is not None for values in grid) else {None: 1.0}
            for at, key in enumerate(CONDITIONS)
        ]
        needed = {
            values: prod(each[value] for each, value in zip(own, values, strict=True))
            for values in product(*own)
        }
        if needed and needed.keys() <= grid.keys():
            yield _weighted(study, {grid[values]: weight for values, weight in needed.items()})


def _weighted(study: Study, parts: Mapping[JobResult, float]) -> JobResult:
    """The weighted mean of the jobs, split by split, so that tests over splits still apply."""
    first = next(iter(parts))
    method: Variant = split_conditions(first.job.method)[0]
    cells = [_weighted_cell(each, list(parts.values())) for each in cells_by_split(parts)]
    pooled = JobResult(Job(method, first.job.dataset, cells), study, first.score_metric)
    pooled.means.pop("stability", None)
    if all("stability" in result.means for result in parts):
        pooled.means["stability"] = sum(w * r.means["stability"] for r, w in parts.items())
    return pooled


def _weighted_cell(cells: Sequence[Cell], weights: Sequence[float]) -> Cell:
    if gap := next((cell for cell in cells if cell.status != "ok"), None):
        return gap
    pairs = list(zip(cells, weights, strict=True))
    metrics = {
        name: value + sum(weight * (cell.metrics[name] - value) for cell, weight in pairs)
        for name, value in cells[0].metrics.items()
        if all(name in cell.metrics for cell in cells)
    }
    masks = [cell.selected for cell in cells if cell.selected is not None]
    selected = np.dot(weights, masks) if len(masks) == len(cells) else None
    return replace(cells[0], metrics=metrics, selected=selected, scores=None)
