import json
import subprocess
import sys

import pytest
import yaml


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (["metod=svm"], "Did you mean 'method'"),
        (["metod.top_k=3"], "Did you mean 'method'"),
        (["method=svn"], "Did you mean 'svm'"),
        (["dataset=wnie"], "Did you mean 'wine'"),
        (["protocol=kfolds"], "Did you mean 'kfold'"),
        (["experiment=demos"], "Did you mean 'demo'"),
        (["method=agl", "method.solvr=adam"], "Did you mean 'method.solver'"),
        (["method=agl", "method.solver=adma"], "Did you mean 'adam'"),
        (["method=agl", "method.epochs=many"], "epochs"),
        (["dataset=nn", "dataset.noise=1"], "Did you mean 'dataset.noise_var'"),
        (["dataset=nn", "dataset.n_samples=many"], "n_samples"),
        (["tracking.url=x"], "Did you mean 'tracking.uri'"),
        (["device=cdua"], "Did you mean 'cuda'"),
        (["stats.metric=acuracy"], "Did you mean 'accuracy'"),
        (["device=gpu"], "device=cuda"),
        (["dataset=my.csv"], "dataset=file dataset.path=my.csv"),
        (["dataset.path=my.csv"], "add dataset=file"),
        (["lsit"], "Did you mean 'list'"),
        (["seed=one"], "whole number"),
        (["n_jobs=0"], "number of cores"),
        (["protocol.repeats=0"], "at least 1"),
        (["protocol.test_size=30"], "between 0 and 1"),
        (["protocol=official"], "no published split"),
        (["method.top_k=0"], "at least 1"),
        (["method=svm,gl"], "Add -m"),
        (["-m", "method=glob(zz*)"], "nothing would run"),
        (["-m", "n_jobs=1,2"], "cannot be swept"),
        (["method=agl", "method.hidden=[1,"], "Cannot read"),
        (["method=svm", "wine"], "is not a setting"),
        (["method=absent.py"], "There is no file"),
        (["method=absent.yaml"], "There is no file"),
        (["method=probe.py:Prob"], "Did you mean 'Probe'"),
        (["method=svm", "method.features_from=svm_selected"], "Only one hop"),
        (["method=svm_selected", "method.leaky_top=5"], "protocol=full"),
        (["hydra/launcher=submitit_slrum"], "submitit_slurm"),
        (["hydra.run.dir=x"], "both name the folder"),
        (["--multirn", "seed=1"], "--help"),
        (["report", "nowhere"], "holds no results"),
        (["fetch", "divorc"], "Did you mean 'divorce'"),
    ],
)
def test_a_mistake_gets_one_message_before_any_work(bench, words, advice):
    outcome = bench.run(*words, status=2)
    assert advice in outcome.err
    assert outcome.err.count("Error:") == 1
    assert [path.name for path in bench.folder.iterdir()] == ["probe.py"]


def test_cuda_without_a_gpu_is_refused(bench, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert "Use device=cpu" in bench.run("device=cuda", status=2).err


@pytest.mark.parametrize("word", ["--help", "list"])
def test_help_and_list_import_nothing_heavy(word):
    command = [sys.executable, "-X", "importtime", "-m", "benchbed", word]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "benchbed.cli.main" in imported
    assert not imported & {"torch", "mlflow", "sklearn", "numba"}
    assert "agl" in done.stdout


def jobs(bench, *words):
    return list(yaml.safe_load_all(bench.run(*words, "--cfg", "job").out))


@pytest.mark.parametrize(
    "text", ["a b,c (1)=x.csv", "~é#'[.csv", "${oc.env:HOME}", "007", "true", "a\\b", "=1+1"]
)
def test_paths_and_column_names_are_taken_as_typed(bench, text):
    (job,) = jobs(bench, "dataset=file", f"dataset.path={text}", f"dataset.target={text}")
    assert job["dataset"]["path"] == job["dataset"]["target"] == text


def test_a_comma_sweeps_paths_unless_the_file_exists(bench):
    words = ("dataset=file", "-m", "dataset.path=a,b.csv", "dataset.target=x,y")
    assert [job["dataset"]["path"] for job in jobs(bench, *words)] == ["a", "b.csv"]
    (bench.folder / "a,b.csv").touch()
    (job,) = jobs(bench, *words)
    assert (job["dataset"]["path"], job["dataset"]["target"]) == ("a,b.csv", "x,y")


def test_a_swept_parameter_shows_in_the_names_of_those_that_have_it(quick):
    outcome = quick.run(
        "-m", "method=probe.py,svm", "method.keep=1,2", "dataset=xor,wine",
        "dataset.n_samples=range(60,100,20)", "protocol.repeats=1",
    )  # fmt: skip
    results = outcome.results
    assert set(results["method"]) == {"probe[keep=1]", "probe[keep=2]", "svm"}
    assert set(results["dataset"]) == {"xor[n_samples=60]", "xor[n_samples=80]", "wine"}
    assert len(results) == 9


@pytest.mark.slow
def test_the_files_have_the_documented_layout(bench):
    outcome = bench.run("-m", "method=probe.py,svm", "dataset=wine,wdbc", "protocol.repeats=2")
    assert list(outcome.results.columns[:17]) == [
        *("method", "dataset", "split", "status", "reused", "n_features", "n_selected"),
        *("fit_seconds", "accuracy", "balanced_accuracy", "auc", "r2", "rmse", "fdr", "recall"),
        *("null_rate", "top_p"),
    ]
    assert outcome.results[["r2", "rmse", "fdr", "recall"]].isna().all(axis=None)
    summary = json.loads((outcome.folder / "summary.json").read_text())
    assert summary["format"] == 1
    assert summary["config"]["protocol"]["repeats"] == 2
    assert summary["versions"]["numpy"]
    assert set(summary["friedman"]["mean_ranks"]) == {"probe", "svm"}
    assert (outcome.folder / "report.html").stat().st_size > 1000


def test_a_users_folder_adds_names_and_outranks_a_built_in(quick):
    folder = quick.folder / "mine" / "method"
    folder.mkdir(parents=True)
    (folder / "one.yaml").write_text("# Keeps one\n_target_: ../../probe.py:Probe\nkeep: 1\n")
    assert "Keeps one" in quick.run("list", "--config-dir", "mine").out
    outcome = quick.run("method=one", "protocol.repeats=1", "--config-dir", "mine")
    assert outcome.results["n_selected"].tolist() == [1]
    (folder / "one.yaml").rename(folder / "svm.yaml")
    replaced = quick.run("method=svm", "protocol.repeats=1", "--config-dir", "mine")
    assert replaced.results["n_selected"].tolist() == [1]
    assert "in place of the built-in" in replaced.err
