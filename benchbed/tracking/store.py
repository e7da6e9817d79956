"""Opening an MLflow store: a SQLite file, another database, or a server."""

import glob
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from benchbed.tracking import internals

#: How long the first request may take. Later ones, which may be uploads, get MLflow's two minutes.
FIRST_ANSWER_SECONDS = 5
_DATABASES = ("postgresql", "mysql", "mssql")
_SQLITE = re.compile(r"sqlite:///(?P<path>.*?)(?P<options>\?\w+=[^/?]*)?", re.DOTALL)


@dataclass(frozen=True)
class TrackingStore:
    uri: str

    @property
    def is_server(self) -> bool:
        return self.uri.startswith(("http://", "https://", "databricks"))

    @property
    def file(self) -> Path | None:
        """The SQLite file, if the store is one. Its path is taken as typed, up to any options."""
        if match := _SQLITE.fullmatch(self.uri):
            return Path(match["path"]).expanduser().resolve()
        is_path = self.uri.endswith(".db") and "://" not in self.uri
        return Path(self.uri).expanduser().resolve() if is_path else None

    @property
    def address(self) -> str:
        """The URI as MLflow needs it."""
        if self.file is None:
            return self.uri
        match = _SQLITE.fullmatch(self.uri)
        return _sqlite_address(self.file) + ((match and match["options"]) or "")

    @property
    def artifacts(self) -> Path:
        """Where a new experiment keeps its files, unless a server decides that."""
        return (Path.cwd() if self.file is None else self.file.parent) / "mlartifacts"

    def import_code(self) -> None:
        """Import now what opening the store would import later."""
        if not self.is_server:
            internals.sql_store_class()

    @contextmanager
    def open(self) -> Iterator[MlflowClient]:
        """A SQLite store is made if need be, and serves one command at a time."""
        with ExitStack() as stack:
            if (file := self.file) is not None:
                file.parent.mkdir(parents=True, exist_ok=True)
                stack.enter_context(FileLock(f"{file}.lock"))
                if not file.exists():
                    _create(file, self.artifacts)
            with _short_timeouts():
                if self.uri.startswith(_DATABASES):
                    # MLflow would try for two minutes, even with a wrong password.
                    engine = sqlalchemy.create_engine(self.uri, poolclass=sqlalchemy.NullPool)
                    engine.connect().close()
                client = MlflowClient(self.address)
                client.search_experiments(max_results=1)
            if file is not None:
                internals.follow_moved_artifacts(file, self.artifacts)
            yield client

    def experiment_id(self, client: MlflowClient, name: str) -> str:
        """The experiment is made if need be."""
        if self.uri.startswith("databricks") and not name.startswith("/"):
            name = f"/Shared/{name}"  # There a name is a path in the workspace.
        if client.get_experiment_by_name(name) is None:
            try:
                client.create_experiment(name, None if self.is_server else self.artifacts.as_uri())
            except MlflowException:
                if client.get_experiment_by_name(name) is None:  # Else another process was first.
                    raise
        experiment = client.get_experiment_by_name(name)
        if experiment.lifecycle_stage != "active":
            # Restoring it would bring back runs that the user deleted.
            return self.experiment_id(client, f"{name}+")
        return str(experiment.experiment_id)


def search_runs(client: MlflowClient, experiment: str, condition: str) -> list[Any]:
    """All of them, where MLflow's own search stops at a page."""
    runs, token = [], None
    while True:
        page = client.search_runs([experiment], condition, page_token=token)
        runs += page
        if not (token := page.token):
            return runs


def _sqlite_address(file: Path) -> str:
    return "sqlite:///" + file.as_posix().replace("%", "%25").replace("?", "%3F")


def _create(file: Path, artifacts: Path) -> None:
    """Made aside and renamed into place, since a half-made store cannot be opened."""
    prefix = f".{file.name}-draft-"
    for abandoned in file.parent.glob(glob.escape(prefix) + "*"):
        shutil.rmtree(abandoned)
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=prefix) as aside:
        draft = Path(aside) / "new.db"
        internals.create_and_close(_sqlite_address(draft), artifacts)
        draft.rename(file)


@contextmanager
def _short_timeouts() -> Iterator[None]:
    unset = {"MLFLOW_HTTP_REQUEST_TIMEOUT", "PGCONNECT_TIMEOUT"} - os.environ.keys()
    os.environ.update(dict.fromkeys(unset, str(FIRST_ANSWER_SECONDS)))
    try:
        yield
    finally:
        for name in unset:
            del os.environ[name]
