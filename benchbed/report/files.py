"""results.csv, features.csv and summary.json."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np

from benchbed.analysis.statistics.comparison import Comparison
from benchbed.analysis.study import Analysis, JobSummary, analyse
from benchbed.report.sections.published import beside_ours
from benchbed.results.atomic import write_atomically
from benchbed.results.study import METRICS, Study

FORMAT = 1
_COUNTS = frozenset({"n_features", "n_selected", "top_k", "n_train", "n_test"})
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@]")


def write_tables(study: Study, out: Path) -> None:
    """Write the three files that scripts read."""
    found = analyse(study)
    study = found.study
    outcomes = sorted(found.outcomes, key=lambda outcome: (outcome.dataset, outcome.method))
    _write_csv(
        out / "results.csv",
        ("method", "dataset", "split", "status", "reused", *METRICS, "reason"),
        (row for outcome in outcomes for row in _result_rows(outcome)),
    )
    _write_csv(
        out / "features.csv",
        ("method", "dataset", "feature", "frequency", "score"),
        (row for outcome in outcomes for row in _feature_rows(outcome)),
    )
    summary = {
        "title": study.title,
        "commands": study.commands,
        "config": study.config,
        "versions": study.versions,
        "means": [_means(outcome) for outcome in outcomes],
        "scores": [_score(found, outcome) for outcome in outcomes],
    }
    if found.references:
        summary["references"] = [_means(outcome) for outcome in found.references.values()]
    if study.published:
        summary["published"] = [
            asdict(match.published) | {"ours": match.mean} for match in beside_ours(found)
        ]
    if found.comparison is not None:
        summary |= comparison_summary(found.comparison)
    write_summary(summary, out)


def comparison_summary(comparison: Comparison) -> dict[str, Any]:
    test = comparison.friedman
    return {
        "friedman": {
            **(asdict(test) if test else {"statistic": None, "p_value": None}),
            "mean_ranks": comparison.mean_ranks,
            "critical_difference": comparison.critical_difference,
            "datasets": list(comparison.scores.index),
            "dropped_datasets": comparison.dropped_datasets,
            "dropped_methods": comparison.dropped_methods,
        },
        "pairs": [asdict(pair) for pair in comparison.pairs],
    }


def write_summary(summary: Mapping[str, Any], out: Path) -> None:
    text = json.dumps(_plain({"format": FORMAT, **summary}), indent=2, allow_nan=False, default=str)
    write_atomically(out / "summary.json", f"{text}\n".encode())


def _plain(value: Any) -> Any:
    """Strict JSON has no NaN or infinity, and knows nothing of NumPy."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not isfinite(value) else value


def _means(outcome: JobSummary) -> dict[str, Any]:
    return {
        "method": outcome.method,
        "dataset": outcome.dataset,
        "n_ok": outcome.statuses["ok"],
        "n_failed": outcome.statuses["failed"],
        "n_skipped": outcome.statuses["skipped"],
        **{metric: outcome.means.get(metric) for metric in (*METRICS, "stability")},
    }


def _score(found: Analysis, outcome: JobSummary) -> dict[str, Any]:
    metric = found.score_metric[outcome.dataset]
    return {
        "method": outcome.method,
        "dataset": outcome.dataset,
        "metric": metric,
        "mean": outcome.means.get(metric),
        "sd": outcome.sd(metric),
        "interval": outcome.interval(metric, found.alpha),
    }


def _result_rows(outcome: JobSummary) -> Iterator[Sequence[object]]:
    names = _text(outcome.method), _text(outcome.dataset)
    for cell in sorted(outcome.job.cells, key=lambda cell: cell.split):
        numbers = (_number(cell.metrics.get(metric), metric in _COUNTS) for metric in METRICS)
        yield (*names, cell.split, cell.status, bool(cell.reused), *numbers, _text(cell.reason))


def _feature_rows(outcome: JobSummary) -> Iterator[Sequence[object]]:
    names = _text(outcome.method), _text(outcome.dataset)
    columns = outcome.info.features, outcome.frequencies.tolist(), outcome.scores.tolist()
    for feature, frequency, score in zip(*columns, strict=True):
        yield (*names, _text(feature), _number(frequency), _number(score))


def _number(value: float | None, whole: bool = False) -> float | None:
    if value is None or not isfinite(value):
        return None
    return round(value) if whole else float(value)


def _text(text: str) -> str:
    """A leading apostrophe stops a spreadsheet from running the text as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def _write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(header)
    writer.writerows(rows)
    write_atomically(path, buffer.getvalue().encode(errors="replace"))
