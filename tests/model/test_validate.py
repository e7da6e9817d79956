from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.model_selection import KFold

from benchbed.analysis.validation import Scored
from benchbed.data.assembly import to_dataset
from benchbed.data.encoded import Schema, encode
from benchbed.errors import UserError
from benchbed.model import load
from benchbed.model.outcome_columns import OutcomeColumns
from benchbed.model.raw import Model
from benchbed.model.saving import to_bytes
from benchbed.notebook import explain
from benchbed.tasks import REGRESSION

pytestmark = pytest.mark.filterwarnings("ignore")
SAMPLES = Path(__file__).parent / "format1"


@pytest.fixture
def save(bench, fit):
    """Saves a linear model of this frame's `y` in the working folder."""

    def run(frame, **keys):
        dataset = to_dataset(frame, "y", **keys)
        data = encode(dataset)
        model = fit(dataset).with_baseline(data, np.arange(len(data.y)), None)
        model = replace(model, target=OutcomeColumns.of(dataset, data.schema))
        Path("model.zip").write_bytes(to_bytes(model))
        return Model(model)

    return run


@pytest.fixture
def validate(bench):
    def run(frame, *words, status=0, model="."):
        frame.to_csv("new.csv", index=False)
        outcome = bench.run("validate", model, "new.csv", *words, "out=scores.csv", status=status)
        return outcome.err if status else (pd.read_csv("scores.csv", index_col=0), outcome)

    return run


def follow_up(n_rows, seed=0):
    """With a hazard of exp(x) / 10, in whole months, and a status of 2 for the event."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n_rows)
    times, ends = np.ceil(rng.exponential(10 * np.exp(-x))), rng.integers(1, 40, n_rows)
    return pd.DataFrame({"x": x, "y": np.minimum(times, ends), "status": 1 + (times <= ends)})


@pytest.mark.slow
def test_the_scores_of_two_classes_are_those_of_the_predictions(save, validate, table):
    model, new = save(table(), pos_label="ill"), table(n_rows=150, seed=1)
    chances, is_ill = model.predict(new)["probability.ill"], new["y"] == "ill"
    written = pd.concat([new.assign(y=new["y"].str.upper()), new[:2].assign(y=None)])
    scores, outcome = validate(written)
    assert scores["estimate"]["auc"] == pytest.approx(metrics.roc_auc_score(is_ill, chances))
    assert scores["estimate"]["brier"] == pytest.approx(metrics.brier_score_loss(is_ill, chances))
    assert scores["estimate"]["observed_over_expected"] == pytest.approx(
        is_ill.sum() / chances.sum()
    )
    assert scores["estimate"].between(scores["low"], scores["high"]).all()
    assert "the chance that y is ill" in outcome.out
    assert "Left out 2 row(s)" in outcome.err


def test_a_shifted_cohort_is_said_to_be_off_by_its_shift(save, validate, table):
    model, new = save(table("regression", 400)), table("regression", 300, seed=1)
    predicted = model.predict(new)["prediction"]
    noise = np.random.default_rng(0).normal(0, 0.1, len(new))
    scores, outcome = validate(
        new.assign(z=predicted / 2 + 3 + noise).drop(columns="y"), "target=z"
    )
    assert scores["estimate"]["calibration_slope"] == pytest.approx(0.5, abs=0.02)
    assert scores["estimate"]["mean_error"] == pytest.approx(3 - predicted.mean() / 2, abs=0.03)
    assert "Its calibration is off" in outcome.out


@pytest.mark.slow
@pytest.mark.parametrize(("n_rows", "size"), [(200, 1), (400, 10), (9000, 1)])
def test_an_interval_has_the_width_that_the_independent_rows_give(n_rows, size):
    rng, clusters = np.random.default_rng(0), np.arange(n_rows) // size
    predicted, errors = rng.normal(size=n_rows), rng.normal(size=n_rows // size)
    schema = Schema(REGRESSION, [], {}, [], None)
    scored = Scored(
        schema, predicted + errors[clusters], pd.DataFrame({"prediction": predicted}), None
    )
    [figure] = [each for each in scored.figures(clusters) if each.name == "mean_error"]
    half = 1.96 * errors.std() / np.sqrt(len(errors))
    ends = [errors.mean() - half, errors.mean() + half]
    np.testing.assert_allclose([figure.low, figure.high], ends, atol=half / 4)


@pytest.mark.parametrize("name", ["stack-count", "stack-ordinal"])
def test_counts_and_levels_get_their_own_metrics(validate, name):
    file = SAMPLES.parent / "format2" / f"{name}.zip"
    new = pd.read_csv(file.with_suffix(".rows.csv"))[:7]
    scores, found = validate(new, model=str(file))[0]["estimate"], load(file).predict(new)
    if name == "stack-count":
        expected = metrics.mean_poisson_deviance(new["y"], found["prediction"])
        assert scores["poisson_deviance"] == pytest.approx(expected, rel=1e-5)
    else:
        level = found["probability.mid"] + 2 * found["probability.high"]
        true = new["y"].map({"low": 0, "mid": 1, "high": 2})
        assert scores["spearman"] == pytest.approx(level.corr(true, method="spearman"))


def test_weights_count_as_in_training_unless_declined(save, validate, table):
    model = save(table("regression").assign(w=np.arange(120) % 3 + 1), weights="w")
    new = table("regression", 7, seed=1).assign(w=[9, 1, 1, 1, 5, 1, 0])
    predicted = model.predict(new)["prediction"]
    for words, weights in ([], new["w"]), (["weights=false"], None):
        scores, _ = validate(new, *words)
        expected = metrics.r2_score(new["y"], predicted, sample_weight=weights)
        assert scores["estimate"]["r2"] == pytest.approx(expected)
        assert scores["low"].isna().all()
    assert "has no 'w'" in validate(new.drop(columns="w"))[1].err


@pytest.mark.parametrize(
    ("change", "words", "said"),
    [
        (lambda new: new.drop(columns="y"), [], "lacks the target 'y'"),
        (lambda new: new.assign(y="dead"), [], "holds 'dead', which is not one of"),
        (lambda new: new.assign(y=None), [], "none can be scored"),
        (lambda new: new, ["at=3"], "no model of censored times"),
        (lambda new: new, ["event=ward"], "for a model of censored times"),
        (lambda new: new, ["groups=site"], "groups names 'site'"),
    ],
)
def test_what_cannot_be_scored_is_refused(save, validate, table, change, words, said):
    save(table())
    assert said in validate(change(table(n_rows=20, seed=1)), *words, status=2)


def test_out_replaces_only_earlier_scores(save, validate, table):
    save(table())
    Path("scores.csv").write_text("mine\n")
    assert "not an earlier file of scores" in validate(table(), status=2)
    assert Path("scores.csv").read_text() == "mine\n"


@pytest.mark.slow
def test_censored_times_are_read_as_in_training(save, validate):
    from lifelines import KaplanMeierFitter
    from lifelines.utils import concordance_index

    model, new = save(follow_up(600), event="status", event_value=2), follow_up(300, seed=1)
    found, ended = model.predict(new, at=6), new["status"] == 2
    scores, _ = validate(new, "at=6")
    assert scores["estimate"]["c_index"] == pytest.approx(
        concordance_index(new["y"], -found["risk"], ended)
    )
    observed = 1 - KaplanMeierFitter().fit(new["y"], ended).predict(6)
    ratio = observed / found["probability.event"].mean()
    assert scores["estimate"]["observed_over_expected"] == pytest.approx(ratio)
    recoded = new.assign(status=np.where(ended, "dead", "alive"))
    assert "holds 'dead'" in validate(recoded[ended], status=2)
    pd.testing.assert_frame_equal(validate(recoded, "at=6", "event_value=dead")[0], scores)


def test_the_chance_by_a_time_is_that_of_the_true_hazard(save, bench):
    save(follow_up(4000), event="status", event_value=2)
    x = np.array([-1.0, 0.0, 1.0])
    pd.DataFrame({"x": x}).to_csv("new.csv", index=False)
    for at in 0.5, 1, 12, 12.9:  # Events fall on whole months, and count from then on.
        bench.run("predict", ".", "new.csv", f"at={at}", "out=p.csv")
        expected = 1 - np.exp(-int(at) * np.exp(x) / 10)
        np.testing.assert_allclose(pd.read_csv("p.csv")["probability.event"], expected, atol=0.035)
    for at, said in ("41", "from 0 to 39"), ("-1", "from 0"), ("nan", "from 0"), ("1y", "plain"):
        assert said in bench.run("predict", ".", "new.csv", f"at={at}", status=2).err


@pytest.mark.slow
def test_a_flexible_models_chances_hold_on_new_rows():
    def draw(n_rows, seed):
        frame = follow_up(n_rows, seed)
        noise = pd.DataFrame(np.random.default_rng(seed + 9).normal(size=(n_rows, 2))).add_prefix(
            "n"
        )
        signs = np.where(np.arange(n_rows) % 2, 1, -1)
        return frame.assign(x=signs * (frame["x"] + 4)).join(noise), frame["x"]

    keys = {"event": "status", "event_value": 2, "protocol": KFold(3, shuffle=True)}
    answer = explain(draw(400, 0)[0], "y", method=lambda X, y: np.ones(3, bool), **keys)
    new, x = draw(2000, 1)
    for at in 3, 25:
        found, true = answer.predict(new, at)["probability.event"], 1 - np.exp(-at * np.exp(x) / 10)
        assert abs(found.mean() - true.mean()) < 0.05
        assert np.abs(found - true).mean() < 0.08


def test_a_model_of_format_1_interpolates_its_chances_and_is_told_its_target(bench, validate):
    model, rows = load(file := SAMPLES / "cox.zip"), pd.read_csv(SAMPLES / "rows.csv")
    horizon = model.fitted.output.horizon
    with pytest.warns(UserWarning, match="interpolated"):
        chances = [
            model.predict(rows, at)["probability.event"] for at in np.linspace(0, horizon, 51)
        ]
    mean_time = np.trapezoid(1 - np.array(chances), dx=horizon / 50, axis=0)
    np.testing.assert_allclose(mean_time, model.predict(rows)["prediction"], atol=horizon / 100)
    with pytest.raises(UserError, match="cannot tell"):
        model.predict(rows, 2 * horizon)

    new = rows[:7].assign(t=model.predict(rows[:7])["prediction"], e="yes")
    assert "target=COLUMN event=COLUMN" in validate(new, model=str(file), status=2)
    assert validate(new, "target=t", "event=e", model=str(file))[0]["estimate"]["c_index"] == 1
