"""What reading a user's table costs, with every check of it, against pandas.read_csv.

python benchmarks/reading.py [long | wide]
"""

import resource
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv
from table import Row, main
from yardstick import in_fresh_process, table

KINDS = {
    "short": "four decimals",
    "full": "all digits",
    "untidy": "a text column, classes and 5% missing cells",
}
TARGET = "at most 2, in 1 GB"


def write(path: Path, kind: str, rows: int, columns: int) -> None:
    X, y, _ = table("skewed", rows, columns - 1)
    rng, digits = np.random.default_rng(1), 17 if kind == "full" else 4
    cells = {
        f"x{j}": pa.array(
            X[:, j].round(digits), mask=rng.random(rows) < 0.05 if kind == "untidy" else None
        )
        for j in range(columns - 1)
    }
    cells["y"] = pa.array(y.round(digits))
    if kind == "untidy":
        cells["x0"] = pa.array(["Lyon", "Paris, TX", "Rome"]).take(rng.integers(0, 3, rows))
        cells["y"] = pa.array(["no", "yes"]).take((y > np.median(y)).astype(int))
    csv.write_csv(pa.table(cells), path)


def cost(path: Path) -> tuple[float, float, float, float]:
    """CPU seconds: our reading, that with our checks, and pandas's. Then our peak megabytes."""
    from benchbed.data.assembly import to_dataset
    from benchbed.data.reading import load_table

    start = time.process_time()
    loaded = load_table(str(path), names=["y"])
    read = time.process_time() - start
    to_dataset(loaded.frame, "y", notation=loaded.notation)
    checked = time.process_time() - start
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    del loaded
    start = time.process_time()
    pd.read_csv(path)
    return read, checked, time.process_time() - start, megabytes


def measured(kind: str, rows: int, columns: int, target: str) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        # A new process starts with the peak memory of its parent, so this one stays small.
        in_fresh_process(write, path, kind, rows, columns)
        read, ours, theirs, megabytes = in_fresh_process(cost, path)
    return (
        f"Reading and checking a CSV file, {rows:,} x {columns:,}, {KINDS[kind]}, against "
        "`pandas.read_csv`",
        f"{ours / theirs:.2f} times as long ({ours:.2f} s, {theirs:.2f} s), and "
        f"{read / theirs:.2f} without the checks; {megabytes:,.0f} MB",
        target,
    )


def long() -> Iterator[Row]:
    for kind in KINDS:
        yield measured(kind, 1_000_000, 20, TARGET)
    yield measured("untidy", 100_000, 20, "a tenth of the last row's time and memory, or more")


def wide() -> Iterator[Row]:
    yield measured("short", 200, 20_000, "none")


if __name__ == "__main__":
    main({"long": long, "wide": wide})
