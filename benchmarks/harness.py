"""What the harness itself costs: `python benchmarks/harness.py [SECTION...]`."""

import os
import statistics
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
from table import Row, main, timed

TRIVIAL_METHOD = "_target_: sklearn.dummy.DummyClassifier"
PYTHON = sys.executable
WITH_CPU_TIME = (
    "import pathlib, time; from benchbed.cli.main import main; assert not main(); "
    "pathlib.Path('cpu').write_text(str(time.process_time()))"
)


def benchbed(folder: Path, *words: str) -> tuple[float, float]:
    return timed([PYTHON, "-m", "benchbed", "out=out", *words], folder)


def cells(folder: Path) -> list[Row]:
    """A method that costs nothing, on 10 data sets, so that all the time is the harness's."""
    (folder / "trivial.yaml").write_text(TRIVIAL_METHOD)

    def sweep(count: int, cache: str) -> tuple[float, float]:
        words = ["-m", "method=trivial.yaml", "dataset=xor", "dataset.n_samples=range(100,110)"]
        return benchbed(folder, *words, f"protocol.repeats={count // 10}", f"cache_dir={cache}")

    sweep(20, "warm-up")
    (base_time, base_memory), small, large = (sweep(n, f"c{n}") for n in (20, 1000, 10_000))
    again = sweep(1000, "c1000")[0]
    fitted = (~pd.read_csv(folder / "out" / "results.csv")["reused"]).sum()
    times = [(run[0] - base_time) / (n - 20) * 1e3 for run, n in ((small, 1000), (large, 10_000))]
    return [
        ("A finished 1,000-cell sweep, again", f"{fitted} fits, {again:.1f} s", "no fit"),
        (
            "Time per cell beyond start-up, at 1,000 and 10,000 cells",
            "{:.1f} and {:.1f} ms".format(*times),
            "no growth",
        ),
        (
            "Peak memory at 20, 1,000 and 10,000 cells",
            f"{base_memory:.0f}, {small[1]:.0f} and {large[1]:.0f} MB",
            "no growth per cell",
        ),
    ]


def dask(folder: Path) -> list[Row]:
    """Trivial cells on a cluster of this machine, whose scheduler runs in the command's process."""
    (folder / "trivial.yaml").write_text(TRIVIAL_METHOD)

    def sweep(launcher: str, count: int) -> tuple[float, float]:
        """Wall seconds, and the CPU seconds of the command's own process."""
        words = ["-m", "method=trivial.yaml", "dataset=xor", "dataset.n_samples=range(100,110)"]
        words += [f"protocol.repeats={count // 10}", f"cache_dir={launcher}{count}", "out=out"]
        words += [f"hydra/launcher={launcher}", "n_jobs=2", "tracking.uri=none"]
        wall = timed([PYTHON, "-c", WITH_CPU_TIME, *words], folder)[0]
        return wall, float((folder / "cpu").read_text())

    local, small, large = sweep("basic", 2000), sweep("dask", 20), sweep("dask", 2000)
    return [
        (
            "2,000 short cells on two Dask workers against two local workers",
            f"{large[0] / local[0]:.2f} times as long ({large[0]:.0f} s, {local[0]:.0f} s)",
            "at most 1.3",
        ),
        (
            "CPU time of the command and the scheduler for each cell on Dask",
            f"{(large[1] - small[1]) / 1980 * 1e3:.1f} ms",
            "",
        ),
    ]


def cores(folder: Path) -> list[Row]:
    words = ["-m", "method=gl,erm_agl,agl,svm", "dataset=xor,pcirc,wdbc,wine"]
    benchbed(folder, *words, "protocol.repeats=1", "cache_dir=warm-up")
    one, two = (
        benchbed(folder, *words, "protocol.repeats=30", f"n_jobs={n}", f"cache_dir=n{n}")[0]
        for n in (1, 2)
    )
    return [("Two cores against one", f"{one / two:.2f} times ({one:.0f} s, {two:.0f} s)", "1.6")]


def command(folder: Path) -> list[Row]:
    """Medians of five interleaved runs, after one that compiles and makes the MLflow store."""
    imports = [PYTHON, "-c", "import sklearn, numba, mlflow"]
    rounds = [
        [
            *(
                benchbed(folder, f"method={method}", "dataset=divorce", f"cache_dir=r{n}")[0]
                for method in ("agl", "svm")
            ),
            timed(imports, folder)[0],
        ]
        for n in range(6)
    ]
    agl, svm, floor = (statistics.median(times) for times in zip(*rounds[1:], strict=True))
    return [
        (
            f"`method=agl dataset=divorce` against {name}",
            f"{agl / other:.2f} times as long ({agl:.1f} s, {other:.1f} s)",
            f"at most {target}",
        )
        for name, other, target in (
            ("`method=svm`", svm, 2),
            ("importing scikit-learn, Numba, MLflow", floor, 1.7),
        )
    ]


def in_empty_folder(section: Callable[[Path], list[Row]]) -> list[Row]:
    os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_TRACKING_URI": "sqlite:///mlflow.db"}
    with tempfile.TemporaryDirectory() as scratch:
        return section(Path(scratch))


SECTIONS = {each.__name__: partial(in_empty_folder, each) for each in (command, cells, cores, dask)}

if __name__ == "__main__":
    main(SECTIONS)
