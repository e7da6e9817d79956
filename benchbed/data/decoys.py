"""Extra columns for any data set, of the three kinds of Cherepanova and colleagues (2023)."""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchbed.data.dataset import Dataset
from benchbed.data.frames import as_pandas
from benchbed.errors import UserError, unknown

#: The real columns that a decoy of each kind is made from.
N_SOURCES = {"random": 0, "corrupted": 1, "products": 2}
MAX_DECOYS, MAX_CELLS = 100_000, 250_000_000


def with_decoys(
    dataset: Dataset, seed: int, decoys: int | None = None, decoy_kind: str | None = None
) -> Dataset:
    """With one seed, more decoys keep the first ones. They are made without the target."""
    kind = "random" if decoy_kind is None else decoy_kind
    if kind not in tuple(N_SOURCES):
        raise unknown("dataset.decoy_kind", kind, N_SOURCES)
    if decoys is None and decoy_kind is not None:
        raise UserError("dataset.decoy_kind needs a number of columns. Add dataset.decoys=50, say.")
    most = min(MAX_DECOYS, MAX_CELLS // len(dataset.X))
    if decoys is not None and (type(decoys) is not int or not 0 <= decoys <= most):
        raise UserError(
            f"dataset.decoys is a number of columns, from 0 to {most:,} for these rows, "
            f"not {decoys!r}."
        )
    if not decoys:
        return dataset
    frame = as_pandas(dataset.X)
    values = _sources(frame.drop(columns=list(dataset.adjust)), kind)
    rng, columns = np.random.default_rng(seed), {}
    for number in range(1, decoys + 1):
        chosen = rng.choice(values.shape[1], N_SOURCES[kind], replace=False)
        if (name := f"decoy{number}") in dataset.X.columns:
            raise UserError(f"A column is already named '{name}'. Rename it, or add no decoys.")
        columns[name] = _decoy(kind, values[:, chosen], rng)
    table = pd.concat([frame, pd.DataFrame(columns, index=frame.index)], axis=1)
    note = f"dataset.decoys added {decoys:,} made-up columns of the kind '{kind}'."
    return replace(dataset, X=table, notes=[*dataset.notes, note])


def _sources(table: pd.DataFrame, kind: str) -> np.ndarray:
    """The numeric candidates that vary, with NaN where missing."""
    table = table.loc[:, [N_SOURCES[kind] > 0 and each.kind in "biuf" for each in table.dtypes]]
    values = table.to_numpy(float, na_value=np.nan)
    values = np.where(np.isinf(values), np.nan, values)
    varies = np.fmax.reduce(values, axis=0) > np.fmin.reduce(values, axis=0)
    if varies.sum() < N_SOURCES[kind]:
        raise UserError(
            f"dataset.decoy_kind={kind} needs {N_SOURCES[kind]} numeric column(s) that vary, and "
            f"the table has {varies.sum()}. Use dataset.decoy_kind=random."
        )
    return values[:, varies]


def _decoy(kind: str, sources: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if kind == "products":
        return np.asarray(sources.prod(axis=1))
    noise = rng.normal(size=len(sources))
    return noise if kind == "random" else (sources[:, 0] + np.nanstd(sources) * noise) / 2
