"""How well the separator of a file is found, and what loading a table costs as it grows.

python benchmarks/reading.py [separators | sizes]
"""

import csv
import multiprocessing
import resource
import sys
import tempfile
import time
from collections import Counter
from itertools import product
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

from benchbed.data.tables.delimited import sniff_separator
from benchbed.plugins.datasets.file import file

SHAPES = [(10_000, 50), (100_000, 50), (70, 5_000), (200, 2_000), (200, 20_000)]


def separators(folder: Path) -> None:
    rng = np.random.default_rng(0)
    right: Counter[str] = Counter()
    cases = list(
        product(",;\t ", ".,", [2, 6], [True, False], ["", "Sales, 2024\n"], [None, "Paris, TX"])
    )
    for separator, decimal, width, header, title, label in cases:
        frame = pd.DataFrame(rng.normal(size=(30, width)).round(2)).add_prefix("x")
        if label:
            frame["town"] = rng.choice([label, "Rome"], 30)
        text = title + frame.to_csv(sep=separator, decimal=decimal, header=header, index=False)
        (folder / "case.csv").write_text(text)
        # pandas gives csv.Sniffer the first line when sep=None.
        right["pandas"] += csv.Sniffer().sniff(text.splitlines(True)[0]).delimiter == separator
        found = duckdb.execute("SELECT Delimiter FROM sniff_csv(?)", [str(folder / "case.csv")])
        right["DuckDB"] += found.fetchall() == [(separator,)]
        right["DuckDB as benchbed asks it"] += sniff_separator(text) == separator
    for reader, count in right.items():
        print(f"{reader}: {count} of {len(cases)}")


def sizes(folder: Path) -> None:
    for rows, columns in SHAPES:
        path = folder / "table.csv"
        values = np.random.default_rng(0).normal(size=(rows, columns))
        names = ",".join(f"x{column}" for column in range(columns))
        np.savetxt(path, values, "%.4f", ",", header=names, comments="")
        # A fresh process, so that its peak memory is this table's.
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            seconds, megabytes = pool.apply(_load, [path])
        print(f"{rows:,} x {columns:,}: {seconds:.1f} s of CPU, peak {megabytes:,.0f} MB")


def _load(path: Path) -> tuple[float, float]:
    start = time.process_time()
    file(str(path), -1)
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


if __name__ == "__main__":
    parts = {"sizes": sizes, "separators": separators}
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or parts:
            parts[part](Path(scratch))
