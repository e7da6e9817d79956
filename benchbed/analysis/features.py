"""Which features a job selected: alone, as sets, and acting together."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from benchbed.analysis.jobs import JobResult
from benchbed.results.study import DatasetInfo

#: A feature is steady when more than this share of the splits selected it.
STEADY = 0.75


@dataclass(frozen=True)
class FeatureSet:
    """Features of which at least one matters, as a method reported them."""

    #: The most frequent lead first.
    names: Sequence[str]
    #: The splits that reported exactly this set, and their mean probability for it.
    splits: int
    probability: float | None


def role(info: DatasetInfo, feature: str) -> str:
    """Empty where the truth is unknown."""
    if info.roles is None:
        return ""
    if feature in info.roles.true:
        return "true"
    return "copy" if feature in info.roles.copies else "noise"


def steady_features(result: JobResult) -> list[str]:
    return [result.info.features[at] for at in result.chosen if result.frequencies[at] > STEADY]


def leading_features(results: Sequence[JobResult], limit: int) -> tuple[list[int], int]:
    """The features that these jobs chose most, and how many more they ever chose.

    True features are among them even if never chosen: a miss is worth seeing.
    """
    info = results[0].info
    shares = np.mean([result.frequencies for result in results], axis=0)
    true = np.isin(info.features, list(info.roles.true) if info.roles else [])
    order = np.lexsort((-results[0].feature_scores, ~true, -shares))
    order = order[(shares[order] > 0) | true[order]]
    kept = true[order] if true.sum() <= limit // 2 else np.zeros(len(order), dtype=bool)
    kept[np.flatnonzero(~kept)[: limit - kept.sum()]] = True
    return order[kept].tolist(), int((~kept & (shares[order] > 0)).sum())


def feature_sets(result: JobResult) -> list[FeatureSet]:
    """Most often reported first."""
    reports: dict[frozenset[str], list[Sequence[str]]] = {}
    chances: dict[frozenset[str], list[float]] = {}
    for cell in result.cells:
        for at, names in enumerate(cell.sets):
            reports.setdefault(frozenset(names), []).append(names)
            chances.setdefault(frozenset(names), []).extend(cell.set_probabilities[at : at + 1])
    found = []
    for key, each in reports.items():
        leads = [names[0] for names in each]
        names = sorted(each[0], key=leads.count, reverse=True)
        found.append(FeatureSet(names, len(each), fmean(chances[key]) if chances[key] else None))
    return sorted(found, key=lambda each: (-each.splits, -(each.probability or 0)))


def interactions(result: JobResult) -> list[tuple[tuple[str, ...], int]]:
    """Features found to act together, with the number of splits that found them."""
    votes = Counter(
        group
        for cell in result.cells
        for group in sorted({tuple(sorted(names)) for names in cell.interactions})
    )
    # One seen once in many splits is as likely a fluke as a finding.
    return [(group, seen) for group, seen in votes.most_common() if 4 * seen >= len(result.cells)]
