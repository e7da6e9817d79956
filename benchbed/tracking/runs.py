"""The runs that stand for a result folder, as plain data. docs/mlflow.md describes them."""

import colorsys
import csv
import io
import json
import logging
import math
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from benchbed.model.saving import may_hold_rows
from benchbed.results.archive import model_files
from benchbed.results.folder import result_files
from benchbed.results.labels import flatten
from benchbed.results.study import DatasetInfo, Job, Study, status_words
from benchbed.seeds import digest
from benchbed.tracking.model import model_artifacts

RUN_FORMAT = "1"
_MAX_TEXT = 5000
_GAP_COLOUR = "#c4c9d0"


@dataclass(frozen=True)
class Run:
    name: str
    kind: str
    parameters: Mapping[str, str]
    #: Each key's value at each step.
    metrics: Mapping[str, Mapping[int, float]]
    #: By the label of the data set.
    datasets: Mapping[str, DatasetInfo]
    #: The time that its cells took to fit.
    seconds: float
    status: str = "FINISHED"
    tags: Mapping[str, str] = field(default_factory=dict)
    #: By their path among the run's artifacts.
    files: Mapping[str, bytes] = field(default_factory=dict)


def study_key(study: Study) -> str:
    """The same for two commands that ask for the same cells, wherever their results go."""
    data = sorted(info.digest for info in study.datasets.values())
    jobs = [
        digest(_name(job), _parameters(job), job.code, [cell.record for cell in job.cells])
        for job in study.jobs
    ]
    return digest(data, sorted(jobs))[:32]


def folder_runs(study: Study, folder: Path, log_rows: bool = False) -> list[Run]:
    """A run per job. The conclusion goes to one more, or to a lone job's own."""
    withheld = set() if log_rows else _models_with_rows(study)
    summary = json.loads((folder / "summary.json").read_bytes())
    tables = {name: _rows_by_job(folder / name) for name in ("results.csv", "features.csv")}
    means = {(each["method"], each["dataset"]): each for each in summary["means"]}
    scored_by = {each["dataset"]: each["metric"] for each in summary["scores"]}
    runs = []
    jobs = sorted(study.jobs, key=lambda job: (job.dataset.label, job.method.label))
    for position, job in enumerate(jobs):
        tags = {
            "benchbed.metric": _key(scored_by[job.dataset.label]),
            "benchbed.position": f"{position:06}",
            # Left to itself, the UI often gives two bars of a chart one colour.
            "mlflow.runColor": _colour(position),
        }
        if gaps := _gaps(job):
            # The UI's charts show a run's name and colour, and not its status.
            lacking = ", ".join(f"{n} {status_words(status)}" for status, n in gaps.items())
            tags["mlflow.runName"] = f"* {_name(job)[:180]} (of {len(job.cells)} splits, {lacking})"
            tags["mlflow.runColor"] = _GAP_COLOUR
        labels = job.method.label, job.dataset.label
        runs.append(
            Run(
                _name(job),
                "job",
                _parameters(job),
                _metrics([*_job_metrics(job), ("stability", means[labels].get("stability"), 0)]),
                {job.dataset.label: study.datasets[job.dataset.label]},
                sum(cell.metrics.get("fit_seconds", 0) for cell in job.cells),
                "FAILED" if gaps.keys() - {"skipped"} else "FINISHED",
                tags,
                {name: rows[labels] for name, rows in tables.items()}
                | model_artifacts(
                    job.explanation.model if job.explanation and job not in withheld else None
                ),
            )
        )
    files = {
        name: (folder / name).read_bytes()
        for name in result_files(folder)
        if (name.endswith(".tex") or ("/" not in name and not name.endswith(".gz")))
        and name not in map(model_files(study).get, withheld)
    }
    decision = summary["decision"]
    tags = {"benchbed.conclusion": summary["conclusion"][:_MAX_TEXT]}
    if len(runs) == 1:
        return [replace(runs[0], tags={**runs[0].tags, **tags}, files={**runs[0].files, **files})]
    for key in ("metric", "test", "p_value_kind", "alpha"):
        tags[f"benchbed.{key}"] = str(decision.get(key) or "none")
    friedman = summary.get("friedman") or {}
    metrics = [
        ("p_value", decision.get("p_value"), 0),
        *((f"friedman_{key}", friedman.get(key), 0) for key in ("statistic", "p_value")),
        *((f"mean_rank.{name}", rank, 0) for name, rank in friedman.get("mean_ranks", {}).items()),
    ]
    command = {"command": "\n".join(study.commands)[:_MAX_TEXT]}
    seconds = sum(run.seconds for run in runs)
    whole = Run("summary", "summary", command, _metrics(metrics), study.datasets, seconds)
    return [*runs, replace(whole, tags=tags, files=files)]


def _models_with_rows(study: Study) -> set[Job]:
    saved = {job: job.explanation.model for job in study.jobs if job.explanation}
    jobs = {job for job, model in saved.items() if model and may_hold_rows(model)}
    if jobs:
        logging.getLogger(__name__).warning(
            "Note: the model is not sent to MLflow, as it may hold training rows. It is in the "
            "result folder. tracking.log_rows=true sends it."
        )
    return jobs


def _name(job: Job) -> str:
    return f"{job.method.label} on {job.dataset.label}"


def _colour(position: int) -> str:
    """Steps of the golden angle keep any run of neighbours far apart in hue."""
    shares = colorsys.hls_to_rgb((0.58 + 0.382 * position) % 1, (0.4, 0.65)[position % 2], 0.6)
    return "#" + bytes(round(255 * share) for share in shares).hex()


def _key(text: str) -> str:
    """One key that MLflow rejects would lose the whole batch."""
    return re.sub(r"[^\w\-. ]", "_", text, flags=re.ASCII)[:240]


def _distinct_keys(names: Iterable[str]) -> dict[str, str]:
    """Names that differ only in refused characters would share a key. Later ones get a number."""
    keys: dict[str, str] = {}
    for name in dict.fromkeys(names):
        keys[name] = _key(name) if _key(name) not in keys.values() else f"{_key(name)}.{len(keys)}"
    return keys


def _parameters(job: Job) -> dict[str, str]:
    given = {key.removesuffix(".name"): value for key, value in flatten(job.config).items()}
    given |= {"method": job.method.label, "dataset": job.dataset.label}
    return {key: str(given[name])[:_MAX_TEXT] for name, key in _distinct_keys(given).items()}


def _metrics(values: list[tuple[str, Any, int]]) -> dict[str, dict[int, float]]:
    keys = _distinct_keys(name for name, _, _ in values)
    metrics: dict[str, dict[int, float]] = {}
    for name, value, step in values:
        if value is not None and math.isfinite(value):
            metrics.setdefault(keys[name], {})[step] = float(value)
    return metrics


def _job_metrics(job: Job) -> list[tuple[str, float, int]]:
    """The UI shows a key's last step, so the splits and their mean have different keys."""
    values = defaultdict(list)
    metrics = []
    for cell in job.cells:
        for name, value in cell.metrics.items():
            values[name].append(value)
            metrics.append((f"split.{name}", value, cell.split))
    metrics += [(name, statistics.mean(each), 0) for name, each in values.items()]
    counts = {"failed": 0, "skipped": 0, **_gaps(job)}
    return [*metrics, *((f"n_{status}", n, 0) for status, n in counts.items())]


def _gaps(job: Job) -> Counter[str]:
    return Counter(cell.status for cell in job.cells if cell.status != "ok")


def _rows_by_job(path: Path) -> dict[tuple[str, str], bytes]:
    """Each job's part of a table, as a file of its own."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    parts: dict[tuple[str, str], list[list[str]]] = defaultdict(list)
    for row in rows:
        # A name that a spreadsheet would run as a formula is written with a leading quote.
        parts[row[0].removeprefix("'"), row[1].removeprefix("'")].append(row)

    def as_file(part: list[list[str]]) -> bytes:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([header, *part])
        return text.getvalue().encode()

    return defaultdict(lambda: as_file([]), {job: as_file(part) for job, part in parts.items()})
