"""Prints all that is inferred on ordinary real tables, each read as a file with only its target.

python benchmarks/ordinary_tables.py [--data-dir MIRROR] [--notes] [NAME ...]
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

import lifelines.datasets
import pandas as pd
import sklearn.datasets

from benchbed.errors import UserError
from benchbed.plugins.datasets.file import file

#: By path in the mirror, each table's target.
MIRROR: dict[str, str | int] = {
    **dict.fromkeys(
        [
            *("abalone/abalone.data", "airfoil/airfoil_self_noise.dat", "biodeg/biodeg.csv"),
            *("arrhythmia/arrhythmia.data", "climate/pop_failures.dat", "divorce/divorce.csv"),
            *("glass/glass.data", "housing/housing.data", "ionosphere/ionosphere.data"),
            *("ilpd/Indian Liver Patient Dataset (ILPD).csv", "libras/movement_libras.data"),
            *("magic/magic04.data", "mice/Data_Cortex_Nuclear.csv", "ozone/eighthr.data"),
            *("pendigits/pendigits.tra", "pima/pima-indians-diabetes.data"),
            *("sonar/sonar.all-data", "spambase/spambase.data"),
            *("colon/colon.mat", "leukemia/leukemia.mat", "prostate_ge/Prostate-GE.mat"),
        ],
        -1,
    ),
    "cnae/CNAE-9.data": 0,
    "hiv/PI_data.txt": "APV",
    "wpbc/wpbc.data": 1,
}
STATSMODELS = {
    "anes96": "vote",
    "cancer": "cancer",
    "ccard": "AVGEXP",
    "committee": "BILLS104",
    "copper": "WORLDCONSUMPTION",
    "cpunish": "EXECUTIONS",
    "danish_data": "lrm",
    "elnino": "DEC",
    "engel": "foodexp",
    "fair": "affairs",
    "fertility": "2010",
    "grunfeld": "invest",
    "heart": "survival",
    "interest_inflation": "R",
    "longley": "TOTEMP",
    "macrodata": "realgdp",
    "modechoice": "choice",
    "nile": "volume",
    "randhie": "mdvis",
    "scotland": "YES",
    "spector": "GRADE",
    "stackloss": "STACKLOSS",
    "star98": "NABOVE",
    "statecrime": "murder",
    "strikes": "duration",
    "sunspots": "SUNACTIVITY",
}
LIFELINES = {
    "anderson.csv": "t",
    "canadian_senators.csv": "diff_days",
    "dd.csv": "duration",
    "g3.csv": "time",
    "gbsg2.csv": "time",
    "kidney_transplant.csv": "time",
    "larynx.csv": "time",
    "lung.csv": "time",
    "lymph_node.csv": "survtime",
    "lymphoma.csv": "Time",
    "multicenter_aids_cohort.tsv": "T",
    "recur.csv": "TIME1",
    "rossi.csv": "week",
    "stanford_heart.csv": "stop",
    "waltons_dataset.csv": "T",
}
SCIKIT_LEARN = ("iris", "wine", "breast_cancer", "diabetes", "digits")


def tables(mirror: Path | None, folder: Path) -> Iterator[tuple[str, Path, str | int]]:
    def saved(name: str, frame: pd.DataFrame) -> Path:
        frame.to_csv(path := folder / f"{name}.csv", index=False)
        return path

    if mirror is not None:
        yield from ((Path(path).parent.name, mirror / path, to) for path, to in MIRROR.items())
        rebate = sorted((mirror / "rebate").glob("*.gz"))[::25]
        yield from ((f"rebate {path.name[:30]}", path, "Class") for path in rebate)
    for name in SCIKIT_LEARN:
        frame = getattr(sklearn.datasets, f"load_{name}")(as_frame=True).frame
        yield name, saved(name, frame), "target"
    for name, target in STATSMODELS.items():
        frame = import_module(f"statsmodels.datasets.{name}").load_pandas().data
        yield name, saved(name, frame), target
    shipped = Path(lifelines.datasets.__file__).parent
    yield from ((Path(name).stem, shipped / name, target) for name, target in LIFELINES.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these tables")
    parser.add_argument("--data-dir", type=Path, help="where `benchbed fetch` put the data sets")
    parser.add_argument("--notes", action="store_true", help="print every note")
    given, count = parser.parse_args(), 0
    with tempfile.TemporaryDirectory() as folder:
        for name, path, target in tables(given.data_dir, Path(folder)):
            if given.names and name not in given.names:
                continue
            count, start = count + 1, time.process_time()
            try:
                data = file(str(path), target)
            except UserError as error:
                print(f"{name}: REFUSED. {error}", flush=True)
                continue
            rows, columns = data.X.shape
            print(f"{name}: {data.task}, {rows} x {columns}, {time.process_time() - start:.1f} s")
            decided = [decision.sentence for decision in data.decisions]
            for note in data.notes:
                if given.notes or note in decided or note.startswith("Dropped"):
                    print(f"    {note}", flush=True)
    print(f"{count} tables")


if __name__ == "__main__":
    main()
