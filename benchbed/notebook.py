"""A comparison from Python: estimators and data frames in, a data frame out."""

import functools
import warnings
from collections.abc import Callable, Mapping
from importlib.resources import files
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import yaml
from sklearn.base import clone

from benchbed.data.dataset import Dataset
from benchbed.data.tidy import to_dataset
from benchbed.errors import UserError
from benchbed.execution.plan import make_plan
from benchbed.execution.pool import run_here
from benchbed.execution.runner import Runner
from benchbed.execution.sweep import run_plan
from benchbed.model_selection import Holdout
from benchbed.results.study import METRICS, Study

__all__ = ["compare"]

Table: TypeAlias = pd.DataFrame | Dataset


def compare(
    methods: Mapping[str, Any],
    data: Table | Mapping[str, Table],
    target: str | int | None = None,
    *,
    top_k: int | None = None,
    repeats: int = Holdout.repeats,
    seed: int = 0,
) -> pd.DataFrame:
    """Score each estimator, by name, on the same 70/30 splits of each table.

    `target` names the column to predict in each data frame; a `Dataset` carries its own.
    Returns the columns of results.csv, and `selected`: the names of the features chosen.
    Runs in this process and writes nothing.
    """
    if not isinstance(methods, Mapping) or not methods:
        raise UserError("Give the methods by name, such as {'sieve': Sieve()}.")
    if top_k is not None and (not isinstance(top_k, int) or top_k < 1):
        raise UserError(f"top_k is a whole number of at least 1, not {top_k!r}.")
    tables = data if isinstance(data, Mapping) else {"data": data}
    loaders = {name: _loader(name, table, target) for name, table in tables.items()}
    defaults = yaml.safe_load((files("benchbed.conf") / "config.yaml").read_bytes())
    jobs = [
        {
            "method": {"name": name, "_target_": functools.partial(clone, method), "top_k": top_k},
            "dataset": {"name": label, "_target_": loader},
            "protocol": {"name": "holdout", "_target_": Holdout, "repeats": repeats},
            "downstream": defaults["downstream"],
            "seed": seed,
            "device": defaults["device"],
        }
        for label, loader in loaders.items()
        for name, method in methods.items()
    ]
    runner = Runner(make_plan(jobs), store=None)
    runner.inspect_data()
    study = run_plan(runner, run_here, observe=lambda event: None)
    for message in _messages(study):
        warnings.warn(message, stacklevel=2)
    return _results(study)


def _loader(name: str, table: Table, target: str | int | None) -> Callable[[], Dataset]:
    if isinstance(table, Dataset):
        return lambda: table
    if not isinstance(table, pd.DataFrame) or target is None:
        raise UserError(f"For {name}, give a data frame and target=COLUMN, or a Dataset.")
    return lambda: to_dataset(table, target)


def _messages(study: Study) -> list[str]:
    messages = [f"{name}: {note}" for name, data in study.datasets.items() for note in data.notes]
    for job in study.jobs:
        for cell in job.cells:
            texts = cell.warnings if cell.status == "ok" else [f"{cell.status}. {cell.reason}"]
            messages += [f"{job.method.label} on {job.dataset.label}: {text}" for text in texts]
    return list(dict.fromkeys(messages))


def _results(study: Study) -> pd.DataFrame:
    rows = []
    for job in study.jobs:
        features = np.array(study.datasets[job.dataset.label].features)
        for cell in job.cells:
            names = job.method.label, job.dataset.label
            numbers = (cell.metrics.get(metric, np.nan) for metric in METRICS)
            chosen = None if cell.selected is None else features[cell.selected].tolist()
            rows.append(
                (*names, cell.split, cell.status, cell.reused, *numbers, cell.reason, chosen)
            )
    labels = ("method", "dataset", "split", "status", "reused")
    return pd.DataFrame(rows, columns=[*labels, *METRICS, "reason", "selected"])
