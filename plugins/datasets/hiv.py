"""Resistance of HIV to seven drugs: real data with an answer from a separate study."""

import numpy as np
import pandas as pd

from benchbed.data.dataset import Dataset, Roles
from benchbed.errors import unknown
from benchbed.plugins.datasets._public import PublicFiles

DRUGS = ("APV", "ATV", "IDV", "LPV", "NFV", "RTV", "SQV")
#: A mutation seen in fewer samples gets no column.
MIN_SAMPLES = 3


def hiv(data_dir: str | None = None, drug: str = "APV") -> Dataset:
    """The log of the resistance to `drug`, prepared as by Barber and Candès.

    Column `P82.A` is 1 where a sample has alanine at position 82 of the protease.
    """
    if str(drug).upper() not in DRUGS:
        raise unknown("dataset.drug", drug, DRUGS)
    drug = drug.upper()
    files = PublicFiles("hiv", data_dir)
    samples = pd.read_csv(files.paths[0], sep="\t", keep_default_na=False, dtype=str)
    residues = samples.filter(regex=r"^P\d+$")
    readable = residues.apply(lambda cells: cells.str.fullmatch(r"[-.]|[A-Zid]+")).all(axis=1)
    kept = readable & (samples[drug] != "NA")
    X = pd.DataFrame(
        {
            f"{position}.{letter}": cells.str.contains(letter, regex=False)
            for position, cells in residues[kept].items()
            for letter in sorted(set("".join(cells)) - set("-."))
        }
    )
    X = X.loc[:, X.sum() >= MIN_SAMPLES]
    X = X.loc[:, ~X.T.duplicated(keep=False)]
    listed = set(pd.read_csv(files.paths[1], sep="\t", header=None)[0])
    resistance = np.log(samples.loc[kept, drug].astype(float)).rename(f"log resistance to {drug}")
    return files.dataset(X.join(resistance), "regression", roles=_roles(X, listed))


def position_of(column: str) -> int:
    """82 for `P82.A`."""
    return int(column[1:].partition(".")[0])


def _roles(X: pd.DataFrame, listed: set[int]) -> Roles:
    """The list names positions, so each one's commonest mutation stands for its others."""
    commonest: dict[int, str] = {}
    copies = {}
    for column in X.sum().sort_values(ascending=False, kind="stable").index:
        position = position_of(column)
        if position in listed and commonest.setdefault(position, column) != column:
            copies[column] = commonest[position]
    return Roles(sorted(commonest.values(), key=position_of), copies)
