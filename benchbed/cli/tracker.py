"""MLflow in a process of its own: its import overlaps ours, and its faults cannot cost a result."""

import os
import shlex
from pathlib import Path
from typing import Any

from rich.console import Console

from benchbed.execution.workers import Died, Done, Worker
from benchbed.loading.targets import describe
from benchbed.secrets import hide_in_message

DEFAULT_URI = "sqlite:///mlflow.db"


def resolve_uri(uri: str | None) -> str:
    return uri or os.environ.get("MLFLOW_TRACKING_URI") or DEFAULT_URI


def without_password(text: str) -> str:
    return hide_in_message(text, [text])


class Tracker:
    def __init__(self, uri: str | None, experiment: str | None, warm_up: bool = False) -> None:
        self.uri, self.experiment = resolve_uri(uri), experiment or "benchbed"
        self.enabled = self.uri.lower() != "none"
        #: The settings as they may be stored and shown.
        self.shown = {"uri": without_password(self.uri), "experiment": self.experiment}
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
            self._wait(self._worker)
        self._worker.send(folder)
        problem = self._wait(self._worker)
        self.__exit__()
        self._worker = None
        where = [] if self.uri == resolve_uri(None) else [f"tracking.uri={self.shown['uri']}"]
        if problem:
            later = shlex.join(["benchbed", "track", str(folder), *where])
            log.print(
                f"Warning: not sent to MLflow at {self.shown['uri']}. {problem}\n"
                f"The results are safe. To send them later: {later}",
                style="yellow",
                soft_wrap=True,
            )
        else:
            console.print(f"MLflow: {shlex.join(['benchbed', 'ui', *where])}", soft_wrap=True)
        return not problem

    def _wait(self, worker: Worker) -> str:
        while not isinstance(news := worker.receive(), Done | Died):
            pass
        return news.cause if isinstance(news, Died) else news.result

    def _work(self, folder: Path | None) -> Any:
        """Runs in the worker. Returns what went wrong, if anything."""
        try:
            from benchbed import tracking

            if folder is None:
                tracking.load_store_code(self.uri)
            else:
                tracking.send_folder(folder, self.uri, self.experiment)
        except Exception as error:
            return without_password(describe(error))[:300]
        return ""
