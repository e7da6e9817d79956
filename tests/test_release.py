"""What a release stored opens, rebuilds and merges today. The release itself writes it."""

import gzip
import json
import os
import pkgutil
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from benchbed.metrics.scoring import measure
from benchbed.results.archive import load_study
from benchbed.results.store import Store

pytestmark = pytest.mark.slow

ROOT = Path(__file__).resolve().parents[1]
RELEASES = ["c568fbb"]
SWEEP = ["-m", "method=svm,lasso,mutual_info", "dataset=wine,friedman1,xor", "seed=3"]
SWEEP += ["dataset.n_samples=90", "protocol.repeats=2", "method.cv=2"]
FOLDS = ["method=lasso", "dataset=wine", "protocol=kfold", "protocol.folds=3", "method.cv=2"]
TABLE = ["method=lasso", "dataset=file", "dataset.path=table.csv", "dataset.target=y"]
TABLE += ["dataset.groups=unit", "protocol.repeats=2"]
COMMANDS = {"sweep": SWEEP, "folds": FOLDS, "table": TABLE}


@pytest.fixture(scope="module", params=RELEASES)
def release(request, tmp_path_factory):
    """The release's source, and a folder in which it has run each command."""
    source, work = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("work")
    archive = subprocess.run(["git", "archive", request.param], cwd=ROOT, capture_output=True)
    assert archive.returncode == 0, "This test needs a clone with its history."
    subprocess.run(["tar", "-x", "-C", source], input=archive.stdout, check=True)
    rows = [f"u{i // 3},{i % 7},{'abc'[i % 3]},{i * 37 % 11},{int(i % 7 > 3)}" for i in range(90)]
    (work / "table.csv").write_text("\n".join(["unit,dose,site,noise,y", *rows]))
    environment = os.environ | {"PYTHONPATH": str(source), "MLFLOW_TRACKING_URI": ""}
    for name, words in COMMANDS.items():
        command = [sys.executable, "-m", "benchbed", *words, f"out={name}"]
        subprocess.run(command, cwd=work, env=environment, check=True)
    return source, work


@pytest.fixture
def stored(release, bench):
    shutil.copytree(release[1], bench.folder, dirs_exist_ok=True)
    return bench


def assert_holds(new, old):
    """Columns may be added."""
    pd.testing.assert_frame_equal(new[old.columns], old, check_dtype=False)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_folder_is_rebuilt_with_the_same_tables(stored, name):
    rebuilt = stored.run("report", name, "out=rebuilt")
    for file in "results.csv", "features.csv":
        assert_holds(rebuilt.table(file), pd.read_csv(stored.folder / name / file))
    old, new = (
        json.loads((stored.folder / f / "summary.json").read_text()) for f in (name, "rebuilt")
    )
    assert old.keys() <= new.keys()
    for before, after in zip(old["scores"], new["scores"], strict=True):
        assert after["mean"] == pytest.approx(before["mean"])
        assert after["interval"] == pytest.approx(before["interval"])


def test_every_record_gives_the_metrics_that_it_gave(stored):
    cache = Store(stored.folder / "outputs" / "cache")
    studies = [load_study(stored.folder / name) for name in COMMANDS]
    cells = [cell for study in studies for job in study.jobs for cell in job.cells]
    assert len(cells) == 23
    for cell in cells:
        metrics = measure(cache.load(cell.record))[0]
        assert {name: metrics[name] for name in cell.metrics} == pytest.approx(cell.metrics)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_seed_gives_the_same_splits_and_the_folders_merge(stored, name):
    again = stored.run(*COMMANDS[name], "cache_dir=fresh")
    old = pd.read_csv(stored.folder / name / "results.csv")
    # The lasso has another solver, which can move a row or a column at the margin.
    solved_anew = old["method"] == "lasso"
    same = old[~solved_anew].drop(columns=["fit_seconds", "reused"])
    assert_holds(again.findings[~solved_anew], same)
    changes = (again.findings[["accuracy", "r2"]] - old[["accuracy", "r2"]]).abs().max(axis=1)
    assert (changes[solved_anew] < 0.05).all()

    def test_rows(cache):
        records = (stored.folder / cache).glob("*/*.json.gz")
        contents = [json.loads(gzip.decompress(path.read_bytes())) for path in records]
        return {tuple(each["test_rows"]) for each in contents if each.get("test_rows")}

    assert test_rows("fresh")
    assert test_rows("fresh") <= test_rows("outputs/cache")
    merged = stored.run("report", name, again.folder.name, "out=merged")
    assert_holds(merged.findings, again.findings)


def test_every_target_can_be_imported(release):
    lines = [line for path in release[0].glob("conf/**/*.yaml") for line in path.open()]
    targets = {line.split()[-1] for line in lines if "_target_:" in line}
    assert len(targets) > 40
    for target in targets:
        assert callable(pkgutil.resolve_name(target))


def test_the_mlflow_store_takes_new_runs_beside_the_old(stored):
    from mlflow import MlflowClient

    from benchbed import tracking  # noqa: F401 (sets MLflow's environment)

    uri = f"sqlite:///{stored.folder / 'mlflow.db'}"

    def runs():
        client = MlflowClient(uri)
        found = client.search_runs([client.get_experiment_by_name("benchbed").experiment_id])
        return {run.info.run_id: run.data.metrics for run in found}

    before = runs()
    assert len(before) == 12
    stored.run("track", "sweep", f"tracking.uri={uri}")
    assert runs().keys() == before.keys()
    stored.run("method=svm", "dataset=wine", "protocol.repeats=1", f"tracking.uri={uri}")
    after = runs()
    assert len(after) == 13
    assert all(before[run].items() <= after[run].items() for run in before)
