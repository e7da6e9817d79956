"""A table that is mostly zeros, in the methods, the harness and the saved model."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.datasets import dump_svmlight_file
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression

from benchbed import sparsity
from benchbed.data import Dataset, SparseFrame
from benchbed.data.assembly import to_dataset
from benchbed.data.encoded import encode
from benchbed.errors import UserError
from benchbed.execution.interchangeable import find_interchangeable
from benchbed.methods import AdaptiveGroupLasso, ERMAdaptiveGroupLasso, GroupLasso, Sieve
from benchbed.model import load
from benchbed.model import steps as s
from benchbed.notebook import compare, explain
from benchbed.plugins.datasets.file import file
from benchbed.plugins.downstream.best import BestModel, BestPanel
from benchbed.plugins.methods.forest import Forest
from benchbed.plugins.methods.lasso import Lasso
from benchbed.scaling import Standardiser
from benchbed.tasks import censored

pytestmark = pytest.mark.filterwarnings("ignore")
TRUE = [3, 500, 1999]


def counts(seed=0, shape=(1500, 6000), share=0.004):
    """With 5% of each true column not 0, and the outcome's mean."""
    rng = np.random.default_rng(seed)
    X = sparse.random_array(shape, density=share, rng=rng, format="csc").ceil()
    own = rng.integers(1, 4, (shape[0], 3)) * (rng.random((shape[0], 3)) < 0.05)
    X = (X + sparse.csc_array(own) @ sparse.eye_array(shape[1], format="csr")[TRUE]).tocsr()
    return X, X[:, TRUE].toarray() @ [1.0, -1.0, 1.0], rng


@pytest.fixture(scope="module")
def problem():
    X, mean, rng = counts()
    return X, mean + rng.normal(size=len(mean)) / 2


def chosen(model):
    return model.get_support(indices=True).tolist()


@pytest.mark.parametrize("kind", [Sieve, AdaptiveGroupLasso, GroupLasso, Lasso, BestPanel])
def test_both_forms_give_one_fit_which_is_saved_as_it_predicts(problem, kind):
    X, y = problem
    fits = [kind(random_state=0).fit(each, y) for each in (X, X.toarray())]
    assert set(TRUE) <= set(chosen(fits[0]))
    assert chosen(fits[0]) == chosen(fits[1])
    new, mean, _ = counts(1)
    predicted = fits[0].predict(new)
    assert np.mean((predicted - mean) ** 2) < 0.1 * mean.var()
    np.testing.assert_allclose(fits[1].predict(new[:50].toarray()), predicted[:50], atol=1e-5)
    saved = s.run(fits[0].to_steps(), new[:50].toarray())[:, 0]
    np.testing.assert_allclose(saved, predicted[:50], atol=1e-5)


@pytest.mark.parametrize("kind", [Sieve, AdaptiveGroupLasso, ERMAdaptiveGroupLasso])
def test_screening_does_not_make_noise_look_real(kind):
    n_selected = []
    for seed in range(3):
        X, _, rng = counts(seed, (600, 20_000), 0.02)
        n_selected.append(len(chosen(kind(random_state=0).fit(X, rng.normal(size=600)))))
    assert sum(n_selected) <= 1


@pytest.mark.slow
def test_screening_does_not_fill_a_panel_with_noise():
    X, _, rng = counts(0, (600, 10_000), 0.02)
    assert len(chosen(Sieve(goal="predict", random_state=0).fit(X, rng.normal(size=600)))) < 5


@pytest.mark.slow
def test_a_full_column_with_a_large_mean_is_fitted_and_its_gaps_get_the_median(problem):
    X, y = problem
    year = np.random.default_rng(0).integers(2000, 2021, len(y))
    data = Dataset(
        SparseFrame(sparse.hstack([X, year[:, None]])), y + (year - 2010) / 5, "regression"
    )
    answer = explain(data, method=Lasso(rule="one_se"), model="findings", protocol="full")
    new = pd.DataFrame(0.0, range(3), answer.saved.features).assign(**{"6000": [2000, 2010, None]})
    np.testing.assert_allclose(answer.predict(new)["prediction"], [-2, 0, 0], atol=0.3)


def test_the_reference_is_cross_validated_with_its_screening():
    X, _, rng = counts(0, (600, 20_000), 0.02)
    rows, expected = BestModel(random_state=0).fit(X, y := rng.normal(size=600)).cross_validated_
    assert np.mean((expected[:, 0] - y[rows]) ** 2) > 0.97 * y.var()


@pytest.mark.parametrize("task", ["classification", "count", "survival"])
@pytest.mark.parametrize("kind", [Sieve, Lasso])
def test_other_families_with_a_covariate_and_weights(kind, task):
    X, mean, rng = counts()
    y = {
        "classification": 2 * mean + rng.logistic(size=1500) > 0,
        "count": rng.poisson(2 * np.exp(mean / 2)),
        "survival": censored(rng.exponential(np.exp(-mean)), rng.random(1500) < 0.8),
    }[task]
    weights = rng.uniform(0.5, 1.5, 1500)
    model = kind(task=task, random_state=0).fit(X, y, adjust=TRUE[:1], sample_weight=weights)
    assert set(chosen(model)) & set(TRUE) == set(TRUE[1:])


def test_the_sparse_lasso_solves_the_dense_problem(monkeypatch):
    X, mean, rng = counts(0, (400, 2000), 0.01)
    y = mean + rng.logistic(size=400) / 3 > 0
    whole = Lasso(random_state=0).fit(X, y, adjust=TRUE[:1])
    monkeypatch.setattr(sparsity, "is_worth_sparse", lambda *_: True)
    own = Lasso(random_state=0).fit(X, y, adjust=TRUE[:1])
    assert own.lambda_ == pytest.approx(whole.lambda_, rel=1e-4)
    np.testing.assert_allclose(own.predict_proba(X), whole.predict_proba(X), atol=0.01)


def test_a_column_that_shows_only_beside_another_and_a_full_pair_are_found():
    X, _, rng = counts(0, (1500, 6000))
    first = rng.normal(size=1500) * (rng.random(1500) < 0.05)
    hidden = rng.normal(size=1500) * (first != 0) / 4
    full = rng.normal(size=(1500, 2))
    X = sparse.hstack([np.column_stack([first, first + hidden, full]), X])
    y = 20 * hidden - 1.2 * first + full.prod(axis=1) + rng.normal(size=1500) / 2
    model = Sieve(random_state=0).fit(X, y)
    assert chosen(model) == [0, 1, 2, 3]
    assert (2, 3) in model.interactions_


@pytest.mark.parametrize("seed", range(5))
def test_sparse_arithmetic_is_that_of_the_dense_table(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(-2, 4, (40, 9)) * (rng.random((40, 9)) < np.linspace(0, 1, 9)) * 1e-200
    held, y = sparsity.canonical(X), rng.normal(size=40)
    ranks = sparsity.ranks(held).toarray() - stats.rankdata(X, axis=0)
    np.testing.assert_allclose(np.ptp(ranks, axis=0), 0, atol=1e-12)
    scaled = Standardiser.uncentred(held).transform_sparse(held).toarray()
    np.testing.assert_allclose(scaled - scaled.mean(0), Standardiser.fit(X).transform(X), atol=1e-9)
    squares = [
        np.nan_to_num(stats.pearsonr(f.T, y, axis=1)[0]) ** 2 for f in (scaled, 1 * (X != 0))
    ]
    np.testing.assert_allclose(
        sparsity.relatedness(held, y[None]), 40 * np.max(squares, 0), atol=1e-6
    )


def test_a_frame_and_a_matrix_of_one_table_are_one_data_set(problem):
    X, y = problem
    tables = [encode(Dataset(each, y, "regression")) for each in (X, pd.DataFrame(X.toarray()))]
    assert tables[0].is_sparse
    assert tables[1].is_sparse
    assert tables[0].digest == tables[1].digest


def test_near_copies_are_named(problem):
    X, y = problem
    data = encode(Dataset(sparse.hstack([X, -(X[:, [3]] ** 2)]), y, "regression"))
    assert find_interchangeable(data, np.array(TRUE)) == {"3": ["6000"]}


def test_copies_of_rows_and_a_leak_are_found_and_short_rows_are_no_copies():
    X, mean, rng = counts(0, (1500, 6000), 0.002)
    y = mean + rng.logistic(size=1500) > 0
    X = X.multiply(np.arange(1500)[:, None] >= 300).tocsr()
    names = ["y", "leak", *range(6000)]
    table = sparse.hstack([np.column_stack([y, y]) * 1.0, X], "csr")
    data = to_dataset(SparseFrame(table, names), "y")
    assert data.groups is None
    assert "leak" not in data.X.columns
    rows = np.r_[0:1500, 1000:1100]
    groups = to_dataset(SparseFrame(table[rows], names), "y").groups
    assert np.array_equal(groups[1500:], groups[1000:1100])
    assert len(set(groups)) == 1500


def test_what_a_sparse_table_cannot_hold_is_refused(problem):
    X, y = problem
    with pytest.raises(UserError, match=r"1 missing or infinite cell.*column '7'"):
        Dataset(X + sparse.csr_array(([np.nan], ([0], [7])), X.shape), y, "regression")
    with pytest.raises(UserError, match="6,000 columns, and 2 names"):
        SparseFrame(X, "ab")
    for key in {"missing": -9}, {"categorical": "3"}:
        with pytest.raises(UserError, match=f"dataset.{next(iter(key))} cannot apply"):
            to_dataset(SparseFrame(X), "0", **key)


def test_a_method_that_needs_a_dense_table_is_skipped_where_none_fits():
    X, mean, rng = counts(0, (100_000, 100_000), 2e-6)
    data = Dataset(X, mean + rng.normal(size=len(mean)) > 0, "binary")
    methods = {"ours": Forest(), "function": lambda X, y: [0], "sparse": LogisticRegression()}
    results = compare(methods, data, repeats=1).set_index("method")
    assert results["status"].tolist() == ["skipped", "skipped", "ok"]
    assert results["reason"].iloc[:2].str.contains("needs a dense table").all()


def test_a_method_that_needs_a_dense_table_gets_one_that_fits(problem):
    def strongest(X, y):
        np.testing.assert_allclose(X.mean(axis=0), 0, atol=1e-9)
        return np.abs(y @ X)

    methods = {"function": strongest, "estimator": SelectKBest(strongest)}
    results = compare(methods, Dataset(*problem, "regression"), top_k=3, repeats=1)
    assert results["selected"].tolist() == [list(map(str, TRUE))] * 2


@pytest.mark.slow
def test_the_notebook_explains_a_matrix_and_predicts_one(problem):
    answer = explain(Dataset(*problem, "regression"), repeats=1, audit=1)
    assert sorted(answer.findings["feature"].astype(int)) == TRUE
    new, mean, _ = counts(1)
    assert np.mean((answer.predict(new)["prediction"] - mean) ** 2) < 0.1 * mean.var()


@pytest.mark.slow
def test_a_libsvm_file_is_read_without_its_zeros(tmp_path):
    X, mean, _ = counts(0, (5000, 1_000_000), 1e-5)
    dump_svmlight_file(X, mean, str(path := tmp_path / "t.svm"), zero_based=False)
    tracemalloc.start()
    data = encode(file(str(path), "label", drop="x4"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6
    assert data.values.nnz == X.nnz - X[:, [3]].nnz
    at = data.schema.features.index("x501")
    np.testing.assert_array_equal(data.column(at), X[:, [500]].toarray()[:, 0])


@pytest.mark.slow
@pytest.mark.parametrize("is_diffuse", [False, True])
def test_the_command_answers_a_libsvm_file_and_predicts_another(bench, is_diffuse):
    weights = np.random.default_rng(0).normal(size=8000) * (np.arange(8000) < 1500) * is_diffuse / 5
    for seed, name in enumerate(["t.svm", "new.svm"]):
        X, mean, rng = counts(seed, (3000, 8000), 0.005)
        mean = mean + X @ weights
        dump_svmlight_file(X, mean + rng.normal(size=3000) / 2, name, zero_based=False)
    words = "dataset=file", "dataset.path=t.svm", "dataset.target=label", "protocol.repeats=2"
    outcome = bench.run(*words)
    assert {"x4", "x501", "x2000"} <= set(outcome.table("findings.csv")["feature"])
    assert (len(load(outcome.folder).features) > 400) == is_diffuse
    bench.run("predict", str(outcome.folder), "new.svm", "out=p.csv", "id=x7000")
    assert np.array_equal(pd.read_csv("p.csv")["x7000"], X[:, [6999]].toarray()[:, 0])
    assert np.mean((pd.read_csv("p.csv")["prediction"] - mean) ** 2) < 0.4 * mean.var()
    assert "R²" in bench.run("validate", str(outcome.folder), "new.svm").out
