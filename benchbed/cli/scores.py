"""Reading the table of `benchbed compare`: a row per data set, a column per method."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchbed.data.reading import read_table
from benchbed.errors import UserError


def read_scores(path: Path) -> pd.DataFrame:
    table = read_table(path, header=True)
    if table.shape[1] < 2 or table.empty:
        raise UserError(
            f"{path} has no scores. Its first column names the data sets, and each other column "
            "is a method."
        )
    names, scores = table.iloc[:, 0], table.iloc[:, 1:]
    if names.isna().any():
        raise UserError(f"A row of {path} has no data set's name in its first column. Add one.")
    if names.duplicated().any():
        raise UserError(
            f"The data set '{names[names.duplicated()].iloc[0]}' has several rows in {path}. "
            "The tests need one: give the mean of its runs."
        )
    numbers = scores.apply(pd.to_numeric, errors="coerce").astype(float)
    for row, column in np.argwhere((scores.notna() & ~np.isfinite(numbers)).to_numpy()):
        raise UserError(
            f"The score of {scores.columns[column]} on {names.iloc[row]} is "
            f"'{scores.iloc[row, column]}'. Give a number, or leave the cell empty."
        )
    labels = names.astype(str)
    return numbers.set_axis(labels.str.removesuffix(".0") if names.dtype.kind == "f" else labels)
