"""Making a store's runs agree with a result folder."""

import hashlib
import json
import math
import re
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, Metric, Param, RunTag

from benchbed.results.commands import statistics_in
from benchbed.results.study import Study
from benchbed.seeds import digest
from benchbed.tracking.runs import RUN_FORMAT, Run, folder_runs, study_key
from benchbed.tracking.store import TrackingStore, search_runs

_DESCRIPTION, _CONCLUSION = "mlflow.note.content", "benchbed.conclusion"
#: A run is open only while it is being sent, so one open for this long lost its process.
_STALE_SECONDS = 3600


def send_study(
    study: Study,
    folder: Path,
    finished: float,
    store: TrackingStore,
    experiment_name: str,
    log_rows: bool = False,
) -> None:
    """`folder` holds the study's files, and `finished` is when its command ended."""
    runs, key = folder_runs(study, folder, log_rows), study_key(study)
    with store.open() as client:
        experiment = store.experiment_id(client, experiment_name)
        # The runs of release 0.1.0 have no key.
        found = search_runs(client, experiment, f"tags.`benchbed.key` = '{key}'")
        sweep = found[0].data.tags["benchbed.sweep"] if found else study.id
        stored = defaultdict(list)
        for each in search_runs(client, experiment, f"tags.`benchbed.sweep` = '{sweep}'"):
            stored[each.data.tags["benchbed.job"]].append(each)
        tags = {"benchbed.format": RUN_FORMAT, "benchbed.sweep": sweep, "benchbed.key": key}
        sender = _Sender(client, experiment, tags, finished)
        sent = [sender.send(run, stored[run.name]) for run in runs]
        client.set_tag(sent[-1], "benchbed.sent", _milliseconds(time.time()))
        stale = (
            f"tags.`benchbed.format` = '{RUN_FORMAT}' and attributes.status = 'RUNNING' "
            f"and attributes.start_time < {_milliseconds(time.time() - _STALE_SECONDS)}"
        )
        for each in search_runs(client, experiment, stale):
            client.set_terminated(each.info.run_id, "KILLED")


@dataclass(frozen=True)
class _Sender:
    client: MlflowClient
    experiment: str
    tags: dict[str, str]
    finished: float

    def send(self, run: Run, namesakes: list[Any]) -> str:
        """Bring a stored run up to date if adding to it will do, and otherwise replace it."""
        checksums = {name: hashlib.sha256(data).hexdigest() for name, data in run.files.items()}
        content = digest(run.metrics, run.tags, checksums)[:32]
        stored = next((each for each in namesakes if _is_complete(each, content)), None)
        if stored is None:
            stored = next((each for each in namesakes if self._can_become(each, run)), None)
            stored = stored or self._create(run, namesakes)
            self._fill(stored, run)
            self.client.set_tag(stored.info.run_id, "benchbed.content", content)
        for other in namesakes:
            if other is not stored:
                self.client.delete_run(other.info.run_id)
        return str(stored.info.run_id)

    def _can_become(self, stored: Any, run: Run) -> bool:
        """MLflow's client cannot take back a metric, a parameter or an artifact."""
        old, new = (each.get("command", "") for each in (stored.data.params, run.parameters))
        if old and statistics_in(old) != statistics_in(new):
            return False
        last = {key: steps[max(steps)] for key, steps in run.metrics.items()}
        return all(
            math.isclose(value, last.get(key, math.nan))
            for key, value in stored.data.metrics.items()
        ) and run.files.keys() >= set(self._artifacts(stored.info.run_id))

    def _artifacts(self, run_id: str, folder: str | None = None) -> list[str]:
        return [
            path
            for each in self.client.list_artifacts(run_id, folder)
            for path in (self._artifacts(run_id, each.path) if each.is_dir else [each.path])
        ]

    def _create(self, run: Run, replaced: list[Any]) -> Any:
        # What a user wrote on the replaced run stays.
        tags = {
            key: value
            for each in replaced
            for key, value in each.data.tags.items()
            if key in (_DESCRIPTION, _CONCLUSION) or not key.startswith(("benchbed.", "mlflow."))
        }
        tags |= self.tags | {"benchbed.kind": run.kind, "benchbed.job": run.name}
        start = _milliseconds(self.finished - run.seconds)
        return self.client.create_run(self.experiment, start, tags, run.name[:250])

    def _fill(self, stored: Any, run: Run) -> None:
        run_id, start = stored.info.run_id, stored.info.start_time
        tags = {**self.tags, **run.tags}
        own = _as_markdown(stored.data.tags.get(_CONCLUSION, ""))
        if _CONCLUSION in tags and stored.data.tags.get(_DESCRIPTION, own) == own:
            tags[_DESCRIPTION] = _as_markdown(tags[_CONCLUSION])
        self.client.log_batch(
            run_id,
            metrics=[
                Metric(key, value, start, step)
                for key, steps in run.metrics.items()
                if key not in stored.data.metrics
                for step, value in steps.items()
            ],
            params=[Param(*p) for p in run.parameters.items() if p[0] not in stored.data.params],
            tags=[RunTag(*tag) for tag in tags.items()],
        )
        inputs = []
        for label, info in run.datasets.items():
            profile = json.dumps({"num_rows": info.n_rows, "num_features": len(info.features)})
            dataset = Dataset(label[:500], info.digest[:8], "code", '{"tags": {}}', None, profile)
            inputs.append(DatasetInput(dataset))
        self.client.log_inputs(run_id, inputs)
        with tempfile.TemporaryDirectory() as folder:
            for name, data in run.files.items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(data)
            self.client.log_artifacts(run_id, folder)
        self.client.set_terminated(run_id, run.status, start + _milliseconds(run.seconds))


def _is_complete(stored: Any, content: str) -> bool:
    is_closed = stored.info.status in ("FINISHED", "FAILED")
    return is_closed and stored.data.tags.get("benchbed.content") == content


def _as_markdown(text: str) -> str:
    """A name in the text must not become a link, an image or emphasis."""
    return re.sub(r"[\\`*\[<]|(?<![^\W_])_", r"\\\g<0>", text)


def _milliseconds(seconds: float) -> int:
    return round(seconds * 1000)
