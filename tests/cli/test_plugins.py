"""Third parties' estimators, functions, splitters and metrics lose nothing on the way in."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.feature_selection import chi2

from benchbed.methods import TunedSVM
from benchbed.results.archive import load_study

WINE = ("dataset=wine", "protocol.repeats=2")
SPY = """
import json, numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin

class Spy(SelectorMixin, BaseEstimator):
    def __init__(self, size=1):
        self.size = size

    def fit(self, X, y, groups=None, feature_groups=None):
        self.n_features_in_ = X.shape[1]
        seen = [None if each is None else len(set(each)) for each in (groups, feature_groups)]
        with open("seen.log", "a") as log:
            print(json.dumps([len(X), *seen]), file=log)
        return self

    def _get_support_mask(self):
        return np.arange(self.n_features_in_) < self.size
"""


def write(bench, name, content):
    (bench.folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return name


def table(frame, *words):
    frame.to_csv("table.csv", index=False)
    return (
        "dataset=file",
        "dataset.path=table.csv",
        "dataset.target=y",
        "dataset.explain=false",
        *words,
    )


def grouped(*words):
    """30 units of 8 similar rows. x1 alone matters."""
    rng, unit = np.random.default_rng(0), np.arange(240) // 8
    X = rng.normal(size=(30, 12))[unit] + 0.1 * rng.normal(size=(240, 12))
    frame = pd.DataFrame(X, columns=[f"x{j}" for j in range(1, 13)])
    y = 2 * X[:, 0] + 0.6 * rng.normal(size=30)[unit] + 0.1 * rng.normal(size=240)
    frame = frame.assign(site=rng.choice(list("abc"), 240), unit=[f"u{u}" for u in unit], y=y)
    return table(frame, "dataset.groups=unit", "protocol.repeats=2", *words)


def node(target, *arguments, **keywords):
    return {"_target_": target, **({"_args_": arguments} if arguments else {}), **keywords}


def pipeline(*steps):
    return node("sklearn.pipeline.make_pipeline", *steps)


SCALER, RIDGE = node("sklearn.preprocessing.StandardScaler"), node("sklearn.linear_model.Ridge")


def chosen(outcome):
    return outcome.frequency[outcome.frequency > 0.5].index.tolist()


def warnings_of(outcome):
    return " ".join(load_study(outcome.folder).jobs[0].cells[0].warnings)


@pytest.mark.slow
def test_a_pipeline_selects_as_the_bare_method_does(quick):
    piped = write(quick, "piped.yaml", pipeline(SCALER, node("benchbed.methods.Sieve")))
    assert chosen(quick.run(f"method={piped}", *grouped())) == ["x1"]


def test_rfecv_gets_the_groups_for_its_splitter(quick):
    folds = node("sklearn.model_selection.GroupKFold", n_splits=3)
    write(quick, "m.yaml", node("sklearn.feature_selection.RFECV", estimator=RIDGE, cv=folds))
    assert quick.run("method=m.yaml", *grouped()).frequency["x1"] == 1


def test_a_search_keeps_groups_whole_and_passes_both_kinds_on(quick):
    write(quick, "spy.py", SPY)
    inner, grid = pipeline(SCALER, node("spy.py:Spy"), RIDGE), {"spy__size": [1, 2]}
    search = node("sklearn.model_selection.GridSearchCV", estimator=inner, param_grid=grid, cv=3)
    outcome = quick.run(f"method={write(quick, 'm.yaml', search)}", *grouped())
    seen = [json.loads(line) for line in (quick.folder / "seen.log").read_text().splitlines()]
    assert len(seen) == 14
    assert all(rows == 8 * groups and features == 13 for rows, groups, features in seen)
    assert not warnings_of(outcome)


@pytest.mark.parametrize(
    ("method", "said"),
    [
        (
            node("sklearn.linear_model.LassoCV", cv=node("sklearn.model_selection.KFold")),
            "the cross-validation of LassoCV does not get them",
        ),
        (
            pipeline(node("sklearn.feature_selection.VarianceThreshold"), node("spy.py:Spy")),
            "Spy is not told which columns",
        ),
    ],
)
def test_a_warning_says_where_groups_cannot_reach(quick, method, said):
    write(quick, "spy.py", SPY)
    assert said in warnings_of(quick.run(f"method={write(quick, 'm.yaml', method)}", *grouped()))


def test_raw_columns_score_as_in_the_table(quick):
    rng = np.random.default_rng(0)
    y = rng.random(150) < 0.5
    frame = pd.DataFrame(rng.poisson(2, (150, 4)), columns=list("abcd"))
    frame["c"] += 3 * y
    score = {"_target_": "sklearn.feature_selection.chi2", "_partial_": True}
    write(quick, "m.yaml", node("sklearn.feature_selection.SelectKBest", k=1, score_func=score))
    words = table(frame.assign(y=y), "method=m.yaml", "protocol=full")
    outcome = quick.run(*words, "method.prepare=raw")
    assert chosen(outcome) == ["c"]
    np.testing.assert_allclose(outcome.table("features.csv")["score"], chi2(frame, y)[0])
    assert "non-negative" in quick.run(*words, status=1).err


@pytest.mark.slow
def test_a_selection_is_fitted_once_for_every_size_and_downstream_model(quick):
    words = ("-m", "method=probe.py", "method.top_k=1,2,3,4", "downstream=knn,linear", *WINE)
    results = quick.run(*words).results
    assert len(quick.fits()) == 2
    assert len(results) == 16
    assert "probe[top_k=1,downstream=knn]" in set(results["method"])
    assert results.groupby("method")["log_loss"].mean().nunique() == 8
    assert quick.run("method=probe.py", *WINE).results["accuracy"].notna().all()
    assert len(quick.fits()) == 2


def test_score_with_downstream_replaces_the_methods_own_predictions(quick):
    own, common = (
        quick.run("method=probe.py", "downstream=linear", f"score_with={by}", *WINE).results
        for by in ("own", "downstream")
    )
    alone = quick.run("method=benchbed_linear.yaml", *WINE, *linear_after_probe(quick)).results
    assert own["auc"].isna().all()
    assert common["auc"].tolist() == alone["auc"].tolist()
    assert len(quick.fits()) == 2


def linear_after_probe(bench):
    write(bench, "benchbed_linear.yaml", node("benchbed.plugins.downstream.linear.Linear"))
    return ["method.features_from=probe.py"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["svm", "linear", "knn", "forest", "boosting", "mlp"])
def test_each_downstream_model_predicts_classes_and_numbers(quick, name):
    words = ("-m", "method=mutual_info", "method.top_k=6", "dataset=wine,friedman1")
    words += ("dataset.n_samples=300", "dataset.n_features=8", "protocol.repeats=1")
    outcome = quick.run(*words, f"downstream={name}")
    assert outcome.results["accuracy"].max() > 0.9
    assert outcome.results["r2"].max() > 0.5
    assert load_study(outcome.folder).jobs[0].config["downstream"]["name"] == name


def test_an_unknown_downstream_model_is_refused(quick):
    assert "nonsense" in quick.run("method=mutual_info", "downstream=nonsense", status=2).err


@pytest.mark.slow
def test_any_scikit_learn_splitter_is_a_protocol(quick):
    write(quick, "time.yaml", node("sklearn.model_selection.TimeSeriesSplit", n_splits=3))
    outcome = quick.run("method=probe.py", *grouped()[:-1], "protocol=time.yaml")
    assert outcome.results["n_train"].tolist() == [60, 120, 180]
    assert "one group on both sides" in outcome.err
    write(quick, "random.yaml", node("sklearn.model_selection.ShuffleSplit", n_splits=3))
    first, again = (quick.run("method=probe.py", "protocol=random.yaml") for _ in range(2))
    assert again.results["reused"].all()
    assert first.results["accuracy"].nunique() > 1


def splitter(bench, body):
    code = f"import numpy as np\nclass S:\n    def split(self, X, y):\n        {body}\n"
    write(bench, "s.py", code)
    return f"protocol={write(bench, 's.yaml', node('s.py:S'))}"


def test_the_same_split_five_times_gives_no_interval(quick):
    same = splitter(quick, "return [(np.arange(0, 178, 2), np.arange(1, 178, 2))] * 5")
    outcome = quick.run("method=probe.py", "dataset=wine", same)
    [score] = json.loads((outcome.folder / "summary.json").read_text())["scores"]
    assert score["mean"] > 0.5
    assert score["interval"] is None


@pytest.mark.parametrize(
    ("body", "said"),
    [("return [(range(100), range(90, 120))]", "none of its test rows"), ("return []", "no split")],
)
def test_a_splitter_that_leaks_or_gives_nothing_is_refused(quick, body, said):
    assert said in quick.run("method=probe.py", splitter(quick, body), status=2).err


def test_methods_can_be_compared_by_stability(quick):
    words = ("-m", "method=probe.py", "method.keep=1,2", *WINE, "stats.metric=stability")
    scores = json.loads((quick.run(*words).folder / "summary.json").read_text())["scores"]
    assert [(each["metric"], each["mean"] is None) for each in scores] == [("stability", False)] * 2


@pytest.mark.parametrize(
    ("method", "dataset"),
    [
        (node("sklearn.linear_model.Lasso", alpha=0.8), "friedman1"),
        (node("sklearn.linear_model.SGDClassifier", penalty="l1", alpha=0.1), "wine"),
    ],
)
def test_a_sparse_model_selects_by_its_coefficients(quick, method, dataset):
    words = (f"method={write(quick, 'm.yaml', method)}", f"dataset={dataset}", "protocol.repeats=1")
    features = quick.run(*words).table("features.csv")
    assert 0 < features["frequency"].sum() < len(features)
    assert ((features["score"] > 0) == features["frequency"]).all()


@pytest.mark.parametrize(
    ("returns", "more"),
    [
        ("[6, 0]", []),
        ("np.isin(np.arange(13), [0, 6])", []),
        ("np.isin(np.arange(13), [0, 6]) * 0.5", ["method.top_k=2"]),
        ("[6, 0, 3, 4][:k]", ["method.top_k=2", "method.k=3"]),
        ("list(X.columns[[0, 6]])", []),
        ("[0, 6] if isinstance(seed, int) else []", []),
    ],
)
def test_a_plain_function_is_a_method(quick, returns, more):
    write(
        quick, "f.py", f"import numpy as np\ndef pick(X, y, k=2, seed=None):\n    return {returns}"
    )
    outcome = quick.run(
        "method=f.py", "dataset=wine", "protocol.repeats=1", "downstream=knn", *more
    )
    assert chosen(outcome) == ["alcohol", "flavanoids"]
    assert outcome.results["accuracy"].item() > 0.8


@pytest.mark.parametrize("draw", ["integers", "binomial"])
def test_a_file_and_python_infer_one_task(quick, draw):
    rng = np.random.default_rng(0)
    y = np.arange(150) % 15 if draw == "integers" else np.r_[0:15, rng.binomial(14, 0.5, 135)]
    # Codes follow no column in their order. Where they do, a file's are taken for a scale.
    centres = 3 * rng.permutation(15)[y] if draw == "integers" else y
    frame = pd.DataFrame({"a": centres + rng.normal(size=150), "b": rng.normal(size=150)})
    outcome = quick.run("method=probe.py", *table(frame.assign(y=y), "protocol=full"))
    [info] = load_study(outcome.folder).datasets.values()
    assert info.task == TunedSVM(cv=2).fit(frame, y).task_
    assert info.task == ("multiclass" if draw == "integers" else "regression")


@pytest.mark.slow
def test_further_metrics_need_no_refit(bench):
    write(
        bench,
        "mine.py",
        "def errors(y_true, y_pred):\n    return (y_true != y_pred).sum()\n"
        "errors.lower_is_better = True\n"
        "def kept(selected):\n    return selected.sum()\n"
        "def broken(y_true):\n    return 1 / 0\n",
    )
    words = ("-m", "method=probe.py", "method.keep=1,3", *WINE)
    bench.run(*words)
    outcome = bench.run(*words, "metrics=[recall_macro,mine.py,mae]", "stats.metric=errors")
    results = outcome.results
    assert results["reused"].all()
    assert results["recall_macro"].tolist() == pytest.approx(results["balanced_accuracy"].tolist())
    assert results["errors"].tolist() == pytest.approx(list(54 * (1 - results["accuracy"])))
    assert results["kept"].tolist() == [1, 1, 3, 3]
    assert results[["broken", "mae"]].isna().all(axis=None)
    assert "ZeroDivisionError" in warnings_of(outcome)
    ranks = json.loads((outcome.folder / "summary.json").read_text())["friedman"]["mean_ranks"]
    assert next(iter(ranks)) == results.groupby("method")["errors"].mean().idxmin()
    assert "recall_macro" in (outcome.folder / "report.html").read_text()
    rebuilt = bench.run("report", outcome.folder.name, "out=again")
    pd.testing.assert_frame_equal(rebuilt.results, results)


def test_two_class_scorers_are_about_the_class_called_yes(quick):
    wine = load_wine(as_frame=True).frame
    wine["y"] = np.where(wine.pop("target") == 0, "no", "yes")
    always = node("sklearn.dummy.DummyClassifier", strategy="prior")
    words = table(wine, f"method={write(quick, 'm.yaml', always)}", "protocol.repeats=1")
    [row] = quick.run(*words, "metrics=[precision,neg_log_loss]").results.to_dict("records")
    assert row["precision"] == row["accuracy"] == pytest.approx(row["average_precision"])
    assert row["neg_log_loss"] == pytest.approx(-row["log_loss"])


@pytest.mark.parametrize(
    ("code", "said"),
    [("def f(a, b): pass", "by name, from y_true"), ("def auc(y_true): pass", "already has")],
)
def test_a_metric_that_cannot_work_is_refused_before_any_fit(quick, code, said):
    words = ("method=probe.py", f"metrics=[{write(quick, 'mine.py', code)}]")
    assert said in quick.run(*words, status=2).err
    assert not quick.fits()
