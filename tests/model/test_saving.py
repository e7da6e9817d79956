import io
import json
import subprocess
import sys
import zipfile
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.base import BaseEstimator

from benchbed.errors import UserError
from benchbed.loading.snapshot import current, read_once
from benchbed.loading.targets import locate
from benchbed.model import load, saving
from benchbed.model import steps as s
from benchbed.model.raw import Model
from benchbed.model.saving import UnsavableError, from_bytes, to_bytes, untrusted_types

pytestmark = pytest.mark.filterwarnings("ignore")
CONF = Path(__file__).parents[2] / "conf"
SAMPLES = Path(__file__).parent / "format1"
FROZEN = sorted(Path(__file__).parent.glob("format*/*.zip"))
TASKS = ("binary", "multiclass", "regression")
#: Settings that make a fit quick.
QUICK = {
    "Forest": {"n_estimators": 10},
    "SizedForest": {"n_estimators": 10, "max_size": 3},
    "STG": {"hidden": 8, "lambdas": 0.01, "steps": 80, "learning_rate": 0.05},
    "LassoMOBJ": {"t1": 4.0, "t2": 8.0, "max_steps": 300},
    "LassoNet": {
        "hidden": [6, 4],
        "cv": 2,
        "lambda_start": 2.0,
        "path_multiplier": 2,
        "epochs": 150,
    },
    "GCRNet": {"n_lambdas": 3, "epochs": 60},
}
FAST = {"Forest", "Linear", "Neighbours", "TunedSVM"}


def predictors():
    files = [*CONF.glob("method/*.yaml"), *CONF.glob("downstream/*.yaml"), CONF / "reference.yaml"]
    for target in sorted({yaml.safe_load(file.read_text())["_target_"] for file in files}):
        kind = locate(target)
        if hasattr(kind, "predict") and find_spec(getattr(kind, "_package", "numpy")):
            marks = [] if kind.__name__ in FAST else [pytest.mark.slow]
            yield pytest.param(target, id=kind.__name__, marks=marks)


def assert_survives(model, frame, trusted=()):
    data = to_bytes(model)
    expected, loaded = Model(model).predict(frame), from_bytes(data, trusted)
    pd.testing.assert_frame_equal(loaded.predict(frame), expected, rtol=1e-7, atol=1e-9)
    return data


def rows_for(sample):
    own = sample.with_suffix(".rows.csv")
    return own if own.exists() else SAMPLES / "rows.csv"


def rewritten(data, **changes):
    content = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(content, "w") as new:
        for name in old.namelist():
            member = old.read(name)
            new.writestr(
                name, json.dumps(json.loads(member) | changes) if "json" in name else member
            )
    return content.getvalue()


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("target", list(predictors()))
def test_a_built_in_model_is_plain_steps_that_predict_as_it_does(fit, table, target, task):
    name = target.rpartition(".")[2]
    if (name, task) == ("GCRNet", "multiclass"):
        pytest.skip("it takes two classes")
    if name == "Cox":
        pytest.skip("it takes censored times")
    model, new = fit(table(task), target, **QUICK.get(name, {})), table(task, 60, seed=1)
    data = assert_survives(model, new)
    assert Model(model).predict(new).iloc[:, -1].nunique() > 1
    names = zipfile.ZipFile(io.BytesIO(data)).namelist()
    assert {Path(name).suffix for name in names} == {".json", ".npy"}


@pytest.mark.slow
@pytest.mark.parametrize("task", TASKS)
def test_sieves_panel_survives(fit, table, task):
    model = fit(table(task), "benchbed.plugins.methods.sieve.Sieve", goal="predict")
    assert_survives(model, table(task, seed=1))


@pytest.mark.parametrize("task", TASKS)
def test_the_approximate_svm_survives(fit, table, task):
    model = fit(table(task), "benchbed.plugins.methods.svm.TunedSVM", max_exact_rows=20)
    assert_survives(model, table(task, seed=1))


def test_an_svm_of_many_classes_survives(fit, table):
    frame = table("regression")
    frame["y"] = pd.qcut(frame["y"], 6, labels=list("fedcba")).astype(str)
    assert_survives(fit(frame, "benchbed.plugins.methods.svm.TunedSVM"), table(seed=1))


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("options", [{"given": []}, {"given": [0, 2]}, {"scale": False}], ids=str)
def test_an_empty_selection_a_selection_and_raw_columns_survive(fit, table, task, options):
    assert_survives(fit(table(task), **options), table(task, seed=1))


def test_a_class_that_the_training_rows_lack_keeps_its_column(fit, table):
    frame = table("multiclass")
    frame.loc[0, "y"] = "rare"
    loaded = from_bytes(assert_survives(fit(frame), frame))
    assert loaded.predict(frame)["probability.rare"].between(0, 0.5, "neither").all()


def test_the_file_tells_nothing_of_columns_that_are_not_needed(fit, table):
    model = fit(table(), given=[0])
    text = zipfile.ZipFile(io.BytesIO(to_bytes(model))).read("model.json").decode()
    assert "age" in text
    assert not any(word in text for word in ("ward", "south", "noise"))


def test_equal_models_are_equal_files(fit, table):
    assert to_bytes(fit(table())) == to_bytes(fit(table()))


@pytest.mark.parametrize(
    ("task", "target"),
    [
        ("binary", "sklearn.svm.LinearSVC"),
        ("multiclass", "sklearn.naive_bayes.GaussianNB"),
        ("regression", "sklearn.linear_model.Lasso"),
    ],
)
def test_a_third_partys_estimator_goes_through_skops(fit, table, task, target):
    assert_survives(fit(table(task), target), table(task, seed=1))


def test_types_that_skops_does_not_trust_need_the_users_word(fit, table):
    model = fit(table(), "sklearn.tree.DecisionTreeClassifier", max_depth=3)
    with pytest.raises(UserError, match=r"trusted=\[sklearn.tree._tree.Tree\]"):
        from_bytes(to_bytes(model))
    assert_survives(model, table(seed=1), ["sklearn.tree._tree.Tree"])


def test_loading_imports_no_module_that_was_not_trusted(fit, table, tmp_path, monkeypatch):
    (tmp_path / "own_model.py").write_text(
        "from sklearn.linear_model import Ridge\nclass Own(Ridge): pass\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    model = fit(table("regression"), "sklearn.linear_model.Ridge")
    model.predictor.__class__ = __import__("own_model").Own
    data = to_bytes(model)
    del sys.modules["own_model"]
    with pytest.raises(UserError, match=r"own_model\.Own"):
        from_bytes(data, ["something.Else"])
    assert "own_model" not in sys.modules
    (tmp_path / "own_model.py").write_text("")
    with pytest.raises(UserError, match="Install the packages"):
        from_bytes(data, untrusted_types(data))
    del sys.modules["own_model"]


def test_a_model_finds_its_plugin_file_in_a_later_command(fit, table, tmp_path):
    (tmp_path / "own.py").write_text("import utils\nclass Own(utils.Ridge): pass\n")
    (tmp_path / "utils.py").write_text("from sklearn.linear_model import Ridge\n")
    with read_once():
        model = fit(table("regression"), f"{tmp_path}/own.py:Own")
        data, expected = to_bytes(model), Model(model).predict(table(seed=1))
    [name] = untrusted_types(data)
    assert name == f"benchbed.loading.local.{quote(str(tmp_path), safe='')}.own.Own"  # As stored.
    with read_once():
        pd.testing.assert_frame_equal(from_bytes(data, [name]).predict(table(seed=1)), expected)


class Wrong(BaseEstimator):
    def predict(self, X):
        return X[:, 0]

    def to_steps(self):
        return [s.Take(np.array([0])), s.Scale(1.001)]


def test_a_model_that_would_not_come_back_is_refused(fit, table):
    model = fit(table("regression"), "sklearn.linear_model.Ridge")
    with pytest.raises(UnsavableError, match="predicted other values"):
        to_bytes(replace(model, predictor=Wrong()))
    model.predictor.callback = lambda: None
    with pytest.raises(UnsavableError, match="lambda"):
        to_bytes(model)


def test_a_newer_or_damaged_file_is_a_clear_error(fit, table):
    data = to_bytes(fit(table()))
    with pytest.raises(UserError, match=r"newer benchbed.*Upgrade"):
        from_bytes(rewritten(data, format=saving.FORMAT + 1, steps=[{"type": "Future"}]))
    damaged = [
        *(data[:cut] for cut in (0, 10, len(data) // 2, len(data) - 5)),
        rewritten(data, steps=[{"type": "os.system"}]),
        rewritten(data, steps=[{"type": "Apply", "function": "eval"}]),
        rewritten(data, fillers=None),
        rewritten(data, inputs=[3]),
    ]
    for each in damaged:
        with pytest.raises(UserError, match="damaged"):
            from_bytes(each)


def test_no_changed_byte_gives_a_traceback_or_other_predictions(fit, table):
    data, frame = to_bytes(fit(table(), given=[0])), table(n_rows=3)
    expected = from_bytes(data).predict(frame)
    for position in np.random.default_rng(0).integers(len(data), size=150):
        changed = bytearray(data)
        changed[position] ^= 0x41
        try:
            model = from_bytes(bytes(changed))
        except UserError:
            continue
        pd.testing.assert_frame_equal(model.predict(frame), expected)


@pytest.mark.parametrize("file", FROZEN, ids=lambda file: f"{file.parent.name}-{file.stem}")
def test_the_files_of_every_format_predict_as_when_they_were_written(file):
    expected = pd.read_csv(file.with_suffix(".csv"))
    at = 5 if "probability.event" in expected else None
    found = load(file).predict(pd.read_csv(rows_for(file)), at)
    pd.testing.assert_frame_equal(found, expected, rtol=1e-8)


def test_a_stack_with_a_kernel_holds_no_rows():
    data = (SAMPLES.parent / "format2" / "stack-count.zip").read_bytes()
    assert b'"cos"' in zipfile.ZipFile(io.BytesIO(data)).read("model.json")
    assert not saving.may_hold_rows(data)


def test_the_frozen_files_use_every_step_and_function():
    text = b"".join(zipfile.ZipFile(file).read("model.json") for file in FROZEN)
    unused = {name for name in [*saving._TYPES, *s.FUNCTIONS] if f'"{name}"'.encode() not in text}
    assert unused == set()


@pytest.mark.slow
def test_a_new_process_predicts_without_the_methods_or_their_libraries():
    script = (
        "import sys, pandas, benchbed.model\n"
        "rows = pandas.read_csv(sys.argv[1])\n"
        "for file in sys.argv[2:]: benchbed.model.load(file).predict(rows)\n"
        "print(sorted({'torch', 'numba', 'mlflow', 'benchbed.plugins'} & set(sys.modules)))"
    )
    files = [file for file in SAMPLES.glob("*.zip") if rows_for(file).name == "rows.csv"]
    steps_only = [file for file in files if not file.name.startswith("skops")]
    words = [sys.executable, "-c", script, SAMPLES / "rows.csv", *steps_only]
    assert subprocess.run(words, capture_output=True, text=True, check=True).stdout == "[]\n"


def test_the_file_format_and_the_reader_are_in_no_cells_cache_key():
    reached = set(current().dependencies("benchbed.execution.fit").shared)
    assert "benchbed.model.fitted" in reached
    assert not reached & {"benchbed.model.saving", "benchbed.data.reading"}
