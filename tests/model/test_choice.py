import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.metrics import r2_score

from benchbed.data import Dataset
from benchbed.data.encoded import encode
from benchbed.errors import UserError
from benchbed.execution.fit import Fit, Request
from benchbed.execution.spec import DatasetSpec
from benchbed.explanation.model_choice import Candidate, ModelChoice, is_clearly_worse
from benchbed.model import load
from benchbed.model.saving import may_hold_rows
from benchbed.model_selection import Forward, Holdout, Split
from benchbed.notebook import explain
from benchbed.tasks import TASKS

pytestmark = pytest.mark.filterwarnings("ignore")
FILE = "dataset=file", "dataset.path=t.csv", "dataset.target=y", "n_jobs=1", "protocol.repeats=2"
LINEAR = {"_target_": "benchbed.plugins.downstream.linear.Linear"}


def table(coefficients, n_rows=150, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, len(coefficients)))
    y = X @ coefficients + rng.normal(size=n_rows) / 2
    return Dataset(pd.DataFrame(X).add_prefix("x"), y, "regression")


def selection(data, selected, test=()):
    """A request, and the record of a method that selected these features in it."""
    split = Split.of(np.isin(np.arange(len(data.y)), test))
    fit = Fit(request := Request(data, split, 0, LINEAR, "cpu", given=selected), 1)
    return request, fit.record(fit.run())


def choose(data, selected, test=()):
    request, record = selection(data, selected, test)
    return ModelChoice(request).choose(Candidate("findings", record), is_own=False)


@pytest.mark.parametrize(
    ("coefficients", "selected", "kind", "needed"),
    [
        ([1, 1] + [0] * 10, [0, 1], "findings", {0, 1}),
        ([0] * 12, [], "findings", set()),
        ([1, 1, 1] + [0] * 9, [0], "panel", {0, 1, 2}),
        ([1] * 12, [0], "all_columns", None),
    ],
)
@pytest.mark.slow
def test_the_smallest_model_that_is_not_clearly_worse_wins(coefficients, selected, kind, needed):
    chosen = choose(encode(table(coefficients, 300)), selected)
    assert chosen.kind == kind
    if kind == "panel":
        assert needed <= set(chosen.record.selected)
    else:
        assert chosen.record.selected == (None if needed is None else sorted(needed))


def test_columns_that_were_selected_by_luck_do_not_pass_for_a_good_model():
    dataset = table([0.15] * 200, n_rows=60)
    lucky = SelectKBest(f_regression, k=15).fit(dataset.X, dataset.y).get_support(indices=True)
    assert choose(encode(dataset), lucky.tolist()).kind != "findings"


@pytest.mark.slow
def test_the_test_rows_have_no_say():
    data, test = encode(table([1, 0.5, 0.3] + [0] * 6)), np.arange(100, 150)
    other = replace(data, y=np.append(data.y[:100], -5 * data.y[100:]))
    first, second = (choose(each, [0], test).record for each in (data, other))
    assert (first.selected, first.predictions) == (second.selected, second.predictions)


@pytest.mark.parametrize(
    ("n_rows", "left", "lost", "is_worse"),
    [
        (20_000, 0.5, 0.005, False),
        (20_000, 0.5, 0.015, True),
        (40, 0.5, 0.015, False),
        (40, 0.5, 0.05, True),
        (40, 0.01, 0.008, True),
        (40, 0.001, 0.003, False),
    ],
)
def test_clearly_worse_is_a_standard_error_within_margins(n_rows, left, lost, is_worse):
    data = encode(table([0.5], n_rows))
    data, rng = replace(data, y=data.y / data.y.std()), np.random.default_rng(0)
    errors, more = np.linalg.qr(rng.normal(size=(n_rows, 2)))[0].T * np.sqrt(n_rows)
    record, rows = selection(data, [0])[1], rng.permutation(n_rows)

    def predicting(values, rows):
        return replace(record, cv_rows=rows.tolist(), cv_predictions=values[rows, None].tolist())

    larger = predicting(data.y + np.sqrt(left) * errors, rows)
    smaller = predicting(data.y + np.sqrt(left) * errors + np.sqrt(lost) * more, rows[::-1])
    assert is_clearly_worse(data, smaller, larger, luck=0) == is_worse


def spectra(n_rows, seed):
    """Absorbances of a mixture, under a baseline and a tilt that dwarf the band that matters."""
    rng, waves = np.random.default_rng(seed), np.linspace(0, 1, 24)
    bands = np.exp(-(((waves - np.array([[0.2], [0.45], [0.55], [0.8]])) / 0.12) ** 2))
    amounts = rng.uniform(0, 1, (n_rows, 4))
    X = 0.02 * amounts @ bands + rng.normal(size=(n_rows, 2)) @ [np.ones(24), waves / 3]
    frame = pd.DataFrame(X + 1e-4 * rng.normal(size=X.shape)).add_prefix("w")
    return frame.assign(y=50 * amounts[:, 1] + rng.normal(size=n_rows))


@pytest.mark.slow
def test_a_spectrum_is_predicted_whatever_is_found_and_the_report_says_by_what(bench):
    spectra(110, 0).to_csv("t.csv", index=False)
    outcome, new = bench.run(*FILE), spectra(500, 1)
    model = load(outcome.folder)
    assert r2_score(new["y"], model.predict(new)["prediction"]) > 0.95
    [verdict] = json.loads((outcome.folder / "summary.json").read_text())["verdicts"]
    saved = verdict["saved_model"]
    assert saved["columns"] == model.features
    assert saved["scores"]["r2"] > 0.95
    assert f"({len(model.features)} columns), and its procedure scores" in outcome.out
    assert f"It needs {model.features[0]}, " in (outcome.folder / "report.html").read_text()
    assert set(pd.read_csv(outcome.folder / "results.csv")["method"]) == {"sieve"}


@pytest.mark.slow
def test_the_default_holds_no_row_and_the_findings_model_is_as_asked(quick):
    dataset = table([1, 1, 1, 1, 0, 0])
    dataset.X.assign(y=np.sin(dataset.y)).to_csv("t.csv", index=False)
    words = *FILE, "method=mutual_info", "method.top_k=2"
    best, findings = (quick.run(*words, *more).folder for more in ([], ["dataset.model=findings"]))
    assert len(load(findings).features) == 2
    assert may_hold_rows((findings / "model.zip").read_bytes())
    data = (best / "model.zip").read_bytes()
    assert not may_hold_rows(data)
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        arrays = [np.load(archive.open(name)) for name in archive.namelist() if ".npy" in name]
    assert not any(len(dataset.y) in each.shape for each in arrays)
    scores = [pd.read_csv(folder / "results.csv")["r2"] for folder in (best, findings)]
    pd.testing.assert_series_equal(*scores)


def first_column(X, y, sample_weight=None):
    return np.arange(X.shape[1]) == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "part"),
    [
        *zip(
            TASKS.values(),
            ["groups", "weights", "order", "adjust", "exposure", "order", "weights"],
            strict=True,
        )
    ],
)
def test_every_family_and_design_gets_the_columns_that_the_method_missed(family, part):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(1240, 5)), columns=list("abcde"))
    effect = ((frame["a"] / 2 + frame["b"] + frame["c"]) / 1.5).to_numpy()
    y, keys = family.plant(effect, 0.8, rng.normal(size=len(frame)), rng), {part: "part"}
    frame["part"] = {"groups": frame.index // 3, "order": frame.index}.get(
        part, rng.uniform(0.5, 3, len(frame))
    )
    if family.is_censored:
        frame, keys = frame.assign(y=y["time"], ended=y["event"]), keys | {"event": "ended"}
    else:
        frame["y"] = rng.poisson(frame["part"] * np.exp(effect)) if part == "exposure" else y
    keys["protocol"] = Forward(2) if part == "order" else Holdout(repeats=2)
    answer = explain(frame[:240], "y", method=first_column, task=family, **keys)
    assert {"b", "c"} <= set(answer.saved.features)
    assert len(answer.saved.scores) == 2
    found = answer.predict(new := frame[240:])
    if family.has_classes:
        level = found.filter(like="probability") @ np.arange(found.shape[1] - 1)
    else:
        level = found["risk" if family.is_censored else "prediction"]
    level = level / new["part"] if part == "exposure" else level
    assert np.corrcoef(level.rank(), effect[240:])[0, 1] > 0.85
    if "low" in found:
        assert 0.83 < new["y"].between(found["low"], found["high"]).mean() < 0.98


def test_the_key_is_checked_but_a_plugin_keeps_a_parameter_of_that_name():
    ours = {"_target_": "benchbed.plugins.datasets.file.file", "name": "file"}
    with pytest.raises(UserError, match="findings"):
        DatasetSpec.from_config(ours | {"explain": True, "model": "finding"})
    with pytest.raises(UserError, match=r"dataset\.explain"):
        DatasetSpec.from_config(ours | {"model": "best"})
    own = DatasetSpec.from_config({"_target_": "mine.py:make", "name": "mine", "model": "linear"})
    assert (own.call["model"], own.model) == ("linear", None)
