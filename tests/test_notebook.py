import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import ShuffleSplit
from sklearn.tree import DecisionTreeClassifier

from benchbed.errors import UserError
from benchbed.notebook import compare, explain
from benchbed.plugins.datasets.shapes import xor

pytestmark = pytest.mark.filterwarnings("ignore:data. (The task is|32 missing)")


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.normal(size=90), "b": rng.choice(["u", "v", None], 90)})
    return frame.assign(y=np.where(frame["a"] + 0.3 * rng.normal(size=90) > 0, "yes", "no"))


def test_a_row_per_method_table_and_split(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    methods = {"one": SelectKBest(k=1), "logit": LogisticRegression()}
    results = compare(methods, {"data": table, "xor": xor(n_samples=80)}, "y", repeats=2)
    assert len(results) == 8
    assert (
        results.query("method == 'one' and dataset == 'data'")["selected"].tolist() == [["a"]] * 2
    )
    assert results.query("method == 'one'").groupby("dataset")["fdr"].count().tolist() == [0, 2]
    assert not hasattr(methods["one"], "scores_")
    assert not list(tmp_path.iterdir())


def test_a_method_sees_only_training_rows_and_a_failure_is_a_row_and_a_warning(table):
    class Spy(BaseEstimator):
        def fit(self, X, y):
            raise RuntimeError(f"saw {len(X)} rows with mean {abs(X.mean()):.3f}")

    with pytest.warns(UserWarning, match="saw 63 rows with mean 0.000"):
        results = compare({"spy": Spy()}, table, "y", repeats=2)
    assert results["status"].tolist() == ["failed"] * 2


def test_the_global_generator_is_seeded_and_put_back(table):
    class Careless(BaseEstimator):
        def fit(self, X, y):
            self.scores_ = np.random.random(X.shape[1])  # noqa: NPY002

    before = np.random.get_state()[1].tolist()  # noqa: NPY002
    first, again = (compare({"c": Careless()}, table, "y", top_k=1, repeats=6) for _ in range(2))
    assert first["selected"].tolist() == again["selected"].tolist()
    assert np.random.get_state()[1].tolist() == before  # noqa: NPY002


def test_a_missing_target_is_named(table):
    with pytest.raises(UserError, match="target=COLUMN"):
        compare({"logit": LogisticRegression()}, table)


def test_the_notebook_and_the_command_give_one_table(table, quick):
    table.to_csv("data.csv", index=False)
    (quick.folder / "one.yaml").write_text("_target_: sklearn.feature_selection.SelectKBest\nk: 1")
    file = ("dataset=file", "dataset.path=data.csv", "dataset.target=y", "dataset.name=data")
    words = ("method=one.yaml", "dataset.explain=false", "protocol=kfold", "downstream=knn")
    stored = quick.run(*file, *words, "n_jobs=1").results
    options = {"protocol": "kfold", "downstream": "knn"}
    found = compare({"one": SelectKBest(k=1)}, pd.read_csv("data.csv"), "y", **options)
    assert list(found) == [*stored, "selected"]
    same = (
        stored.select_dtypes("number")
        .dropna(axis=1)
        .drop(columns=["fit_seconds", "cpu_seconds", "peak_memory_mb"])
    )
    assert "accuracy" in same
    pd.testing.assert_frame_equal(found[same.columns], same, check_dtype=False)


def test_a_splitter_and_a_downstream_model_may_be_objects(table):
    options = {"protocol": ShuffleSplit(3, test_size=10), "downstream": DecisionTreeClassifier()}
    results = compare({"one": SelectKBest(k=1)}, table, "y", **options)
    assert results["n_test"].tolist() == [10] * 3
    assert np.allclose(results["auc"], results["balanced_accuracy"])  # A full tree gives 0 or 1.
    with pytest.raises(UserError, match="Remove repeats"):
        compare({"one": SelectKBest(k=1)}, table, "y", repeats=2, **options)


def test_a_bad_parameter_is_refused_before_any_fit(table):
    with pytest.raises(UserError, match="Method logit: The 'C' parameter"):
        compare({"logit": LogisticRegression(C=-1)}, table, "y")


@pytest.mark.slow
def test_an_answer_can_be_pickled(table):
    answer = explain(table, "y", method=SelectKBest(k=1), repeats=2, downstream="linear")
    copy = pickle.loads(pickle.dumps(answer))
    pd.testing.assert_frame_equal(copy.predict(table), answer.predict(table))
    pd.testing.assert_frame_equal(copy.findings, answer.findings)
