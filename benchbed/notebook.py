"""benchbed from Python: estimators and data frames in, a data frame out."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from sklearn.base import clone

from benchbed.data.dataset import Dataset
from benchbed.data.tables import to_dataset
from benchbed.errors import UserError
from benchbed.estimators.functions import FunctionSelector
from benchbed.execution.plan import make_plan
from benchbed.execution.pool import run_here
from benchbed.execution.runner import Runner
from benchbed.execution.spec import DatasetSpec, JobSpec, MethodSpec, PluginSpec, built_in_config
from benchbed.execution.sweep import run_plan
from benchbed.metrics.loading import load_metrics
from benchbed.model_selection import Holdout
from benchbed.results.store import MemoryStore
from benchbed.results.study import Study

__all__ = ["compare"]

Data: TypeAlias = pd.DataFrame | Dataset


def compare(
    methods: Mapping[str, Any],
    data: Data | Mapping[str, Data],
    target: str | int | None = None,
    *,
    top_k: int | None = None,
    repeats: int = Holdout.repeats,
    seed: int = 0,
    metrics: Sequence[str | Callable[..., float]] = (),
) -> pd.DataFrame:
    """Score each method on the same 70/30 splits of each table, in this process, writing nothing.

    Parameters
    ----------
    methods : mapping of str to estimator or function
        Unfitted scikit-learn estimators, or functions of X and y, by name. Each is copied.
    data : DataFrame, Dataset, or a mapping of str to either
        One table, or several by name. A data frame may hold text and missing cells.
    target : str or int, default=None
        The column to predict in each data frame. A `Dataset` carries its own.
    top_k : int, default=None
        Keep each ranking's best `top_k` features, and score them by the downstream model.
    repeats : int, default=10
        The number of splits.
    seed : int, default=0
        Decides the splits and each fit.
    metrics : sequence of str or function, default=()
        Further columns, as for the key `metrics`.

    Returns
    -------
    DataFrame
        A row per method, table and split, with the columns of results.csv, and `selected`: the
        names of the features chosen, or None.
    """
    if not isinstance(methods, Mapping) or not methods:
        raise UserError("Give the methods by name, such as {'sieve': Sieve()}.")
    tables = data if isinstance(data, Mapping) else {"data": data}
    loaders = {name: _loader(name, table, target) for name, table in tables.items()}
    calls = {name: {"_target_": _maker(method)} for name, method in methods.items()}
    protocol = PluginSpec({"_target_": Holdout, "repeats": repeats}, "holdout")
    downstream = _default("downstream")
    specs = [
        JobSpec(
            MethodSpec(call, name, top_k=top_k),
            DatasetSpec({"_target_": loader}, label),
            protocol,
            downstream,
            seed,
        )
        for label, loader in loaders.items()
        for name, call in calls.items()
    ]
    runner = Runner(make_plan(specs), MemoryStore(), metrics=load_metrics(metrics))
    runner.inspect_data()
    study = run_plan(runner, run_here, observe=lambda event: None)
    for message in _messages(study):
        warnings.warn(message, stacklevel=2)
    return _results(study)


def _default(group: str) -> PluginSpec:
    """The option that a command gets if it names none."""
    defaults = built_in_config("config")["defaults"]
    name = next((e[group] for e in defaults if isinstance(e, dict) and group in e), "svm")
    return PluginSpec(built_in_config(f"{group}/{name}"), name)


def _maker(method: Any) -> Callable[[], Any]:
    """A function, since it goes into a cell's key, and an estimator's text may omit things."""
    estimator = (
        method if hasattr(method, "fit") or not callable(method) else FunctionSelector(method)
    )
    return lambda: clone(estimator)


def _loader(name: str, table: Data, target: str | int | None) -> Callable[[], Dataset]:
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
    rows, metrics = [], study.metrics
    for job in study.jobs:
        features = np.array(study.datasets[job.dataset.label].features)
        for cell in job.cells:
            names = job.method.label, job.dataset.label
            numbers = (cell.metrics.get(metric, np.nan) for metric in metrics)
            chosen = None if cell.selected is None else features[cell.selected].tolist()
            rows.append(
                (*names, cell.split, cell.status, cell.reused, *numbers, cell.reason, chosen)
            )
    labels = ("method", "dataset", "split", "status", "reused")
    return pd.DataFrame(rows, columns=[*labels, *metrics, "reason", "selected"])
