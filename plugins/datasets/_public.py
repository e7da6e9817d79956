"""What the loaders of public data sets share."""

from pathlib import Path
from typing import Any

import pandas as pd

from benchbed.data.dataset import Dataset
from benchbed.data.download import read_manifest, verified_files

WHITESPACE = r"\s+"


class PublicFiles:
    """A data set's manifest, and its verified files in the manifest's order."""

    def __init__(self, name: str, data_dir: str | None) -> None:
        self.manifest = read_manifest(name)
        self.paths: list[Path] = verified_files(self.manifest, data_dir)

    def read(self, sep: str = ",", skiprows: int = 0) -> pd.DataFrame:
        """All parts, one below the other, under the manifest's column names."""
        names = list(self.manifest.columns) or None
        parts = [
            pd.read_csv(path, sep=sep, names=names, skiprows=skiprows, na_values="?")
            for path in self.paths
        ]
        return pd.concat(parts, ignore_index=True)

    def dataset(self, frame: pd.DataFrame, task: str = "binary", **fields: Any) -> Dataset:
        """The last column of `frame` is the target."""
        X = frame.iloc[:, :-1].reset_index(drop=True)
        if all(map(pd.api.types.is_numeric_dtype, X.dtypes)):
            X = pd.DataFrame(X.to_numpy(float), columns=X.columns)
        else:
            X = X.astype(dict.fromkeys(X.select_dtypes("number"), float))
        y = frame.iloc[:, -1]
        return Dataset(X, y.to_numpy(), task, target=y.name, notes=self.manifest.warnings, **fields)
