"""benchbed from Python: estimators and data frames in, a data frame out."""

import html
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from sklearn.base import clone

from benchbed.analysis.answer import FINDING_COLUMNS
from benchbed.analysis.study import Analysis, analyse
from benchbed.data.assembly import to_dataset
from benchbed.data.dataset import Dataset
from benchbed.errors import UserError
from benchbed.estimators.functions import FunctionSelector
from benchbed.execution.plan import make_plan
from benchbed.execution.pool import run_here
from benchbed.execution.runner import Runner
from benchbed.execution.spec import (
    ADAPTABLE,
    DatasetSpec,
    JobSpec,
    MethodSpec,
    PluginSpec,
    built_in_config,
)
from benchbed.execution.sweep import run_plan
from benchbed.explanation.study import Explanations
from benchbed.metrics.loading import load_metrics
from benchbed.model import FittedModel
from benchbed.model.raw import Model
from benchbed.model_selection import Holdout
from benchbed.results.store import MemoryStore
from benchbed.results.study import Study

__all__ = ["compare", "explain"]

Data: TypeAlias = pd.DataFrame | Dataset


def compare(
    methods: Mapping[str, Any],
    data: Data | Mapping[str, Data],
    target: str | int | None = None,
    *,
    top_k: int | None = None,
    repeats: int | None = None,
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
    repeats : int, default=None
        The number of splits: by default 10, or 5 forward ones for rows that have an order.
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
    top_k, repeats, seed = map(_plain, (top_k, repeats, seed))
    tables = data if isinstance(data, Mapping) else {"data": data}
    loaders = {name: _loader(name, table, target) for name, table in tables.items()}
    datasets = [DatasetSpec({"_target_": loader}, name) for name, loader in loaders.items()]
    specs = [MethodSpec(_call(method), name, top_k=top_k) for name, method in methods.items()]
    return _results(_run(specs, datasets, repeats, seed, metrics)[0])


def explain(
    frame: Data,
    target: str | int | None = None,
    *,
    method: Any = None,
    top_k: int | None = None,
    repeats: int | None = None,
    seed: int = 0,
    audit: int | None = None,
    **columns: Any,
) -> "Answer":
    """Find the columns that matter for `target`, in this process, writing nothing.

    Parameters
    ----------
    frame : DataFrame or Dataset
        A data frame may hold text and missing cells.
    target : str or int, default=None
        The column to predict. A `Dataset` carries its own.
    method : estimator or function, default=None
        As in `compare`. None is `sieve`.
    top_k : int, default=None
        Keep the ranking's best `top_k` features.
    repeats : int, default=None
        The number of splits that measure how well the procedure predicts, as in `compare`.
    seed : int, default=0
        Decides the splits and each fit.
    audit : int, default=None
        Check the method on this many outcomes planted on the frame's own columns.
    **columns
        The keys of `dataset=file` that describe columns, such as `task`, `drop`, `groups`,
        `event`, `adjust`, `order` and `weights`.

    Returns
    -------
    Answer
        It has `findings` and `predict`, and shows as the report in a notebook.
    """
    top_k, repeats, seed, audit = map(_plain, (top_k, repeats, seed, audit))
    if method is None:
        default = _default("method")
        spec = MethodSpec(default.call, default.name, top_k=top_k)
    else:
        name = getattr(method, "__name__", type(method).__name__)
        spec = MethodSpec(_call(method), name, top_k=top_k)
    loader = _loader("data", frame, target, **columns)
    dataset = DatasetSpec({"_target_": loader}, "data", explain=True, audit=audit)
    study, runner = _run([spec], [dataset], repeats, seed)
    explanations = Explanations(runner, cores=None)
    study = explanations.add_to(study)
    if "data" not in explanations.models:
        raise UserError(explanations.failures.get("data") or study.jobs[0].cells[0].reason)
    return Answer(study, explanations.models["data"])


@dataclass(frozen=True, eq=False, repr=False)
class Answer:
    """What `explain` found. It prints as the terminal's answer, and a notebook shows the report."""

    _study: Study
    _model: FittedModel

    @cached_property
    def _analysis(self) -> Analysis:
        """There is no folder, so the report must name no model file."""
        [job] = self._study.jobs
        unsaved = job.explanation and replace(job.explanation, model=None)
        return analyse(replace(self._study, jobs=[replace(job, explanation=unsaved)]))

    @property
    def findings(self) -> pd.DataFrame:
        """A row for each finding and column, with the columns of findings.csv."""
        rows = pd.DataFrame(self._analysis.answers[0].rows(), columns=list(FINDING_COLUMNS))
        kinds = {"finding": int, "feature": object, "lead": bool, "direction": object}
        return rows.astype({name: kinds.get(name, float) for name in FINDING_COLUMNS})

    def predict(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A row for each of `frame`'s, as from `benchbed predict`."""
        return Model(self._model).predict(frame)

    def __repr__(self) -> str:
        from benchbed.report.terminal import summary_text

        return summary_text(self._analysis)

    def _repr_html_(self) -> str:
        from benchbed.report.page import embedded_report

        # A frame keeps the page's styles out of the notebook.
        page = html.escape(embedded_report(self._analysis))
        style = "width: 100%; height: 48rem; border: 0"
        return f'<iframe title="Report" sandbox style="{style}" srcdoc="{page}"></iframe>'


def _run(
    methods: Sequence[MethodSpec],
    datasets: Sequence[DatasetSpec],
    repeats: int | None,
    seed: int,
    metrics: Sequence[str | Callable[..., float]] = (),
) -> tuple[Study, Runner]:
    count = Holdout.repeats if repeats is None else repeats
    protocol = PluginSpec({"_target_": Holdout, "repeats": count}, "holdout")
    unset = ADAPTABLE if repeats is None else ADAPTABLE - {"protocol.repeats"}
    downstream = _default("downstream")
    specs = [
        JobSpec(m, dataset, protocol, downstream, seed, unset=unset)
        for dataset in datasets
        for m in methods
    ]
    runner = Runner(make_plan(specs), MemoryStore(), metrics=load_metrics(metrics))
    runner.inspect_data()
    study = run_plan(runner, run_here, observe=lambda event: None)
    for message in _messages(study):
        warnings.warn(message, stacklevel=3)
    return study, runner


def _plain(count: Any) -> Any:
    """A NumPy integer means what the same `int` does."""
    return int(count) if isinstance(count, np.integer) else count


def _default(group: str) -> PluginSpec:
    """The option that a command gets if it names none."""
    defaults = built_in_config("config")["defaults"]
    name = next(entry[group] for entry in defaults if isinstance(entry, dict) and group in entry)
    return PluginSpec(built_in_config(f"{group}/{name}"), name)


def _call(method: Any) -> dict[str, Any]:
    """A function, since it goes into a cell's key, and an estimator's text may omit things."""
    estimator = (
        method if hasattr(method, "fit") or not callable(method) else FunctionSelector(method)
    )
    return {"_target_": lambda: clone(estimator)}


def _loader(
    name: str, table: Data, target: str | int | None, **columns: Any
) -> Callable[[], Dataset]:
    if isinstance(table, Dataset):
        return lambda: table
    if not isinstance(table, pd.DataFrame) or target is None:
        raise UserError(f"For {name}, give a data frame and target=COLUMN, or a Dataset.")
    return lambda: to_dataset(table, target, **columns)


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
