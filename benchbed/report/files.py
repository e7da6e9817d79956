"""results.csv, features.csv, findings.csv, effects.csv and summary.json."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any

from benchbed.analysis.analyse import Analysis
from benchbed.analysis.answer import FINDING_COLUMNS, Answer
from benchbed.analysis.effects import EFFECT_COLUMNS
from benchbed.analysis.jobs import JobResult
from benchbed.analysis.ranking import Ranking
from benchbed.analysis.statistics.comparison import Comparison
from benchbed.metrics import Metric
from benchbed.report.answer.findings import model_file
from benchbed.report.answer.model import saved_summary
from benchbed.report.answer.sentences import sentence
from benchbed.report.answer.vocabulary import Vocabulary
from benchbed.report.sections.conclusion import headline
from benchbed.results.explanation import Effect
from benchbed.results.table import finite, result_columns, result_row, strict_json

FORMAT = 1
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@]")


def write_tables(analysis: Analysis, folder: Path) -> None:
    """Write the files that scripts read."""
    study = analysis.study
    results = sorted(analysis.results, key=lambda result: (result.dataset, result.method))
    folder.mkdir(parents=True, exist_ok=True)
    _write_csv(
        folder / "results.csv",
        [as_plain_text(name) for name in result_columns(study.metrics)],
        (row for result in results for row in _result_rows(result, study.metrics)),
    )
    _write_csv(
        folder / "features.csv",
        ("method", "dataset", "feature", "frequency", "score"),
        (row for r in results if not r.job.config.get("stored") for row in _feature_rows(r)),
    )
    summary = {
        "title": study.title,
        "commands": study.commands,
        "config": study.config,
        "versions": study.versions,
        "means": [_means(result, study.metrics) for result in results],
        "scores": [_score(result, analysis.alpha) for result in results],
    }
    if analysis.references:
        summary["references"] = [_means(r, study.metrics) for r in analysis.references.values()]
    if study.published:
        summary["published"] = [asdict(m.published) | {"ours": m.mean} for m in analysis.published]
    summary |= _tests(analysis.ranking)
    summary |= {"decision": asdict(analysis.decision), "conclusion": headline(analysis)}
    if analysis.ranking.subsets:
        summary["subsets"] = [_tests(subset) for subset in analysis.ranking.subsets]
    if analysis.conditions or analysis.at_fdr:
        summary["pooled_scores"] = _scores(analysis.ranking)
    if analysis.conditions:
        summary["conditions"] = [
            {"key": each.key, "value": each.value, "scores": _scores(each.ranking)}
            | _tests(each.ranking)
            for each in analysis.conditions.levels
        ]
    for key in ("standings", "power_curves", "score_by_time", "tuning", "places"):
        if found := getattr(analysis, key):
            summary[key] = [asdict(each) for each in found]
    if analysis.uninformative:
        summary["not_counted"] = analysis.uninformative
    if analysis.answers:
        rows = [row for answer in analysis.answers for row in _answer_rows(answer)]
        summary |= {"answer": rows, "verdicts": [_verdict(a, analysis) for a in analysis.answers]}
        summary["effects"] = effects = [
            row | {"dataset": answer.reference.dataset}
            for answer in analysis.answers
            for row in answer.effect_rows()
        ]
        named = ["dataset"] if len(analysis.answers) > 1 else []
        _write_rows(folder / "findings.csv", [*FINDING_COLUMNS, *named], rows)
        _write_rows(folder / "effects.csv", [*EFFECT_COLUMNS, *named], effects)
    if analysis.calibration:
        summary["calibration"] = [asdict(point) for point in analysis.calibration]
    write_summary(summary, folder)


def _tests(ranking: Ranking) -> dict[str, Any]:
    tests = comparison_summary(ranking.comparison) if ranking.comparison else {}
    return tests | {"decision": asdict(ranking.decision)}


def _scores(ranking: Ranking) -> list[dict[str, Any]]:
    return [_score(result, ranking.alpha) for result in ranking.results]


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


def write_summary(summary: Mapping[str, Any], folder: Path) -> None:
    text = strict_json({"format": FORMAT, **summary}, indent=2)
    (folder / "summary.json").write_bytes(f"{text}\n".encode())


def _means(result: JobResult, metrics: Iterable[str]) -> dict[str, Any]:
    return {
        "method": result.method,
        "dataset": result.dataset,
        "n_ok": result.statuses["ok"],
        "n_failed": result.statuses["failed"],
        "n_skipped": result.statuses["skipped"],
        "n_timeout": result.statuses["timeout"],
        **{f"n_{status}": n for status, n in result.gaps.items()},
        **{metric: result.means.get(metric) for metric in (*metrics, "stability")},
    }


def _score(result: JobResult, alpha: float) -> dict[str, Any]:
    return {
        "method": result.method,
        "dataset": result.dataset,
        "metric": result.score_metric,
        "mean": result.score,
        "sd": result.sd(result.score_metric),
        "interval": result.interval(result.score_metric, alpha),
        "complete": result.complete,
    }


def _answer_rows(answer: Answer) -> Iterator[dict[str, Any]]:
    words = Vocabulary.of(answer)
    sentences = [sentence(words, finding.features[0]) or None for finding in answer.findings]
    for row in answer.rows():
        yield row | {"dataset": answer.reference.dataset, "sentence": sentences[row["finding"] - 1]}


def _spreadsheet_value(value: Any) -> object:
    if isinstance(value, float):
        return finite(value)
    return as_plain_text(value) if isinstance(value, str) else value


def _verdict(answer: Answer, analysis: Analysis) -> dict[str, Any]:
    explanation = answer.explanation
    details = {
        name: getattr(explanation, name, None)
        for name in (
            "outputs",
            "interactions",
            "others",
            "related_alone",
            "settled",
            "detectable_correlation",
            "notes",
        )
    }
    return {
        "method": answer.result and answer.result.method,
        "dataset": answer.reference.dataset,
        "verdict": answer.verdict,
        "metric": answer.metric or None,
        "predicts": answer.predicts,
        "all_columns": answer.all_columns,
        "reference_models": answer.reference_models,
        "columns": [finding.features[0] for finding in answer.findings],
        **details,
        "decisions": [
            asdict(each) | {"sentence": each.sentence} for each in answer.reference.info.decisions
        ],
        "hazard_ratios": _hazard_ratios(explanation.effects if explanation else ()),
        "subgroups": [
            {key: getattr(each, name) for key, name in EFFECT_COLUMNS.items()}
            | {"modifier": each.modifier, "given": each.given}
            for each in (explanation.subgroups if explanation else ())
        ],
        "by_class": {
            label: dict(zip(("recall", "precision", "auc"), scores, strict=True))
            for label, scores in (explanation.by_class if explanation else {}).items()
        },
        "risk_groups": [asdict(group) for group in explanation.risk_groups] if explanation else [],
        "adjusted_alone": {
            name: fmean(scores.values())
            for name, scores in answer.adjusted_alone.items()
            if analysis.metric(name).kind == "prediction"
        },
        "gain": answer.gain and [answer.gain.mean, *answer.gain.interval(analysis.alpha)],
        "audit": asdict(explanation.audit) if explanation and explanation.audit else None,
        "model": model_file(answer, analysis) or None,
        "saved_model": saved_summary(answer),
    }


def _hazard_ratios(effects: Iterable[Effect]) -> dict[str, list[dict[str, Any]]]:
    """Of the leads. A line's is for a `step`, and any other compares a `point` with a `base`."""
    ratios: dict[str, list[dict[str, Any]]] = {}
    for each in effects:
        if (each.measure, each.role, each.instead_of) == ("hazard_ratio", "finding", ""):
            ends: dict[str, Any] = {"point": each.end, "base": each.start, "step": None}
            if each.shape == "line":
                ends = {"point": None, "base": None, "step": ends["point"] - ends["base"]}
            sizes = {"ratio": each.estimate, "low": each.low, "high": each.high}
            ratios.setdefault(each.feature, []).append(sizes | ends)
    return ratios


def _result_rows(result: JobResult, metrics: Mapping[str, Metric]) -> Iterator[Sequence[object]]:
    for cell in sorted(result.job.cells, key=lambda cell: cell.split):
        yield [_spreadsheet_value(value) for value in result_row(result.job, cell, metrics)]


def _feature_rows(result: JobResult) -> Iterator[Sequence[object]]:
    names = as_plain_text(result.method), as_plain_text(result.dataset)
    columns = result.info.features, result.frequencies.tolist(), result.feature_scores.tolist()
    for feature, frequency, score in zip(*columns, strict=True):
        yield (*names, as_plain_text(feature), finite(frequency), finite(score))


def as_plain_text(text: str) -> str:
    """A leading apostrophe stops a spreadsheet from running the text as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def _write_rows(path: Path, header: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    _write_csv(path, header, ([_spreadsheet_value(row[name]) for name in header] for row in rows))


def _write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(rows)
