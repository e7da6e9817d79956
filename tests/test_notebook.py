import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression

from benchbed.errors import UserError
from benchbed.notebook import compare
from benchbed.plugins.datasets.shapes import xor

pytestmark = pytest.mark.filterwarnings("ignore:data. The task is")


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
