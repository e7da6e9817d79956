"""Large tables, against one default LightGBM fit: `python benchmarks/long_tables.py [SECTION]`."""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from reading import write
from table import Row, Sections, main, timed
from yardstick import against_lightgbm, cost, in_fresh_process, lightgbm_seconds

from benchbed.methods import AdaptiveGroupLasso, Sieve

LONG, LONGEST, WIDE = (100_000, 50), (1_000_000, 20), (500, 20_000)
METHODS = {
    "sieve": partial(Sieve, random_state=0),
    "agl": partial(AdaptiveGroupLasso, device="cpu", random_state=0),
}
TARGETS = {
    "sieve": {LONG: "at most 2", LONGEST: "at most 1.5, in 1.5 GB", WIDE: "at most 0.15"},
    "agl": {LONG: "at most 3", LONGEST: "at most 3", WIDE: "at most 0.25"},
}


def fits(name: str) -> Iterator[Row]:
    for size, target in TARGETS[name].items():
        yield from against_lightgbm(name, METHODS[name](n_jobs=1), *size, target)


def cores() -> Iterator[Row]:
    def wall(estimator: Any) -> float:
        return float(in_fresh_process(cost, estimator, "friedman", *LONGEST).wall_seconds)

    for name, make in METHODS.items():
        turns = [[wall(make(n_jobs=count)) for count in (1, 2)] for _ in range(2)]
        one, two = map(min, zip(*turns, strict=True))
        yield (
            f"`{name}`, 1,000,000 x 20, two cores against one; wall time",
            f"{one / two:.2f} times as fast ({one:.1f} s, {two:.1f} s)",
            "1.6",
        )


def command() -> Iterator[Row]:
    words = [sys.executable, "-m", "benchbed", "dataset=file", "dataset.target=y"]
    with tempfile.TemporaryDirectory() as folder:
        # The smaller file compiles the kernels and makes the MLflow store.
        for rows in 20_000, LONGEST[0]:
            in_fresh_process(write, Path(folder, f"{rows}.csv"), "short", rows, LONGEST[1])
            ours, megabytes = timed([*words, f"dataset.path={rows}.csv"], folder)
    theirs = lightgbm_seconds("skewed", *LONGEST)
    yield (
        "The default command on a file of 1,000,000 x 20, two cores, against LightGBM; wall time",
        f"{ours / theirs:.1f} times as long ({ours:.0f} s, {theirs:.1f} s); {megabytes:,.0f} MB",
        "at most 10",
    )


SECTIONS: Sections = {
    **{name: partial(fits, name) for name in METHODS},
    "cores": cores,
    "command": command,
}

if __name__ == "__main__":
    main(SECTIONS)
