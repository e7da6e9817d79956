"""A fitted model, its file, and its predictions of new rows. See docs/model.md."""

from collections.abc import Collection
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

from benchbed.model.calibration import Predictions
from benchbed.model.fitted import FittedModel

__all__ = ["FittedModel", "Predictions", "load"]


def load(path: str | PathLike[str], trusted: Collection[str] = ()) -> Any:
    """A saved model, with `predict(frame)` and `features`: a `benchbed.model.raw.Model`.

    Parameters
    ----------
    path : str or path
        A result folder, or a model's file.
    trusted : list of str, default ()
        For a third party's estimator: the full names of the types that loading may import and
        build, beyond those that skops trusts. The error lists the ones needed.
    """
    # Every fit imports this package. A plain import would put the file format and the table
    # reader into the cache key of every cell.
    files = import_module(f"{__name__}.files")
    return files.load(Path(path).expanduser(), [trusted] if isinstance(trusted, str) else trusted)
