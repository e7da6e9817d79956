"""Freeze what a release stores: `python tests/stored/freeze.py NAME`, with that release installed.

Writes NAME.tar.xz beside this file: result folders, their cache and their MLflow store, all from
synthetic data. `--basic` leaves out the commands that the first release did not have.
"""

import os
import shlex
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd

BASIC = [
    "-m method=svm,lasso,mutual_info dataset=friedman1,xor seed=3 dataset.n_samples=90 "
    "protocol.repeats=2 method.cv=2 out=sweep",
    "method=lasso dataset=xor dataset.n_samples=60 protocol=kfold protocol.folds=3 method.cv=2 "
    "out=folds",
    "method=lasso dataset=xor dataset.n_samples=60 protocol=full method.cv=2 out=full",
    "method=lasso dataset=file dataset.path=table.csv dataset.target=y dataset.groups=unit "
    "protocol.repeats=2 out=table",
]
FURTHER = [
    "dataset=file dataset.path=trial.csv dataset.target=months dataset.event=relapse "
    "dataset.adjust=age protocol.repeats=2 out=trial",
    "predict table table.csv out=table-predictions.csv",
    "predict trial trial.csv out=trial-predictions.csv",
    "report sweep store=board.csv",
    "report leaderboard=board.csv out=board",
]


def write_tables(folder):
    rng = np.random.default_rng(0)
    dose, noise = rng.normal(size=(2, 90)).round(2)
    site, age = rng.choice(["north", "south", "east"], 90), rng.integers(30, 80, 90)
    columns = {"dose": dose, "site": site, "noise": noise}
    y = np.where(dose + (site == "south") + rng.normal(0, 0.6, 90) > 0.4, "ill", "well")
    units = [f"u{row // 3}" for row in range(90)]
    pd.DataFrame({"unit": units, **columns, "y": y}).to_csv(folder / "table.csv", index=False)
    event, end = rng.exponential(20 * np.exp(-dose - (age - 55) / 30)), rng.uniform(5, 60, 90)
    outcome = {"months": (np.minimum(event, end) + 0.1).round(1), "relapse": 1 * (event < end)}
    pd.DataFrame({"age": age, **columns, **outcome}).to_csv(folder / "trial.csv", index=False)


def rename_folder_in_store(folder):
    """MLflow stores absolute paths. The sample's are those of a folder that has been moved."""
    with closing(sqlite3.connect(folder / "mlflow.db", isolation_level=None)) as store:
        for table, column in ("experiments", "artifact_location"), ("runs", "artifact_uri"):
            update = f"UPDATE {table} SET {column} = replace({column}, ?, '/study')"
            store.execute(update, [str(folder)])
        store.execute("VACUUM")


def without_owner(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return None if member.name.endswith(".lock") else member


def freeze(name, commands):
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary).resolve()
        write_tables(folder)
        for command in commands:
            words = [sys.executable, "-m", "benchbed", *shlex.split(command)]
            environment = os.environ | {"MLFLOW_TRACKING_URI": ""}
            subprocess.run(words, cwd=folder, env=environment, check=True)
        rename_folder_in_store(folder)
        with tarfile.open(Path(__file__).with_name(f"{name}.tar.xz"), "w:xz") as archive:
            archive.add(folder, ".", filter=without_owner)


if __name__ == "__main__":
    freeze(sys.argv[1], BASIC if "--basic" in sys.argv else BASIC + FURTHER)
