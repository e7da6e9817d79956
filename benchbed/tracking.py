"""Mirroring result folders in MLflow. The only module that imports it."""

import csv
import io
import json
import math
import os
import re
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

# MLflow reads these on import. With its defaults it reports usage, and waits minutes for a server.
for _name, _value in {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "5",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}.items():
    os.environ.setdefault(_name, _value)

from mlflow import MlflowClient  # noqa: E402
from mlflow.entities import Metric, Param, ViewType  # noqa: E402
from mlflow.exceptions import MlflowException  # noqa: E402

from benchbed.errors import UserError  # noqa: E402
from benchbed.results.archive import load_study  # noqa: E402
from benchbed.results.labels import flatten  # noqa: E402
from benchbed.results.study import Job, Study  # noqa: E402

RUN_FORMAT = "1"
_SQLITE = "sqlite:///"
#: A run is open only while it is being sent, so one open for this long lost its process.
_STALE_MILLISECONDS = 3_600_000


def load_store_code(uri: str) -> None:
    """Import now what opening the store would import later."""
    if not uri.startswith(("http://", "https://")):
        import mlflow.store.tracking.sqlalchemy_store  # noqa: F401


def send_folder(folder: Path, uri: str, experiment: str) -> None:
    """A run per job, and one for the comparison. Runs that were sent before are not repeated."""
    study = load_study(folder)
    summary = json.loads((folder / "summary.json").read_bytes())
    client = _connect(uri)
    sender = _Sender(client, _experiment_id(client, uri, experiment), study)
    tables = {name: _rows_by_job(folder / name) for name in ("results.csv", "features.csv")}
    for job in study.jobs:
        name = f"{job.method.label} on {job.dataset.label}"
        if name not in sender.sent:
            failed = any(cell.status == "failed" for cell in job.cells)
            tags = {"benchbed.kind": "job"}
            with sender.run(name, tags, "FAILED" if failed else "FINISHED") as run:
                sender.log(run, _job_parameters(job), _job_metrics(job))
                for file, rows in tables.items():
                    client.log_text(run, rows[job.method.label, job.dataset.label], file)
                if len(study.jobs) == 1:
                    _log_folder(client, run, folder, ("report.html", "summary.json"))
    if len(study.jobs) > 1 and "summary" not in sender.sent:
        with sender.run("summary", {"benchbed.kind": "summary"}, "FINISHED") as run:
            sender.log(run, {"command": "\n".join(study.commands)}, _summary_metrics(summary))
            _log_folder(client, run, folder, ("report.html", "summary.json", *tables))


def latest_links(uri: str) -> dict[str, str]:
    """Addresses in the UI: the latest command's experiment, and its runs compared."""
    database = _database(uri)
    if database is not None and not database.exists():
        raise UserError("It has no runs yet. Run a job here first, or set tracking.uri.")
    client = _connect(uri)
    experiments = [each.experiment_id for each in client.search_experiments()]
    ours = f"tags.`benchbed.format` = '{RUN_FORMAT}'"
    latest = client.search_runs(experiments, ours, max_results=1)
    if not latest:
        return {"MLflow": "/"}
    experiment, sweep = latest[0].info.experiment_id, latest[0].data.tags["benchbed.sweep"]
    links = {"Runs": f"/#/experiments/{experiment}/runs?workflowType=machine_learning"}
    runs = _search(client, experiment, f"tags.`benchbed.sweep` = '{sweep}'")
    jobs = [run.info.run_id for run in runs if run.data.tags["benchbed.kind"] == "job"]
    if len(jobs) > 1:
        lists = (json.dumps(ids, separators=(",", ":")) for ids in (jobs[:50], [experiment]))
        title = "Comparison" if len(jobs) <= 50 else f"Comparison (50 of {len(jobs)} runs)"
        links[title] = "/#/compare-runs?runs={}&experiments={}".format(*map(quote, lists))
    return links


def store_address(uri: str) -> str:
    database = _database(uri)
    return uri if database is None else _sqlite_address(database)


def _database(uri: str) -> Path | None:
    """The SQLite file, if the store is one. Its path is taken as typed."""
    if uri.startswith(_SQLITE):
        return Path(uri.removeprefix(_SQLITE)).expanduser().resolve()
    return Path(uri).expanduser().resolve() if uri.endswith(".db") and "://" not in uri else None


def _sqlite_address(database: Path) -> str:
    return _SQLITE + database.as_posix().replace("%", "%25").replace("?", "%3F")


def _connect(uri: str) -> MlflowClient:
    database = _database(uri)
    if database is not None and not database.exists():
        # Made aside and linked into place: a half-made store is never seen, or left behind.
        database.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=database.parent, prefix=".mlflow-") as aside:
            draft = Path(aside) / "new.db"
            MlflowClient(_sqlite_address(draft)).search_experiments()
            with suppress(FileExistsError):
                database.hardlink_to(draft)
    return MlflowClient(store_address(uri))


def _experiment_id(client: MlflowClient, uri: str, name: str) -> str:
    if client.get_experiment_by_name(name) is None:
        database = _database(uri)
        artifacts = None if database is None else (database.parent / "mlartifacts").as_uri()
        try:
            return str(client.create_experiment(name, artifacts))
        except MlflowException:
            if client.get_experiment_by_name(name) is None:  # Else another process was first.
                raise
    experiment = client.get_experiment_by_name(name)
    if experiment.lifecycle_stage != "active":
        # Restoring it would bring back runs that the user deleted.
        return _experiment_id(client, uri, f"{name}+")
    return str(experiment.experiment_id)


def _search(client: MlflowClient, experiment: str, condition: str) -> Iterator[Any]:
    token = None
    while True:
        page = client.search_runs([experiment], condition, ViewType.ACTIVE_ONLY, page_token=token)
        yield from page
        if not (token := page.token):
            return


class _Sender:
    def __init__(self, client: MlflowClient, experiment: str, study: Study) -> None:
        self.client, self.experiment = client, experiment
        self.tags = {"benchbed.format": RUN_FORMAT, "benchbed.sweep": study.id}
        self.now = int(time.time() * 1000)
        self.sent = set()
        for run in list(_search(client, experiment, f"tags.`benchbed.sweep` = '{study.id}'")):
            if run.info.status in ("FINISHED", "FAILED"):
                self.sent.add(run.data.tags["benchbed.job"])
            else:
                client.delete_run(run.info.run_id)  # Half sent. It is about to be sent whole.
        stale = (
            f"tags.`benchbed.format` = '{RUN_FORMAT}' and attributes.status = 'RUNNING' "
            f"and attributes.start_time < {self.now - _STALE_MILLISECONDS}"
        )
        for run in list(_search(client, experiment, stale)):
            client.set_terminated(run.info.run_id, "KILLED")

    @contextmanager
    def run(self, name: str, tags: Mapping[str, str], status: str) -> Iterator[str]:
        tags = {**self.tags, **tags, "benchbed.job": name}
        run = self.client.create_run(self.experiment, tags=tags, run_name=name[:250]).info.run_id
        yield run
        self.client.set_terminated(run, status)

    def log(
        self, run: str, parameters: Mapping[str, Any], metrics: list[tuple[str, float, int]]
    ) -> None:
        self.client.log_batch(
            run,
            metrics=[
                Metric(_key(key), value, self.now, step)
                for key, value, step in metrics
                if value is not None and math.isfinite(value)
            ],
            params=[Param(_key(key), str(value)[:6000]) for key, value in parameters.items()],
        )


def _key(text: str) -> str:
    """One key that MLflow rejects would lose the whole batch."""
    return re.sub(r"[^\w\-. ]", "_", text, flags=re.ASCII)[:240]


def _job_parameters(job: Job) -> dict[str, Any]:
    parameters = {key.removesuffix(".name"): value for key, value in flatten(job.config).items()}
    return parameters | {"method": job.method.label, "dataset": job.dataset.label}


def _job_metrics(job: Job) -> list[tuple[str, float, int]]:
    """The UI shows a key's last step, so the splits and their mean have different keys."""
    values = defaultdict(list)
    metrics = []
    for cell in job.cells:
        for name, value in cell.metrics.items():
            values[name].append(value)
            metrics.append((f"split.{name}", value, cell.split))
    metrics += [(name, statistics.fmean(each), 0) for name, each in values.items()]
    for status in ("failed", "skipped"):
        metrics.append((f"n_{status}", sum(cell.status == status for cell in job.cells), 0))
    return metrics


def _summary_metrics(summary: Mapping[str, Any]) -> list[tuple[str, float, int]]:
    friedman = summary.get("friedman") or {}
    metrics = [
        (f"friedman_{key}", friedman.get(key, math.nan), 0) for key in ("statistic", "p_value")
    ]
    ranks = friedman.get("mean_ranks") or {}
    return metrics + [(f"mean_rank.{method}", rank, 0) for method, rank in ranks.items()]


def _rows_by_job(path: Path) -> dict[tuple[str, str], str]:
    """Each job's part of a table, as a file of its own."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    parts: dict[tuple[str, str], list[list[str]]] = defaultdict(list)
    for row in rows:
        # A name that a spreadsheet would run as a formula is written with a leading quote.
        parts[row[0].removeprefix("'"), row[1].removeprefix("'")].append(row)

    def as_text(part: list[list[str]]) -> str:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([header, *part])
        return text.getvalue()

    return defaultdict(lambda: as_text([]), {job: as_text(part) for job, part in parts.items()})


def _log_folder(client: MlflowClient, run: str, folder: Path, names: tuple[str, ...]) -> None:
    for name in names:
        client.log_artifact(run, str(folder / name))
