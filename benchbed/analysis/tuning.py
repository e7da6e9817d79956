"""How methods' parameters were chosen: inside the training rows, or by a sweep on test rows."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from benchbed.analysis.jobs import JobResult
from benchbed.analysis.ranking import Ranking
from benchbed.results.labels import split_conditions

#: Keys in a method's label that say how it was run or scored, and are not its parameters.
_NOT_PARAMETERS = ("downstream", "score_with", "device", "code", "tuning", "search")


@dataclass(frozen=True)
class Choice:
    """One method on one data set. Its fields are the keys of `tuning` in summary.json."""

    method: str
    dataset: str
    #: By parameter, the value on each split that chose one.
    values: Mapping[str, Sequence[Any]]
    #: Means over splits. The first two are None where the method tunes itself, outside a budget.
    trials: float | None
    search_seconds: float | None
    fit_seconds: float | None


def tuning_choices(results: Iterable[JobResult]) -> list[Choice]:
    """Once for all the sizes and downstream models that share a fit. Under a budget, none do."""
    choices: dict[tuple[str, str], Choice] = {}
    for result in results:
        values: dict[str, list[Any]] = {}
        for cell in result.cells:
            for name, value in cell.tuned.items():
                values.setdefault(name, []).append(value)
        searches = [cell.extras["trials"] for cell in result.cells if "trials" in cell.extras]
        if values or searches:
            method = result.job.method if searches else split_conditions(result.job.method)[0]
            key = method.label, result.dataset
            trials = fmean(map(len, searches)) if searches else None
            seconds = fmean(sum(row[1] for row in each) for each in searches) if searches else None
            choice = Choice(*key, values, trials, seconds, result.means.get("fit_seconds"))
            choices.setdefault(key, choice)
    return list(choices.values())


def commonest(values: Sequence[Any]) -> tuple[Any, int]:
    """The value chosen most often, and how often. Values may be lists."""
    texts = [json.dumps(value, default=str) for value in values]
    ((text, times),) = Counter(texts).most_common(1)
    return values[texts.index(text)], times


def swept_on_test_rows(ranking: Ranking) -> dict[str, list[str]]:
    """By method, its parameters whose values compete with each other on a score of test rows."""
    seen: dict[tuple[str, str], list[Mapping[str, Any]]] = {}
    new = {method for method in ranking.by_method if not ranking.is_stored(method)}
    for result in (each for each in ranking.scored if each.method in new):
        if ranking.metric(result.score_metric).kind == "prediction":
            method = result.job.method
            seen.setdefault((method.name, result.dataset), []).append(method.swept)
    found: dict[str, list[str]] = {}
    for (name, _), variants in seen.items():
        for key in dict.fromkeys(key for swept in variants for key in swept):
            own = key.partition(".")[0] not in _NOT_PARAMETERS and key not in found.get(name, ())
            if own and len({repr(swept.get(key)) for swept in variants}) > 1:
                found.setdefault(name, []).append(key)
    return found
