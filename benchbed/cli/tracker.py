"""MLflow in a process of its own: its import overlaps ours, and its faults cannot cost a result."""

import json
import logging
import os
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console

from benchbed.cli.output import without_secrets, write_results
from benchbed.execution.workers import Died, Done, Notice, Worker
from benchbed.loading.targets import describe
from benchbed.results.folder import (
    ResultFolder,
    finish_interrupted_write,
    result_files,
)
from benchbed.results.study import Study
from benchbed.secrets import hide_in_address, hide_in_message

DEFAULT_URI = "sqlite:///mlflow.db"


def resolve_uri(uri: str | None) -> str:
    return uri or os.environ.get("MLFLOW_TRACKING_URI") or DEFAULT_URI


class Tracker:
    def __init__(
        self, uri: str | None, experiment: str | None, log_rows: bool = False, warm_up: bool = False
    ) -> None:
        self.uri, self.experiment = resolve_uri(uri), experiment or "benchbed"
        self.log_rows = log_rows
        self.enabled = self.uri.lower() != "none"
        #: The settings as they may be stored and shown.
        self.shown = {
            "uri": hide_in_address(self.uri),
            "experiment": self.experiment,
            "log_rows": log_rows,
        }
        self._worker: Worker | None = None
        if warm_up and self.enabled:
            self._worker = Worker(self._work)
            self._worker.send(None)

    def __enter__(self) -> "Tracker":
        return self

    def __exit__(self, *_: object) -> None:
        if self._worker is not None:
            self._worker.stop()

    def send(self, folder: Path, console: Console, log: Console) -> bool:
        """Mirror a result folder, and say how to see it or how to send it later."""
        if not self.enabled:
            return True
        if self._worker is None:
            self._worker = Worker(self._work)
        else:
            self._wait(self._worker, log)
        self._worker.send(folder)
        problem = self._wait(self._worker, log)
        self.__exit__()
        self._worker = None
        where = [] if self.uri == resolve_uri(None) else [f"tracking.uri={self.shown['uri']}"]
        if problem:
            rows = ["tracking.log_rows=true"] if self.log_rows else []
            later = shlex.join(["benchbed", "track", str(folder), *where, *rows])
            log.print(
                f"Warning: not sent to MLflow at {self.shown['uri']}. {problem}\n"
                f"The results are safe. To send them later: {later}",
                style="yellow",
                soft_wrap=True,
            )
        else:
            console.print(f"MLflow: {shlex.join(['benchbed', 'ui', *where])}", soft_wrap=True)
        return not problem

    def _wait(self, worker: Worker, log: Console) -> str:
        while not isinstance(news := worker.receive(), Done | Died):
            if isinstance(news, Notice):
                log.print(news.text, style="yellow", soft_wrap=True)
        return news.cause if isinstance(news, Died) else str(news.result)

    def _work(self, folder: Path | None) -> str:
        """Runs in the worker. Returns what went wrong, if anything."""
        try:
            from benchbed.results.archive import STUDY_FILE
            from benchbed.tracking.send import send_study
            from benchbed.tracking.store import TrackingStore

            store = TrackingStore(self.uri)
            if folder is None:
                store.import_code()
            else:
                with _fit_to_send(folder) as (study, files):
                    finished = (folder / STUDY_FILE).stat().st_mtime
                    send_study(study, files, finished, store, self.experiment, self.log_rows)
        except Exception as error:
            return hide_in_message(describe(error), [self.uri])[:400]
        return ""


@contextmanager
def _fit_to_send(folder: Path) -> Iterator[tuple[Study, Path]]:
    """The study and its files. Those of release 0.1.0 are rebuilt aside, and left as they are."""
    from benchbed.results.archive import load_study

    finish_interrupted_write(folder)
    stored = load_study(folder)
    study = without_secrets(stored)
    has_secret = (list(stored.commands), stored.config) != (study.commands, study.config)
    if has_secret:
        logging.getLogger(__name__).warning(
            f"Warning: the files in {folder} hold a password, which is not sent. To remove it: "
            + shlex.join(["benchbed", "report", str(folder)])
        )
    is_whole = {"summary.json", "results.csv", "features.csv"} <= set(result_files(folder))
    if (
        is_whole
        and not has_secret
        and "decision" in json.loads((folder / "summary.json").read_bytes())
    ):
        yield study, folder
        return
    with tempfile.TemporaryDirectory() as aside, ResultFolder(Path(aside)) as rebuilt:
        write_results(study, rebuilt)
        yield study, rebuilt.path
