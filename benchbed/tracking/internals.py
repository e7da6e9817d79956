"""All that relies on MLflow's private parts: its store class, its tables and its saved views."""

import json
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from mlflow import MlflowClient


def sql_store_class() -> Any:
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    return SqlAlchemyStore


def create_and_close(address: str, artifacts: Path) -> None:
    """A client would keep the file open, and Windows cannot rename an open file."""
    sql_store_class()(address, artifacts.as_uri()).engine.dispose()


def follow_moved_artifacts(database: Path, artifacts: Path) -> None:
    """MLflow stores absolute paths, and has no call to change them after their folder moved."""
    here, folder = artifacts.as_uri(), f"/{artifacts.name}"
    with closing(sqlite3.connect(database, timeout=30)) as connection, connection:
        for table, column in (
            ("experiments", "artifact_location"),
            ("runs", "artifact_uri"),
            ("logged_models", "artifact_location"),
        ):
            for (old,) in connection.execute(f"SELECT DISTINCT {column} FROM {table}").fetchall():
                root, found, rest = f"{old}/".rpartition(f"{folder}/")
                if not found or not root.startswith("file:") or root + folder == here:
                    continue
                if (artifacts / unquote(rest)).exists():
                    new = f"{here}/{rest}".removesuffix("/")
                    update = f"UPDATE {table} SET {column} = ? WHERE {column} = ?"
                    connection.execute(update, (new, old))


def save_view(
    client: MlflowClient,
    experiment: str,
    name: str,
    *,
    condition: str,
    metrics: Sequence[str],
    as_charts: bool,
) -> str:
    """The link to a Runs page that shows these metrics, as columns or as bar charts."""
    view: dict[str, Any] = {
        "searchFilter": condition,
        "runsHiddenMode": "SHOW_ALL",
        "selectedColumns": ["attributes.`Dataset`", *(f"metrics.`{key}`" for key in metrics)],
    }
    if as_charts:
        section = {"uuid": "comparison", "name": "Comparison", "display": True, "columns": 2}
        view |= {
            "orderByKey": "tags.`benchbed.position`",
            "orderByAsc": True,
            "isAccordionReordered": True,
            "compareRunSections": [section | {"isReordered": True}],
            "compareRunCharts": [
                {"uuid": key, "type": "BAR", "metricSectionId": "comparison", "metricKey": key}
                for key in metrics
            ],
        }
    client.set_experiment_tag(experiment, f"mlflow.sharedViewState.{name}", json.dumps(view))
    link = f"/#/experiments/{experiment}/runs?workflowType=machine_learning"
    return f"{link}&viewStateShareKey={name}" + ("&compareRunsMode=CHART" if as_charts else "")
