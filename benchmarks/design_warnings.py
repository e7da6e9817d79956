"""How often the warnings of an undeclared design are given where they are due, and where not.

BENCHBED_DATA=MIRROR python benchmarks/design_warnings.py [real | simulated]
"""

import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from benchbed.data.assembly import to_dataset
from benchbed.data.planting import Planting, plant
from benchbed.data.reading import read_table

WARNINGS = {"event": "a time and an event", "order": "dataset.order=", "groups": "are alike"}
#: Each file of the mirror that holds its own target, and that target.
TABLES: dict[str, str | int] = {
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
    "wpbc/wpbc.data": 2,
}
DRAWS = 40


def given(frame: pd.DataFrame, target: str | int) -> list[str]:
    notes = " ".join(to_dataset(frame, target).notes)
    return [key for key, words in WARNINGS.items() if words in notes]


def report(case: str, results: Iterable[list[str]]) -> None:
    results = list(results)
    counts = Counter(key for keys in results for key in keys)
    print(f"{case}: {dict(counts) or 'none'} in {len(results)}", flush=True)


def real() -> None:
    mirror, rng = Path(os.environ["BENCHBED_DATA"]), np.random.default_rng(0)
    unrelated = []
    for path, target in TABLES.items():
        frame = read_table(mirror / path)
        name = frame.columns[target] if isinstance(target, int) else target
        if keys := given(frame, name):
            print(f"As published, {path}: {keys}")
        if path.startswith("ozone"):
            ozone = frame
        frame = frame.drop(columns=["MouseID", *["0"] * path.startswith("ozone")], errors="ignore")
        for rows_a_day in (1, 5):
            days = pd.Timestamp(2000, 1, 1) + pd.to_timedelta(
                rng.permutation(len(frame)) // rows_a_day, "D"
            )
            extra = pd.DataFrame({"date": days, "unit_id": rng.permutation(len(frame)) // 2})
            table = pd.concat([frame, extra], axis=1)
            by = [name] if rows_a_day == 1 else ["date", name]
            unrelated.append(given(table.sort_values(by), name))
    print(f"Published tables: {len(TABLES)}")
    report("With an unrelated date and identifier, sorted by target or by date", unrelated)

    def planted() -> Iterator[list[str]]:
        for draw in range(DRAWS):
            days = ozone.iloc[50 * draw : 50 * draw + 500].reset_index(drop=True)
            task = ("regression", "binary")[draw % 2]
            y, _ = plant(days.iloc[:, 1:-1], rng, Planting("mixed", 5, 0.7, task))
            yield given(days.iloc[:, :-1].assign(y=y), "y")

    report("500 days of ozone, with a planted outcome and independent errors", planted())


def simulated() -> None:
    def series(seed: int, persistence: float) -> list[str]:
        rng = np.random.default_rng(seed)
        X = np.c_[rng.normal(size=(365, 3)), rng.normal(size=(365, 20)).cumsum(axis=0)]
        errors = lfilter([np.sqrt(1 - persistence**2)], [1, -persistence], rng.normal(size=365))
        y = X[:, 0] + np.sin(2 * X[:, 1]) + np.abs(X[:, 3]) / X[:, 3].std() + errors
        return given(pd.DataFrame(X).assign(y=y, date=pd.date_range("2023", periods=365)), "y")

    def units(seed: int, share: float) -> list[str]:
        rng, unit = np.random.default_rng(seed), np.arange(150) // 5
        y = share**0.5 * rng.normal(size=30)[unit] + (1 - share) ** 0.5 * rng.normal(size=150)
        return given(pd.DataFrame(rng.normal(size=(150, 5))).assign(y=y, unit_id=unit), "y")

    for value in (0, 0.5, 0.9):
        case = f"365 days beside 20 random walks, errors correlated at {value}"
        report(case, (series(seed, value) for seed in range(DRAWS)))
    for value in (0, 0.3, 0.6):
        case = f"30 units of 5 rows, targets correlated at {value}"
        report(case, (units(seed, value) for seed in range(DRAWS)))


if __name__ == "__main__":
    parts = {"real": real, "simulated": simulated}
    for part in sys.argv[1:] or parts:
        parts[part]()
