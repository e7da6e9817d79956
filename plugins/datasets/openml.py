"""Any table of OpenML, through scikit-learn."""

import socket
import warnings
from http.client import HTTPException
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import fetch_openml

from benchbed.data.dataset import Dataset
from benchbed.data.download.cache import cache_folder
from benchbed.errors import UserError
from benchbed.plugins.datasets._generated import MAX_CELLS, check_count

#: A server that sends nothing for this long has failed.
TIMEOUT_SECONDS = 60


def openml(
    id: int | None = None,
    target: str | None = None,
    task: str | None = None,
    data_dir: str | None = None,
) -> Dataset:
    """The table as published, without the columns that OpenML marks as identifiers or to ignore.

    Parameters
    ----------
    id : int
        Its number on openml.org, which fixes its version.
    target : str, optional
        By default the one that OpenML names.
    task : str, optional
        By default classes for a nominal target, and else regression.
    data_dir : str, optional
        The mirror of the public data sets. It may hold a copy of the cache's folder `openml`.
    """
    if id is None:
        raise UserError("Name the table by its number on openml.org: dataset=openml dataset.id=31")
    check_count("id", id, 1)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        found = _fetch(id, target, data_dir)
    if len(found.target_names) != 1:
        named = ", ".join(found.target_names) or "none"
        raise UserError(f"OpenML names as its target: {named}. Choose one with dataset.target.")
    [name], X, details = found.target_names, found.data, found.details
    if not isinstance(X, pd.DataFrame):
        X = _dense(X, found.feature_names, found.categories)
    y = pd.Series(found.target)
    if task is None:
        task = "binary" if y.nunique() == 2 else "multiclass"
        task = "regression" if y.dtype.kind in "iuf" else task
    credit = (
        f"OpenML's data set {id} is {details['name']}, version {details['version']}. Its licence "
        f"is '{details.get('licence', 'not stated')}'; for whom to cite, see {found.url}."
    )
    said = (str(each.message) for each in caught if each.category is UserWarning)
    notes = [credit, *(text for text in dict.fromkeys(said) if "network error" not in text)]
    return Dataset(X, y.to_numpy(), task, target=name, notes=notes)


def _fetch(id: int, target: str | None, data_dir: str | None) -> Any:
    described = Path("openml", "openml.org", "api", "v1", "json", "data", f"{id}.gz")
    home = Path(data_dir) if data_dir and Path(data_dir, described).is_file() else cache_folder()
    column = "default-target" if target is None else str(target)
    before = socket.getdefaulttimeout()
    socket.setdefaulttimeout(TIMEOUT_SECONDS)  # fetch_openml takes none.
    try:
        return fetch_openml(data_id=id, target_column=column, data_home=home)
    except (OSError, HTTPException) as error:
        raise UserError(
            f"OpenML's data set {id} could not be downloaded: {getattr(error, 'reason', error)}. "
            f"Try again, or copy the folder {home / 'openml'} from a machine that has it."
        ) from error
    except (ValueError, KeyError) as error:
        raise UserError(
            f"OpenML's data set {id} cannot be used: {error.args[0]} "
            "Check dataset.id and dataset.target on openml.org."
        ) from error
    finally:
        socket.setdefaulttimeout(before)


def _dense(matrix: Any, names: list[str], levels: dict[str, list[str]]) -> pd.DataFrame:
    """A sparse table holds each level of a nominal column as its position."""
    if (cells := matrix.shape[0] * matrix.shape[1]) > MAX_CELLS:
        raise UserError(f"It has {cells:,} cells, over the limit of {MAX_CELLS:,}. Choose another.")
    X = pd.DataFrame(matrix.toarray(), columns=names)
    for name in levels.keys() & set(names):
        codes = np.nan_to_num(X[name], nan=-1).astype(int)
        X[name] = pd.Categorical.from_codes(codes, levels[name])
    return X
