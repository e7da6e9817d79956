"""Power against the realised false discovery rate, along a method's levels or else its sizes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from statistics import fmean

from benchbed.analysis.calibration import POWER, REALISED, REQUESTED
from benchbed.analysis.jobs import JobResult, cells_by_split
from benchbed.analysis.ranking import SOURCE_KEYS
from benchbed.results.labels import SIZE, split_conditions
from benchbed.results.study import Cell, Job, Study

#: The metrics that are 0 for an empty selection, and those that no level or size changes.
_SCALED = (POWER, REALISED, "set_recall", "fdr", "recall", "n_selected")
_CONSTANT = ("top_p", "selection_ap", "fit_seconds", "cpu_seconds", "n_features", "n_train")
#: One method's jobs, by its level or size and then by the data set.
_Settings = dict[float | None, dict[str, JobResult]]


@dataclass(frozen=True)
class PowerCurve:
    """Its fields are the keys of `power_curves` in summary.json."""

    method: str
    #: The settings that its data sets share, or "" for all of them.
    group: str
    #: "fdr" or "top_k".
    along: str
    #: Each value with the mean realised rate and the mean power. None is the method's own size.
    points: Sequence[tuple[float | None, float, float]]
    #: Those on which it completed every value.
    problems: int
    complete: bool


def power_curves(results: Sequence[JobResult]) -> list[PowerCurve]:
    """Over all the problems, and then within each group of like ones, if there are several."""
    groups = _groups(results)
    return [
        curve
        for group, own in {**{"": results}, **(groups if len(groups) > 1 else {})}.items()
        for method, along, settings in _methods(own)
        if (curve := _curve(method, group, along, settings))
    ]


def at_realised_rate(study: Study, results: Sequence[JobResult], rate: float) -> list[JobResult]:
    """One result for each method and data set, as if its setting had been chosen to meet `rate`.

    The choice knows the truth, and holds for all the like problems. It may mix two settings, or
    one with selecting nothing, as choosing between them at random would.
    """
    found = []
    for own in _groups(results).values():
        for method, along, settings in _methods(own):
            curve = _curve(method, "", along, settings)
            shares = _best_mixture(curve.points, rate) if curve else {next(iter(settings)): 0.0}
            for dataset in dict.fromkeys(label for jobs in settings.values() for label in jobs):
                if all(dataset in settings[value] for value in shares):
                    parts = {settings[value][dataset]: share for value, share in shares.items()}
                    found.append(_mixed(study, parts))
    order = {label: at for at, label in enumerate(dict.fromkeys(r.dataset for r in results))}
    return sorted(found, key=lambda result: order[result.dataset])


def _groups(results: Iterable[JobResult]) -> dict[str, list[JobResult]]:
    """Problems are alike if they differ only in their table."""
    groups: dict[str, list[JobResult]] = {}
    for result in results:
        dataset = result.job.dataset
        rest = (f"{key}={value}" for key, value in dataset.swept.items() if key not in SOURCE_KEYS)
        groups.setdefault(", ".join(rest) or dataset.name, []).append(result)
    return groups


def _methods(results: Iterable[JobResult]) -> Iterator[tuple[str, str, _Settings]]:
    found: dict[str, dict[str, _Settings]] = {}
    for result in results:
        variant = result.job.method
        size, level = split_conditions(variant)[1].get(SIZE), variant.swept.get(REQUESTED)
        along, value = (REQUESTED, level) if size is None and level is not None else (SIZE, size)
        ways = found.setdefault(variant.without(REQUESTED, SIZE).label, {})
        ways.setdefault(along, {}).setdefault(value, {})[result.dataset] = result
    for method, ways in found.items():
        along = REQUESTED if REQUESTED in ways else SIZE
        yield method, along, ways[along]


def _curve(method: str, group: str, along: str, settings: _Settings) -> PowerCurve | None:
    measured = {
        value: done
        for value, jobs in settings.items()
        if (done := {k: r for k, r in jobs.items() if r.complete and POWER in r.means})
    }
    if not (shared := measured and sorted(set.intersection(*map(set, measured.values())))):
        return None

    def mean(value: float | None, metric: str) -> float:
        return fmean(measured[value][label].means[metric] for label in shared)

    points = [(value, mean(value, REALISED), mean(value, POWER)) for value in measured]
    complete = all(result.complete for jobs in settings.values() for result in jobs.values())
    points.sort(key=lambda point: (point[2], point[1]))
    return PowerCurve(method, group, along, points, len(shared), complete)


def _best_mixture(
    points: Sequence[tuple[float | None, float, float]], rate: float
) -> dict[float | None, float]:
    """The share of each setting that gives the most power at a mean FDR of at most `rate`."""
    options = [{value: min(1.0, rate / fdr) if fdr else 1.0} for value, fdr, _ in points]
    for (low, below, _), (high, above, _) in product(points, points):
        if below < rate < above:
            share = (rate - below) / (above - below)
            options.append({low: 1 - share, high: share})
    powers = {value: power for value, _, power in points}
    return max(options, key=lambda shares: sum(shares[value] * powers[value] for value in shares))


def _mixed(study: Study, parts: Mapping[JobResult, float]) -> JobResult:
    first = next(iter(parts))
    cells = [_mixed_cell(each, list(parts.values())) for each in cells_by_split(parts)]
    method = first.job.method.without(REQUESTED, SIZE)
    return JobResult(Job(method, first.job.dataset, cells), study, first.score_metric)


def _mixed_cell(cells: Sequence[Cell], shares: Sequence[float]) -> Cell:
    if gap := next((cell for cell in cells if cell.status != "ok"), None):
        return gap
    metrics = {name: value for name, value in cells[0].metrics.items() if name in _CONSTANT}
    for name in _SCALED:
        if all(name in cell.metrics for cell in cells):
            metrics[name] = sum(s * c.metrics[name] for c, s in zip(cells, shares, strict=True))
    return replace(cells[0], metrics=metrics, selected=None, scores=None, sets=())
