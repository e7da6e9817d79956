"""What each release stored opens, rebuilds, merges, tracks and predicts today.

`freeze.py` made the archives with the releases themselves. Add one for each release; edit none.
"""

import json
import pkgutil
import shlex
import shutil
import tarfile
from pathlib import Path

import pandas as pd
import pytest

from benchbed.analysis.analyse import analyse
from benchbed.loading.targets import targets_in
from benchbed.metrics.scoring import measure
from benchbed.report.files import write_tables
from benchbed.results.archive import STUDY_FILE, load_study
from benchbed.results.formats import read_study
from benchbed.results.migrations import STUDY_STEPS
from benchbed.results.store import Store, read_packed

HERE = Path(__file__).parent
BASIC = ["sweep", "folds", "full", "table"]
#: The result folders in each release's archive.
FOLDERS = {"c568fbb": BASIC, "de1190e": [*BASIC, "trial", "board"]}
each_release = pytest.mark.parametrize("release", FOLDERS)
each_folder = pytest.mark.parametrize(
    ("release", "name"), [(release, name) for release in FOLDERS for name in FOLDERS[release]]
)


@pytest.fixture
def stored(release, bench):
    with tarfile.open(HERE / f"{release}.tar.xz") as archive:
        archive.extractall(bench.folder, filter="data")
    return bench


def assert_holds(new, old):
    """Columns may be added."""
    pd.testing.assert_frame_equal(new[old.columns], old, check_dtype=False)


def assert_same_tables(new, old):
    for file in old.glob("*.csv"):
        assert_holds(pd.read_csv(new / file.name), pd.read_csv(file))
    before, after = (json.loads((each / "summary.json").read_text()) for each in (old, new))
    assert before.keys() <= after.keys()
    for old_score, new_score in zip(before["scores"], after["scores"], strict=True):
        assert new_score["mean"] == pytest.approx(old_score["mean"])


def command_of(folder):
    words = shlex.split(load_study(folder).commands[0])[3:]
    return [word for word in words if not word.startswith("out=")]


def test_every_archive_is_listed():
    assert {path.name.partition(".")[0] for path in HERE.glob("*.tar.xz")} == FOLDERS.keys()


@each_folder
def test_a_folder_gives_the_tables_that_it_gave(stored, name):
    (rebuilt := stored.folder / "rebuilt").mkdir()
    write_tables(analyse(load_study(stored.folder / name)), rebuilt)
    assert_same_tables(rebuilt, stored.folder / name)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("release", "name"), [("c568fbb", "table"), ("de1190e", "trial"), ("de1190e", "folds")]
)
def test_a_report_is_rebuilt_in_place(stored, name):
    old = shutil.copytree(stored.folder / name, stored.folder / "old")
    (stored.folder / name / "report.html").unlink()
    stored.run("report", name)
    assert_same_tables(stored.folder / name, old)
    assert "</html>" in (stored.folder / name / "report.html").read_text()


@pytest.mark.parametrize("release", ["de1190e"])
def test_a_stored_explanation_keeps_its_hazard_ratios_and_its_sentences(stored):
    old = json.loads((stored.folder / "trial" / "summary.json").read_text())
    write_tables(analyse(load_study(stored.folder / "trial")), stored.folder / "new")
    new = json.loads((stored.folder / "new" / "summary.json").read_text())
    [before], [after] = (each["verdicts"][0]["hazard_ratios"]["dose"] for each in (old, new))
    assert after == pytest.approx(before)
    assert new["answer"][0]["sentence"] == old["answer"][0]["sentence"]
    assert new["effects"][0]["estimate"] == before["ratio"]


@each_release
def test_every_record_gives_the_metrics_that_it_gave(stored):
    cache = Store(stored.folder / "outputs" / "cache")
    studies = [load_study(stored.folder / name) for name in BASIC]
    cells = [cell for study in studies for job in study.jobs for cell in job.cells]
    assert len(cells) == 18
    for cell in cells:
        metrics = measure(cache.load(cell.record))[0]
        assert {name: metrics[name] for name in cell.metrics} == pytest.approx(cell.metrics)


@each_release
def test_every_stored_target_is_read_as_one_that_exists(stored):
    studies = [load_study(path.parent) for path in stored.folder.glob(f"*/{STUDY_FILE}")]
    jobs = [job for study in studies for job in [*study.jobs, *study.references.values()]]
    targets = set(targets_in([job.config for job in jobs]))
    assert len(targets) >= 9
    assert all(callable(pkgutil.resolve_name(target)) for target in targets)


@pytest.mark.parametrize("release", ["c568fbb"])
def test_a_moved_splitter_is_renamed_in_a_folder_that_the_next_release_rewrote(stored):
    old = read_packed(stored.folder / "folds" / STUDY_FILE)
    assert "benchbed.evaluation" in old["jobs"][0]["config"]["protocol"]["_target_"]
    rewritten = read_study(STUDY_STEPS[1](old) | {"format": 2})
    assert rewritten.jobs[0].config["protocol"]["_target_"] == "benchbed.model_selection.KFold"


@pytest.mark.slow
@each_release
@pytest.mark.parametrize("name", BASIC)
def test_a_folder_merges_with_a_new_method_on_the_same_data_and_splits(stored, quick, name):
    words = [word for word in command_of(stored.folder / name) if not word.startswith("method")]
    new = stored.run(*words, "method=probe.py", "n_jobs=1")
    old = pd.read_csv(stored.folder / name / "results.csv")
    merged = stored.run("report", name, new.folder.name, "out=merged")
    results = pd.read_csv(stored.folder / "merged" / "results.csv")
    assert set(results["dataset"]) == set(old["dataset"]), merged.out
    assert_holds(results[results["method"] != "probe"].reset_index(drop=True), old)
    cache = Store(stored.folder / "outputs" / "cache")
    test_rows = [
        {tuple(cache.load(cell.record).test_rows) for job in jobs for cell in job.cells}
        for jobs in (load_study(each).jobs for each in (stored.folder / name, new.folder))
    ]
    assert test_rows[0] == test_rows[1]


@pytest.mark.slow
@each_release
def test_the_mlflow_store_takes_new_runs_beside_the_old(stored, quick):
    from mlflow import MlflowClient

    from benchbed import tracking  # noqa: F401 (sets MLflow's environment)

    uri = f"sqlite:///{stored.folder / 'mlflow.db'}"
    client = MlflowClient(uri)

    def runs():
        found = client.search_runs([client.get_experiment_by_name("benchbed").experiment_id])
        return {(run.info.run_name, run.data.tags["benchbed.sweep"]): run for run in found}

    before = runs()
    assert len(before) >= 10
    stored.run("track", "sweep", "table", f"tracking.uri={uri}")
    assert runs().keys() == before.keys()
    stored.run("method=probe.py", "dataset=xor", "protocol.repeats=1", f"tracking.uri={uri}")
    after = runs()
    assert len(after) == len(before) + 1
    for key, run in before.items():
        assert after[key].data.metrics | run.data.metrics == pytest.approx(after[key].data.metrics)
        assert run.data.metrics.keys() <= after[key].data.metrics.keys()
        assert client.list_artifacts(after[key].info.run_id)


@pytest.mark.parametrize("release", ["de1190e"])
@pytest.mark.parametrize("name", ["table", "trial"])
def test_a_folders_model_predicts_as_it_did(stored, name):
    stored.run("predict", name, f"{name}.csv", "out=now.csv")
    assert_holds(pd.read_csv("now.csv"), pd.read_csv(f"{name}-predictions.csv"))


@pytest.mark.slow
@pytest.mark.parametrize("release", ["de1190e"])
def test_a_model_in_the_mlflow_store_predicts_as_it_did(stored):
    import mlflow.pyfunc

    models = [path.parent for path in stored.folder.glob("mlartifacts/**/MLmodel")]
    saved = (stored.folder / "table" / "model.zip").read_bytes()
    [model] = [each for each in models if next(each.rglob("model.zip")).read_bytes() == saved]
    found = mlflow.pyfunc.load_model(str(model)).predict(pd.read_csv("table.csv"))
    assert_holds(found, pd.read_csv("table-predictions.csv"))


@pytest.mark.slow
@pytest.mark.parametrize("release", ["de1190e"])
def test_a_stored_leaderboard_is_reported_and_takes_a_new_method(stored, quick):
    stored.run("report", "leaderboard=board.csv", "out=again")
    assert_same_tables(stored.folder / "again", stored.folder / "board")
    words = [word for word in command_of(stored.folder / "sweep") if not word.startswith("method")]
    new = stored.run(*words, "method=probe.py", "n_jobs=1")
    stored.run("report", new.folder.name, "leaderboard=board.csv", "out=placed")
    methods = set(pd.read_csv("placed/results.csv")["method"])
    assert methods == {"probe", *pd.read_csv("board/results.csv")["method"]}
