"""What the result files, the page and the terminal summary cost as a study grows.

python benchmarks/reporting.py
"""

import io
import tempfile
import time
from pathlib import Path

import numpy as np
from rich.console import Console

from benchbed.analysis.analyse import analyse
from benchbed.report.files import write_tables
from benchbed.report.page import write_report
from benchbed.report.terminal import print_summary
from benchbed.results.study import Cell, DatasetInfo, Job, Study, Variant
from benchbed.tasks import BINARY

#: Methods, data sets, splits and features.
SHAPES = [(1, 1, 10, 54), (5, 20, 10, 50), (5, 200, 10, 50), (5, 20, 100, 50), (15, 20, 10, 5000)]


def invented_study(n_methods: int, n_datasets: int, n_splits: int, n_features: int) -> Study:
    rng = np.random.default_rng(0)

    def cell(split: int) -> Cell:
        scores = rng.random(n_features)
        selected = scores > 0.8
        metrics = {"accuracy": rng.uniform(0.8, 1), "baseline": 0.5, "n_train": 70, "n_test": 30}
        metrics |= {"n_selected": selected.sum(), "fit_seconds": rng.random()}
        return Cell(split, "ok", metrics=metrics, selected=selected, scores=scores)

    info = DatasetInfo(BINARY, 100, [f"x{at}" for at in range(n_features)])
    datasets = {f"set{at}": info for at in range(n_datasets)}
    jobs = [
        Job(Variant(f"method{at}"), Variant(name), [cell(split) for split in range(n_splits)])
        for name in datasets
        for at in range(n_methods)
    ]
    return Study(jobs, datasets)


def main() -> None:
    print("methods  data sets  splits  features   cells  CPU seconds  ms per cell")
    for methods, datasets, splits, features in SHAPES:
        study = invented_study(methods, datasets, splits, features)
        with tempfile.TemporaryDirectory() as folder:
            start = time.process_time()
            analysis = analyse(study)
            write_tables(analysis, Path(folder))
            write_report(analysis, Path(folder))
            print_summary(analysis, Console(file=io.StringIO()))
            seconds = time.process_time() - start
        cells = methods * datasets * splits
        print(
            f"{methods:7} {datasets:10} {splits:7} {features:9} {cells:7} "
            f"{seconds:12.2f} {1000 * seconds / cells:12.2f}"
        )


if __name__ == "__main__":
    main()
