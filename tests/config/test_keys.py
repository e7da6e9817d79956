import json
import os
import random

import pytest

from benchbed.config.overrides import parse_overrides
from benchbed.config.settings import resolve
from benchbed.terminal_text import printable

SMALL = ("method=probe.py", "dataset=xor", "dataset.n_samples=80", "protocol.repeats=2")
FUNCTION = """
    import numpy as np

    def strength(X, y):
        return np.abs(X.T @ (y - y.mean()))

    def _unused(): ...
"""


def test_downstream_is_a_group_that_can_be_swept(write, jobs):
    write("tree.yaml", "_target_: sklearn.tree.DecisionTreeClassifier")
    swept = jobs("-m", "downstream=svm,knn,tree.yaml", "downstream.max_depth=2")
    assert [job["downstream"]["name"] for job in swept] == ["svm", "knn", "tree"]
    assert [job["downstream"].get("max_depth") for job in swept] == [None, None, 2]


@pytest.mark.parametrize("group", ["downstream", "method"])
def test_another_target_does_not_carry_the_defaults_name(jobs, group):
    (job,) = jobs(f"{group}._target_=sklearn.svm.SVC", f"{group}.C=3")
    assert (job[group]["name"], job[group]["C"]) == ("SVC", 3)


def test_score_with_decides_whether_the_downstream_model_scores(write, quick):
    write("guess.yaml", "_target_: sklearn.dummy.DummyClassifier")
    outcome = quick.run("-m", *SMALL, "downstream=guess.yaml", "score_with=own,downstream")
    results = outcome.results.set_index("method")
    assert results.loc["probe[score_with=downstream]", "balanced_accuracy"].eq(0.5).all()
    assert results.loc["probe[score_with=own]", "auc"].isna().all()
    assert len(quick.fits()) == 2
    assert "add score_with=downstream" in outcome.err
    assert "score_with" not in quick.run(*SMALL).err


def test_metrics_become_columns_that_can_be_compared(write, quick):
    write("é mine.py", "def kept(selected):\n    return float(sum(selected))")
    outcome = quick.run(*SMALL, "metrics=[f1_macro, é mine.py]", "stats.metric=kept")
    assert outcome.results["f1_macro"].between(0, 1).all()
    assert outcome.results["kept"].notna().all()
    for metric in ("f1_macro", "stability"):
        quick.run("report", outcome.folder.name, f"stats.metric={metric}")
        summary = json.loads((outcome.folder / "summary.json").read_text())
        assert summary["config"]["stats"]["metric"] == metric
    refused = quick.run("report", outcome.folder.name, "stats.metric=kep", status=2)
    assert "Did you mean 'kept'" in refused.err


def test_a_scikit_learn_splitter_is_a_protocol(write, quick):
    write("later.yaml", "_target_: sklearn.model_selection.TimeSeriesSplit")
    outcome = quick.run(*SMALL[:3], "protocol=later.yaml", "protocol.n_splits=3")
    assert outcome.results["n_train"].tolist() == [20, 40, 60]


def test_a_function_is_a_method(write, quick):
    write("mine.py", FUNCTION)
    outcome = quick.run(*SMALL, "method=mine.py", "method.top_k=3", "method.prepare=raw")
    assert outcome.results["n_selected"].tolist() == [3, 3]


def test_a_function_is_asked_only_for_what_the_harness_cannot_give(write, jobs, refusal):
    write("first.py", "def first(X, y, K, seed, groups=None, step=1): return range(K)")
    assert "add method.K=" in refusal("method=first.py")
    (job,) = jobs("method=first.py", "method.K=2")
    assert set(job["method"]) == {"name", "_target_", "K", "step", "prepare"}


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (["downstream=nonsense"], "Unknown downstream 'nonsense'"),
        (["downstream.nonsense=1"], "Unknown setting of svm"),
        (["downstream._target_=sklearn.decomposition.PCA"], "has no predict"),
        (["score_with=downstrem"], "Did you mean 'downstream'"),
        (["method.prepare=row"], "Did you mean 'raw'"),
        (["metrics=[f1_macr]"], "Did you mean 'f1_macro'"),
        (["stats.metric=f1_macro"], "metrics=["),
        (["method=agl", "method.hidden=true"], "hidden"),
        (["protocol._target_=sklearn.model_selection.KFold", "protocol.n_splits=1"], "n_splits"),
    ],
)
def test_a_bad_value_is_said_before_any_work(refusal, words, advice):
    assert advice in refusal(*words)


@pytest.mark.parametrize("key", ["cache_dir", "out"])
def test_a_folder_that_cannot_be_written_is_said_before_any_fit(bench, key):
    (bench.folder / "locked").mkdir(mode=0o555)
    # Root may write in any folder, but nobody can below a file.
    place = "probe.py/below" if os.access("locked", os.W_OK) else "locked"
    assert f"Set {key}= to another" in bench.run(*SMALL, f"{key}={place}", status=2).err
    assert not bench.fits()


def test_list_shows_downstream_models_and_metrics(bench):
    lines = bench.run("list", "downstream", "metrics").out.splitlines()
    assert {"downstream=", "knn", "metric=", "mae"} <= {line.split()[0] for line in lines}


@pytest.mark.parametrize("words", [["dataset=wdbc"], []], ids=["named", "the default"])
def test_a_users_file_takes_the_place_of_a_built_in_with_a_note(write, bench, words):
    write("conf/dataset/wdbc.yaml", "defaults: [xor]\nn_samples: 77")
    outcome = bench.run("-cd", "conf", "--cfg", "job", *words)
    assert "n_samples: 77" in outcome.out
    assert "wdbc.yaml, in place of the built-in" in outcome.err


def test_a_users_file_can_build_on_the_built_in_that_it_replaces(write, jobs):
    write("conf/dataset/xor.yaml", "defaults: [xor]\nn_samples: 77")
    (job,), (built_in,) = jobs("dataset=xor", "-cd", "conf"), jobs("dataset=xor")
    assert job["dataset"] == built_in["dataset"] | {"n_samples": 77}


def test_typed_text_survives_resolving():
    rng = random.Random(0)
    for _ in range(200):
        text = "x" + "".join(rng.choices(["$", "{", "}", "${", "\\", " ", "a", ":", "'"], k=8))
        (parsed,) = parse_overrides([f"out={text}"], {}, sweeping=False)["out"]
        assert resolve({"out": parsed}, {}) == {"out": text}


def test_no_control_character_is_printable():
    text = printable("".join(map(chr, range(0x2100))))
    assert not set(text) & {*map(chr, (0, 7, 8, 13, 27, 127, 0x9B, 0x202E))}
    assert printable("é 基因\tb\n\x1b[2J") == "é 基因\tb\n\\x1b[2J"


def test_escape_characters_never_reach_the_terminal(write, quick):
    name = "\x1b]0;title\x07\x9b2J"
    rows = "".join(f"{i % 7},1,{i % 2}\n" for i in range(40))
    write("t.csv", f"a{name},constant{name},y\n{rows}")
    write("conf/method/m.yaml", f"# {name}\n")
    write("loud.py", f"def loud(X, y):\n    raise RuntimeError({name!r})")
    table = ("dataset=file", "dataset.path=t.csv", "protocol.repeats=1")
    for outcome in (
        quick.run(*table, "dataset.target=nope", status=2),
        quick.run(*table, "dataset.target=y", "method=loud.py", "downstream=knn", status=1),
        quick.run(f"method={name}", status=2),
        quick.run("list", "-cd", "conf"),
    ):
        shown = outcome.out + outcome.err
        assert "title" in shown
        assert not set(shown) & set("\x1b\x07\x9b")


@pytest.mark.parametrize(
    ("words", "status"),
    [
        (["tracking.uri={}", "--cfg", "all"], 0),
        (["tracking.uri={}", "--info"], 0),
        (["experiment=secret.yaml", "--info"], 0),
        (["tracking.url={}"], 2),
        (["--tracking.uri={}"], 2),
        (["seed=1", "{}"], 2),
        (["experiment=broken.yaml"], 2),
    ],
)
def test_a_password_is_never_shown(write, bench, words, status):
    uri = "postgresql://me@srv:hunter2@127.0.0.1/runs"
    write("secret.yaml", f"# @package _global_\ntracking:\n  uri: {uri}")
    write("broken.yaml", f"tracking:\n  uri: {uri}: x")
    outcome = bench.run(*(word.format(uri) for word in words), status=status)
    assert "hunter2" not in outcome.out + outcome.err
