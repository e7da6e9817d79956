"""Order, weights and adjustment, from a data set through the fits to the scores."""

import warnings
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.ensemble import AdaBoostClassifier, StackingClassifier
from sklearn.feature_selection import RFECV, SelectKBest, f_classif, f_regression
from sklearn.linear_model import Lasso, LassoCV, LogisticRegression, LogisticRegressionCV, Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from benchbed.data import Dataset, Roles
from benchbed.design import Design
from benchbed.errors import UserError
from benchbed.estimators.routing import fit_routed
from benchbed.methods import TunedSVM
from benchbed.metrics.loading import load_metrics
from benchbed.metrics.scoring import measure
from benchbed.model import steps
from benchbed.model_selection import Forward, inner_folds
from benchbed.notebook import compare
from benchbed.plugins.downstream.best import BestModel
from benchbed.plugins.downstream.boosting import Boosting
from benchbed.plugins.downstream.linear import Cox, Linear
from benchbed.plugins.methods.base.estimator import Selector
from benchbed.plugins.methods.forest import Forest
from benchbed.preprocessing import Preprocessor
from benchbed.record import Record
from benchbed.scaling import Standardiser
from benchbed.tasks import BINARY, REGRESSION, censored

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
RNG = np.random.default_rng(0)
N = 200
X = pd.DataFrame(RNG.normal(size=(N, 4)), columns=["age", "marker", "follower", "noise"])
X["follower"] = X["age"] + 0.3 * X["follower"]
Y = (3 * X["age"] + X["marker"] + 0.3 * RNG.normal(size=N)).to_numpy()
WEIGHTS, ORDER = RNG.uniform(0.2, 3, N), RNG.integers(0, 60, N)


class Spy(Selector):
    """Selects every feature, and keeps the problems that it was given."""

    _handles: ClassVar = {"survival", "weights", "adjust"}
    problems: ClassVar = []

    def _solve(self, problem):
        self.problems.append(problem)
        self._answer(np.ones(problem.n_features), np.ones(problem.n_features))


@pytest.fixture
def seen():
    Spy.problems.clear()
    return Spy.problems


def run(method, y=Y, task="regression", top_k=None, **design):
    """The first row of the results, and all that was said."""
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        results = compare({"m": method}, Dataset(X, y, task, **design), repeats=1, top_k=top_k)
    return results.iloc[0], " ".join(str(each.message) for each in said)


def routed(estimator, y=Y, **design):
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        fit_routed(estimator, X.to_numpy(), y, 0, feature_groups=np.arange(4), **design)
    return " ".join(str(each.message) for each in said if each.category is UserWarning)


@pytest.mark.parametrize("seed", range(30))
def test_forward_splits_keep_the_order_the_gap_ties_and_groups(seed):
    rng = np.random.default_rng(seed)
    n, gap = int(rng.integers(60, 200)), int(rng.integers(3))
    order = np.unique(rng.integers(0, rng.integers(20, 400), n), return_inverse=True)[1]
    groups = [None, rng.integers(0, 9, n), order // 3][seed % 3]
    outer = Forward(3, gap=gap, random_state=seed).possible(order, groups)
    tested = np.concatenate([test for _, test in outer])
    assert len(set(tested)) == len(tested)
    if groups is None:
        assert len(outer) == 3
        assert set(tested) == set(np.flatnonzero(order >= order[tested].min()))
    for train, test in outer + inner_folds(np.zeros(n), Design(groups, order, gap), 4, seed):
        assert order[train].max() + gap < order[test].min()
        assert groups is None or not set(groups[train]) & set(groups[test])


def test_forward_splits_spread_over_an_order_of_few_uneven_values():
    order = np.repeat([2019, 2020, 2021, 2022], [2, 90, 4, 4])
    assert [len(test) for _, test in Forward(3).split(order, order=order)] == [90, 4, 4]
    with pytest.raises(UserError, match=r"Only 3 of the 5 .* Lower protocol\.folds"):
        Forward(5).split(order, order=order)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda spy: spy,
        lambda spy: make_pipeline(StandardScaler(), spy, Ridge()),
        lambda spy: GridSearchCV(make_pipeline(spy, Ridge()), {"ridge__alpha": [1, 2]}, cv=2),
    ],
)
def test_the_whole_design_reaches_a_method_however_it_is_wrapped(seen, wrap):
    design = {"weights": WEIGHTS, "order": ORDER, "groups": ORDER // 2, "adjust": ["age"]}
    row, said = run(wrap(Spy()), **design)
    assert (row["status"], said) == ("ok", "")
    assert row["selected"] == ["marker", "follower", "noise"]
    assert row["r2"] > 0.9
    for problem in seen:
        assert problem.adjusted.sum() == 1
        assert np.ptp(problem.design.weights) > 1
        assert (np.diff(problem.design.order) >= 0).all()
        assert problem.design.groups is not None


@pytest.mark.parametrize(
    "make",
    [
        lambda model: GridSearchCV(model, {}, cv=3),
        lambda model: make_pipeline(MinMaxScaler(), GridSearchCV(model, {})),
        lambda model: RFECV(
            model, min_features_to_select=3, scoring=lambda fit, X, y: fit.score(X, y)
        ),
    ],
)
def test_a_third_partys_folds_train_on_the_past(make):
    spans = []

    class Times(Ridge):
        def fit(self, X, y):
            self.latest_ = y.max()
            return super().fit(X, y)

        def score(self, X, y):
            spans.append(y.min() - self.latest_)
            return 0.0

    assert not routed(make(Times()), ORDER.astype(float), order=ORDER, gap=2)
    assert set(spans) == {3}


def test_folds_that_ignore_the_order_are_named():
    assert "order, but the cross-validation of LassoCV" in routed(LassoCV(cv=KFold()), order=ORDER)


@pytest.mark.parametrize(
    ("estimator", "said"),
    [
        (StackingClassifier([("a", LogisticRegression())]), "of StackingClassifier does not get"),
        (StackingClassifier([("a", LogisticRegressionCV(Cs=2))]), "of LogisticRegressionCV"),
        (AdaBoostClassifier(LogisticRegressionCV(Cs=2), n_estimators=2), "of LogisticRegressionCV"),
        (
            GridSearchCV(
                make_pipeline(Spy(), LogisticRegression()),
                {"spy": [Spy(), SelectKBest(k=2), "passthrough"]},
                error_score="raise",
            ),
            "but Spy does not get them",
        ),
    ],
)
def test_a_wrapper_that_cannot_pass_groups_on_is_fitted_plainly(estimator, said):
    assert said in routed(estimator, (Y > 0).astype(int), groups=np.arange(N) // 4)
    assert estimator.score(X.to_numpy(), Y > 0) > 0.8


@pytest.mark.parametrize("scoring", [None, "neg_mean_squared_error"])
def test_a_search_is_fitted_and_judged_with_the_weights(scoring):
    y, weights = np.where(np.arange(N) % 2, Y, -Y), np.where(np.arange(N) % 2, 1, 1e-9)
    inner = make_pipeline(PCA(), Ridge())
    search = GridSearchCV(inner, {"ridge__alpha": [1e9, 1e-3]}, scoring=scoring)
    assert not routed(search, y, sample_weight=weights)
    assert search.best_params_ == {"ridge__alpha": 1e-3}
    assert search.score(X.to_numpy(), Y) > (-0.2 if scoring else 0.95)


class Unweighted(BaseEstimator):
    def fit(self, X, y):
        self.scores_ = np.abs(X.T @ y)
        return self


@pytest.mark.parametrize(
    ("method", "name"),
    [
        (KNeighborsRegressor(), "KNeighborsRegressor"),
        (make_pipeline(SelectKBest(f_regression, k=1), Ridge()), "SelectKBest"),
        (Unweighted(), "Unweighted"),
        (lambda X, y: [0], "The function"),
    ],
)
def test_a_method_that_cannot_take_weights_is_skipped(method, name):
    row, _ = run(method, weights=WEIGHTS)
    assert row["status"] == "skipped"
    assert f"{name} cannot take row weights" in row["reason"]


@pytest.mark.parametrize(
    "method", [SelectKBest(k=1), make_pipeline(StandardScaler(), Ridge()), f_classif, Unweighted()]
)
def test_a_method_that_cannot_take_censored_times_is_skipped(method):
    row, _ = run(method, censored(np.exp(-Y), WEIGHTS > 1), "survival", top_k=1)
    assert row["status"] == "skipped"
    assert "cannot take censored times" in row["reason"]


@pytest.mark.slow
def test_a_function_gets_the_parts_of_the_design_that_it_names():
    def second(X, y, sample_weight, order, adjust):
        assert len(sample_weight) == len(order) == len(y["time"])
        return [int(adjust[0]) + 1]

    y, design = censored(np.exp(-Y), WEIGHTS > 1), {"weights": WEIGHTS, "order": ORDER}
    row, _ = run(second, y, "survival", adjust=["age"], **design)
    assert (row["selected"], row["baseline"]) == (["marker"], 0.5)
    assert row["c_index"] > 0.9
    assert row["integrated_brier"] < 0.08


def test_risks_that_are_no_log_hazard_ratios_get_no_brier_score():
    class Ranks(BaseEstimator):
        def fit(self, X, y):
            return self

        def predict(self, X):
            return 100 * X[:, 0]

    row, said = run(Ranks(), censored(np.exp(-Y), WEIGHTS > 1), "survival")
    assert row["c_index"] > 0.8
    assert np.isnan(row["integrated_brier"])
    assert "no survival curves" in said


@pytest.mark.parametrize(
    ("method", "top_k", "selected", "said"),
    [
        (SelectKBest(f_regression, k=1), None, ["follower"], "chose among the others"),
        (make_pipeline(SelectKBest(f_regression, k=1), Ridge()), None, ["follower"], "others"),
        (Ridge(), 1, ["marker"], "as ordinary ones"),
        (Lasso(100), None, [], "as ordinary ones"),
        (Linear(), None, None, ""),
    ],
)
def test_adjusted_columns_are_in_the_predictor_and_in_no_selection(method, top_k, selected, said):
    row, warned = run(method, top_k=top_k, adjust=["age"], roles=Roles(["age", "marker"]))
    assert row["selected"] == selected
    assert row["n_selected"] == (3 if selected is None else len(selected))
    if selected is not None:
        assert row["recall"] == (selected == ["marker"])
        assert row["null_rate"] == (selected == ["follower"]) / 2
    assert row["r2"] > 0.8
    assert said in warned
    assert bool(said) == bool(warned)


@pytest.mark.parametrize("task", ["regression", "classification", "survival"])
def test_a_linear_model_leaves_an_adjusted_column_free_to_curve(task):
    rng = np.random.default_rng(0)
    table = rng.normal(size=(800, 30))
    z = table[:, 7] ** 2 + 0.3 * rng.normal(size=800)
    y = {"regression": z, "classification": z > 0.6, "survival": censored(np.exp(-z), z < 3)}[task]
    model = Linear(random_state=0).fit(table[:300], y[:300], adjust=[7])
    assert model.score(table[300:], y[300:]) > 0.75
    expected = getattr(model, "predict_proba", model.predict)(table).reshape(800, -1)
    np.testing.assert_allclose(steps.run(model.to_steps(), table), expected, atol=1e-9)


@pytest.mark.parametrize(
    "model",
    [TunedSVM(cv=2), TunedSVM(cv=2, max_exact_rows=20), Forest(n_estimators=20), Linear()]
    + [pytest.param(kind(), marks=pytest.mark.slow) for kind in (Boosting, BestModel)],
)
def test_a_model_follows_the_heavy_rows_whatever_the_scale_of_the_weights(model):
    heavy = np.arange(N) % 2 == 0
    y, weights = np.where(heavy, Y, -Y), np.where(heavy, 1, 0.001)
    predicted = model.set_params(random_state=0).fit(X, y, sample_weight=weights).predict(X)
    assert model.score(X, Y) > 0.8
    np.testing.assert_allclose(model.fit(X, y, sample_weight=8 * weights).predict(X), predicted)


@pytest.mark.parametrize("task", [BINARY, REGRESSION])
def test_every_score_takes_a_weight_as_repeated_rows(task):
    rng = np.random.default_rng(0)
    counts, chances = rng.integers(1, 5, 40), rng.random(40).round(1)
    y = (rng.random(40) < chances) * 1.0 if task == BINARY else chances + rng.normal(size=40)

    def scores(rows, weights):
        binary = {
            "classes": ["a", "b"],
            "positive": 1,
            "predictions": (chances[rows] > 0.5).tolist(),
        }
        binary["class_scores"] = np.column_stack([1 - chances, chances])[rows].tolist()
        fields = (
            binary if task == BINARY else {"classes": [], "predictions": chances[rows].tolist()}
        )
        record = Record(
            task=task, features=["x"], truth=None, seed=0, n_train=9, test_rows=[], guess=1.0,
            y_test=y[rows].tolist(), selected=None, scores=None, seconds=0, warnings=[], **fields,
        )  # fmt: skip
        further = load_metrics(["f1_macro"] if task == BINARY else ["mae", "explained_variance"])
        return measure(replace(record, weights=weights), further.values())

    weighted, faults = scores(np.arange(40), (counts / 3).tolist())
    assert not faults
    assert weighted == pytest.approx(scores(np.repeat(range(40), counts), None)[0])


def test_a_metric_that_takes_no_weights_has_no_value():
    def bias(y_true, y_pred):
        return np.mean(y_pred - y_true)

    data = Dataset(X, Y, "regression", weights=WEIGHTS)
    with pytest.warns(UserWarning, match="bias has no value.* sample_weight"):
        assert compare({"m": Ridge()}, data, repeats=1, metrics=[bias])["bias"].isna().all()


def test_a_missing_cell_gets_the_weighted_median():
    values, weights = np.array([[1], [2], [3], [np.nan]]), np.array([1, 1, 5, 1])
    assert Preprocessor.fit(values, np.array([False]), False, weights).transform(values)[3] == 3


@pytest.mark.parametrize(
    ("design", "said"),
    [
        ({"weights": -WEIGHTS}, "not negative"),
        ({"weights": np.floor(WEIGHTS)}, "Some weights are 0"),
        ({"weights": X["age"].astype(str) + "kg"}, "must be numbers"),
        ({"order": np.where(ORDER, ORDER, np.nan)}, "order has missing values"),
        ({"adjust": ["aeg"]}, "Did you mean 'age'"),
        ({"adjust": X.columns}, "none is left to select"),
    ],
)
def test_a_faulty_design_is_refused(design, said):
    with pytest.raises(UserError, match=said):
        Dataset(X, Y, "regression", **design)


def test_each_part_of_the_design_changes_the_digest(encoded):
    designs = [{}, {"weights": WEIGHTS}, {"order": ORDER}, {"adjust": ["age"]}]
    tables = [encoded(X, **design) for design in designs]
    assert (
        len(
            {
                data.digest
                for data in [*tables, replace(tables[2], design=replace(tables[2].design, gap=1))]
            }
        )
        == 5
    )
    assert encoded(X, weights=8 * WEIGHTS).digest == tables[1].digest


def test_a_sparse_table_gives_the_same_fit_or_is_refused_with_its_size():
    table = np.where(X > 0, X, 0)
    fits = [Linear(random_state=0).fit(each, Y) for each in (table, sparse.coo_array(table))]
    np.testing.assert_allclose(fits[0].predict(table), fits[1].predict(sparse.csc_matrix(table)))
    with pytest.raises(UserError, match=r"100,000 rows and 10,000,000 columns .* 24,000\.0 GB"):
        Cox().fit(sparse.csr_array((100_000, 10_000_000)), np.arange(100_000))


def test_a_long_table_is_standardised_as_a_whole():
    table = RNG.normal(size=(20_000, 2)) + np.linspace(0, 9, 20_000)[:, None]
    tame = table.copy()
    table[15_000, 0], tame[15_000, 0] = 1e9, np.delete(table[:, 0], 15_000).max()
    expected = (tame - tame.mean(axis=0)) / tame.std(axis=0)
    np.testing.assert_allclose(Standardiser.fit(table).transform(table), expected, atol=1e-12)
