"""Real columns with a known outcome."""

import inspect
from collections.abc import Mapping
from importlib.metadata import entry_points
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from benchbed.data.assembly import Features
from benchbed.data.dataset import Dataset
from benchbed.data.planting import LEARNED, SIGNAL, Planting, lesson, plant
from benchbed.data.sparse_frame import SparseFrame
from benchbed.design import at_rows
from benchbed.errors import UserError, unknown
from benchbed.loading.targets import locate
from benchbed.plugins.datasets._generated import check_count
from benchbed.plugins.datasets.file import features
from benchbed.tasks import as_task, infer_task
from benchbed.yaml_file import read_yaml


def planted(
    seed: int = 0,
    base: str | None = None,
    shape: str = "mixed",
    n_true: int | None = None,
    signal: float | None = None,
    task: str | None = None,
    max_rows: int | None = None,
    data_dir: str | None = None,
    censoring: float | None = None,
    teacher: str | None = None,
    **options: Any,
) -> Dataset:
    """The columns of another data set, with an outcome made from a random few of them.

    Parameters
    ----------
    seed : int, default 0
        Decides the rows, the true columns, their effects and the noise.
    base : str, optional
        A data set's name, or `file`. By default `file` if `path` is given, and else `wdbc`.
    shape : {"linear", "curved", "step", "product", "mixed", "learned"}, default "mixed"
        `learned` is a model of the base's own target. It keeps that target's kind and noise, unless
        `task` or `signal` is given.
    n_true : int, optional
        The number of true columns. By default 5, or 3 under 150 rows; if learned, 6 or half the
        columns. With 0 the outcome is noise.
    signal : float, default 0.7
        The share of the outcome's variance that they explain, before any cut into classes.
    task : {"regression", "binary", "multiclass", "survival"}, default "regression"
        A number; that number cut into two or three classes of equal size; or a censored time,
        which is the shorter the higher the number.
    max_rows : int, optional
        Draw at most this many of the rows.
    data_dir : str, optional
        The mirror of the public data sets.
    censoring : float, optional
        For survival, the share of the rows that are censored. By default 0.4.
    teacher : {"boosting", "forest", "network", "kernel"}, optional
        The model of a learned outcome. By default the seed picks one.
    **options
        The base's own settings, such as `path`. A table's `target`, if named, is left out.
    """
    settings = Planting(shape, n_true, signal, task, censoring, teacher)
    if max_rows is not None:
        check_count("max_rows", max_rows, 10)
    if base is None:
        base = "file" if "path" in options else "wdbc"
    source = _load(str(base), options, {"seed": seed, "data_dir": data_dir})
    # Apart from the stream of a base that is itself generated from this seed.
    rng = np.random.default_rng(seed).spawn(1)[0]
    rows = np.sort(rng.permutation(len(source.X))[:max_rows])
    is_sparse = isinstance(source.X, SparseFrame)
    X = source.X.rows(rows).dense() if is_sparse else source.X.iloc[rows].reset_index(drop=True)
    adjust = getattr(source, "adjust", ())
    real = lesson(source.y[rows], as_task(source.task)) if isinstance(source, Dataset) else None
    y, roles = plant(X.drop(columns=list(adjust)), rng, settings, real)
    by_row = ("groups", "test_rows", "weights", "order")
    design: dict[str, Any] = {name: at_rows(getattr(source, name, None), rows) for name in by_row}
    return Dataset(
        X,
        y,
        infer_task(y, task or ("classification" if y.dtype.kind == "i" else "regression")),
        roles=roles,
        target="planted outcome",
        # A public data set's notes are about its own outcome. A file's say how it was read.
        notes=source.notes if base == "file" else (),
        adjust=adjust,
        # Its noise is independent, so there is no hidden dependence to look for.
        is_checked=True,
        design_names=getattr(source, "design_names", {}),
        **design,
    )


def _implied_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Only a learned outcome has a kind and a noise of its own."""
    usual = {} if settings["shape"] == LEARNED else {"signal": SIGNAL, "task": "regression"}
    return {key: value for key, value in usual.items() if settings[key] is None}


planted.implied_settings = _implied_settings  # type: ignore[attr-defined]


def _load(base: str, options: Mapping[str, Any], context: Mapping[str, Any]) -> Dataset | Features:
    target = _target(base)
    parameters = inspect.signature(locate(target)).parameters
    own = [*inspect.signature(planted).parameters][:-1]
    for key in options:
        if key not in parameters:
            keys = dict.fromkeys(f"dataset.{k}" for k in (*own, *parameters) if k not in context)
            raise unknown(f"setting of planted on {base}:", f"dataset.{key}", keys)
    if base == "file" and options.get("path") is None:
        raise UserError("Name the table: dataset=planted dataset.base=file dataset.path=my.csv")
    if base == "file" and options.get("target") is None:
        return features(**{key: value for key, value in options.items() if key != "target"})
    supplied = {key: value for key, value in context.items() if key in parameters}
    dataset = locate(target)(**options, **supplied)
    if not isinstance(dataset, Dataset):
        raise UserError(f"dataset.base={base} must return a benchbed.data.Dataset.")
    return dataset


def _target(base: str) -> str:
    """Of a built-in data set, of one that a package provides, or of `file.py:function`."""
    if ".py:" in base:
        return base
    built_in = {
        path.stem: path for path in Path(str(files("benchbed.conf"))).glob("dataset/*.yaml")
    }
    del built_in["planted"]
    if base in built_in:
        return read_yaml(built_in[base])["_target_"]
    provided = entry_points(group="benchbed.datasets")
    if base in provided.names:
        return provided[base].value
    if Path(base).suffix:
        raise UserError(
            f"dataset.base takes a data set's name, not '{base}'. For a table, write "
            "dataset.base=file dataset.path=my.csv; for a function, dataset.base=mine.py:NAME."
        )
    raise unknown("dataset.base", base, sorted({*built_in, *provided.names}))
