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

from benchbed.analysis.analyse import Analysis, analyse
from benchbed.analysis.answer import FINDING_COLUMNS
from benchbed.analysis.effects import EFFECT_COLUMNS
from benchbed.data.assembly import to_dataset
from benchbed.data.dataset import Dataset
from benchbed.data.frames import as_pandas
from benchbed.errors import UserError
from benchbed.estimators.functions import FunctionSelector
from benchbed.execution.spec import (
    ADAPTABLE,
    DatasetSpec,
    JobSpec,
    MethodSpec,
    PluginSpec,
    built_in_option,
)
from benchbed.metrics.loading import load_metrics
from benchbed.model import FittedModel
from benchbed.model.raw import Model
from benchbed.results.explanation import SavedModel
from benchbed.results.formats import to_plain
from benchbed.results.store import MemoryStore
from benchbed.results.study import Study
from benchbed.results.table import result_columns, result_row
from benchbed.run_study import FinishedStudy, prepare_study, run_study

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
    protocol: Any = None,
    downstream: Any = None,
    score_with: str = "own",
) -> pd.DataFrame:
    """Score each method on the same splits of each table, in this process, writing nothing.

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
    protocol : str or splitter, default=None
        A built-in's name, such as "kfold", or a scikit-learn splitter. None is 70/30 splits.
    downstream : str or estimator, default=None
        The model that predicts from a selection: a built-in's name, or an estimator. None is "svm".
    score_with : {"own", "downstream"}, default="own"
        As the key `score_with`.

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
    jobs = _jobs(specs, datasets, repeats, seed, protocol, downstream, score_with)
    return _results(_run(jobs, metrics).study)


def explain(
    frame: Data,
    target: str | int | None = None,
    *,
    method: Any = None,
    top_k: int | None = None,
    repeats: int | None = None,
    seed: int = 0,
    audit: int | None = None,
    model: str = "best",
    protocol: Any = None,
    downstream: Any = None,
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
    model : {"best", "findings"}, default="best"
        As the key `dataset.model`: what `predict` uses.
    protocol, downstream : default=None
        As in `compare`.
    **columns
        The keys of `dataset=file` that describe columns, such as `task`, `drop`, `groups`,
        `event`, `adjust`, `order` and `weights`.

    Returns
    -------
    Answer
        It has `findings`, `effects` and `predict`, and shows as the report in a notebook.
    """
    top_k, repeats, seed, audit = map(_plain, (top_k, repeats, seed, audit))
    if method is None:
        default = built_in_option("method")
        spec = MethodSpec(default.call, default.name, top_k=top_k)
    else:
        name = getattr(method, "__name__", type(method).__name__)
        spec = MethodSpec(_call(method), name, top_k=top_k)
    loader = _loader("data", frame, target, **columns)
    dataset = DatasetSpec({"_target_": loader}, "data", explain=True, audit=audit, model=model)
    finished = _run(_jobs([spec], [dataset], repeats, seed, protocol, downstream))
    if "data" not in finished.models:
        raise UserError(next(iter(finished.failures), finished.study.jobs[0].cells[0].reason))
    return Answer(_without_callables(finished.study), finished.models["data"])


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
        kinds = {
            "finding": int,
            "feature": object,
            "lead": bool,
            "direction": object,
            "class": object,
        }
        return rows.astype({name: kinds.get(name, float) for name in FINDING_COLUMNS})

    @property
    def effects(self) -> pd.DataFrame:
        """A row for each column and contrast, with the columns of effects.csv."""
        rows = pd.DataFrame(self._analysis.answers[0].effect_rows(), columns=list(EFFECT_COLUMNS))
        return rows.astype(dict.fromkeys(("estimate", "low", "high", "p_value"), float))

    @property
    def saved(self) -> SavedModel:
        """What `predict` uses: its `kind`, and the `features` that it needs."""
        explanation = self._study.jobs[0].explanation
        assert explanation is not None
        assert explanation.saved is not None
        return explanation.saved

    def predict(self, frame: pd.DataFrame, at: float | None = None) -> pd.DataFrame:
        """A row for each of `frame`'s, as from `benchbed predict`."""
        return Model(self._model).predict(frame, at)

    def __repr__(self) -> str:
        from benchbed.report.terminal import summary_text

        return summary_text(self._analysis)

    def _repr_html_(self) -> str:
        from benchbed.report.page import embedded_report

        # A frame keeps the page's styles out of the notebook.
        page = html.escape(embedded_report(self._analysis))
        style = "width: 100%; height: 48rem; border: 0"
        return f'<iframe title="Report" sandbox style="{style}" srcdoc="{page}"></iframe>'


def _jobs(
    methods: Sequence[MethodSpec],
    datasets: Sequence[DatasetSpec],
    repeats: int | None,
    seed: int,
    protocol: Any,
    downstream: Any,
    score_with: str = "own",
) -> list[JobSpec]:
    splits, unset = _plugin("protocol", protocol), ADAPTABLE if protocol is None else frozenset()
    if repeats is not None:
        if not isinstance(protocol, str | None):
            raise UserError("A splitter decides its own number of splits. Remove repeats.")
        splits = replace(splits, call={**splits.call, "repeats": repeats})
        unset -= {"protocol.repeats"}
    predictor = _plugin("downstream", downstream)
    return [
        JobSpec(method, dataset, splits, predictor, seed, score_with=score_with, unset=unset)
        for dataset in datasets
        for method in methods
    ]


def _run(
    jobs: Sequence[JobSpec], metrics: Sequence[str | Callable[..., float]] = ()
) -> FinishedStudy:
    notes: list[str] = []
    finished = run_study(prepare_study(jobs, MemoryStore(), load_metrics(metrics), notes.append))
    for job in finished.study.jobs:
        for cell in job.cells:
            texts = cell.warnings if cell.status == "ok" else [f"{cell.status}. {cell.reason}"]
            notes += [f"{job.method.label} on {job.dataset.label}: {text}" for text in texts]
    for text in dict.fromkeys(notes):
        warnings.warn(text, stacklevel=3)
    return finished


def _plain(count: Any) -> Any:
    """A NumPy integer means what the same `int` does."""
    return int(count) if isinstance(count, np.integer) else count


def _plugin(group: str, given: Any) -> PluginSpec:
    if isinstance(given, str | None):
        return built_in_option(group, given)
    return PluginSpec({"_target_": lambda: clone(given, safe=False)}, type(given).__name__)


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
    if not isinstance(table := as_pandas(table), pd.DataFrame) or target is None:
        raise UserError(f"For {name}, give a data frame and target=COLUMN, or a Dataset.")
    return lambda: to_dataset(table, target, **columns)


def _without_callables(study: Study) -> Study:
    """The functions in its configurations hold the user's table, and cannot be pickled."""
    jobs = [replace(job, config=to_plain(job.config)) for job in study.jobs]
    references = {
        k: replace(job, config=to_plain(job.config)) for k, job in study.references.items()
    }
    return replace(study, jobs=jobs, references=references)


def _results(study: Study) -> pd.DataFrame:
    rows, metrics = [], study.metrics
    for job in study.jobs:
        features = np.array(study.datasets[job.dataset.label].features)
        for cell in job.cells:
            selected = None if cell.selected is None else features[cell.selected].tolist()
            rows.append([*result_row(job, cell, metrics), selected])
    table = pd.DataFrame(rows, columns=[*result_columns(metrics), "selected"])
    return table.astype(dict.fromkeys(metrics, float))
