import importlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import Lasso as PlainLasso
from sklearn.model_selection import train_test_split

from benchbed.errors import UnsuitableError, UserError
from benchbed.plugins.datasets.hiv import hiv
from benchbed.plugins.methods.base import rivals
from benchbed.plugins.methods.boosting import Boosting
from benchbed.plugins.methods.boruta import Boruta
from benchbed.plugins.methods.gcrnet import GCRNet
from benchbed.plugins.methods.hsic_lasso import HSICLasso
from benchbed.plugins.methods.lasso import Lasso
from benchbed.plugins.methods.lassonet import LassoNet
from benchbed.plugins.methods.mutual_info import MutualInfo
from benchbed.plugins.methods.random_ranking import RandomRanking
from benchbed.tasks import censored

rng = np.random.default_rng(0)
X = rng.normal(size=(300, 5))
X = (X - X.mean(axis=0)) / X.std(axis=0)
Y = 2 * X[:, 1] - X[:, 3] + 0.5 * rng.normal(size=300)


def test_lasso_is_scikit_learns_and_orders_the_unselected_too():
    model = Lasso(rule="one_se", random_state=0).fit(X, Y)
    plain = PlainLasso(model.lambda_ * Y.std()).fit(X, Y)
    assert model.predict(X) == pytest.approx(plain.predict(X), abs=1e-3)
    assert np.flatnonzero(model.get_support()).tolist() == [1, 3]
    assert len(set(model.feature_importances_)) == 5
    assert Lasso(random_state=0).fit(X, Y).lambda_ < model.lambda_


@pytest.mark.slow
def test_lassonet_gives_its_tuned_model_not_the_empty_end_of_its_path():
    torch = pytest.importorskip("torch")
    pytest.importorskip("lassonet")
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    model = LassoNet(hidden=20, cv=2, lambda_start=5.0, path_multiplier=2, random_state=0).fit(X, Y)
    assert model.get_support()[[1, 3]].all()
    assert model.score(X, Y) > 0.85
    assert torch.equal(torch.get_rng_state(), state)
    assert torch.get_num_threads() == threads


QUICK_PATH = {"hidden": 8, "lambda_start": 5.0, "path_multiplier": 1.5, "epochs": 200}


@pytest.mark.slow
def test_lassonet_selects_by_stability_and_predicts_from_its_selection():
    pytest.importorskip("lassonet")
    model = LassoNet(n_models=3, random_state=0, **QUICK_PATH).fit(X, Y)
    assert set(np.argsort(model.feature_importances_)[-2:]) == {1, 3}
    assert model.get_support()[1]
    assert not model.get_support()[[0, 2, 4]].any()
    assert model.predict(X * model.get_support()) == pytest.approx(model.predict(X))
    with pytest.raises(UserError, match="cv or n_models"):
        LassoNet(cv=2, n_models=3).fit(X, Y)


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [
        GCRNet(n_lambdas=5, epochs=500),
        LassoNet(cv=2, **QUICK_PATH | {"lambda_start": 0.5}),
        LassoNet(n_models=3, **QUICK_PATH | {"lambda_start": 0.5, "path_multiplier": 1.15}),
    ],
    ids=["gcrnet", "folds", "stability"],
)
def test_the_networks_take_censored_times_and_predict_a_risk(model):
    pytest.importorskip(model._package)
    times = censored(np.exp(-Y).round(2) + 0.01, np.arange(300) % 4 > 0)
    model.set_params(random_state=0).fit(X, times)
    assert model.feature_importances_.argmax() == 1
    assert np.corrcoef(model.predict(X), Y)[0, 1] > 0.7


@pytest.fixture
def examples(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module("rivals")


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    ["boosting", "deep_lasso", "forest_sized", "hsic_lasso", "mrmr", "products", "stg"],
)
def test_a_rival_solves_a_problem_of_its_authors_kind(examples, name):
    if name == "boosting":
        pytest.importorskip("lightgbm")
    top_p, recall, fdr, _ = examples.trial(name, examples.EXAMPLES[name][0], seed=0)
    assert top_p == 1
    assert recall >= 0.75
    assert fdr <= 0.2


@pytest.mark.slow
def test_hsic_lasso_ranks_as_its_authors_package_does(examples):
    package = pytest.importorskip("pyHSICLasso").HSICLasso()
    # One block, so that no random deal of the rows differs.
    table, y, _ = examples.CURVES._replace(shape=(100, 40)).draw(0)
    package.input(table, y)
    package.regression(8, B=0, M=1, n_jobs=1)
    ours = HSICLasso(block_size=100, n_permutations=1, cv=2, random_state=0).fit(table, y)
    assert set(np.argsort(ours.feature_importances_)[-8:]) == set(package.get_index())


def test_gcrnet_refuses_three_classes():
    pytest.importorskip("gcrnet")
    with pytest.raises(UnsuitableError, match="two classes or regression"):
        GCRNet().fit(X, np.arange(300) % 3)


@pytest.mark.parametrize("rival", [Boruta, GCRNet, LassoNet])
def test_a_missing_package_gets_the_install_command(rival, monkeypatch):
    monkeypatch.setattr(rivals, "find_spec", lambda name: None)
    for attempt in (rival.check_installed, lambda: rival().fit(X, Y)):
        with pytest.raises(UserError, match=r'pip install "\.\[rivals\]"'):
            attempt()


@pytest.mark.parametrize("hidden", [[], [0], [2.5], ["a"]])
def test_bad_widths_are_named(hidden):
    with pytest.raises(ValueError, match="'hidden' parameter"):
        LassoNet(hidden=hidden).fit(X, Y)


def test_importing_a_wrapper_imports_no_heavy_package():
    code = (
        "import sys; from benchbed.plugins.methods import boruta, convex_gl, gcrnet, lassonet;"
        "sys.exit(bool({'boruta', 'cvxpy', 'gcrnet', 'lassonet', 'torch'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_mutual_information_reads_a_text_column_as_one_variable():
    level = np.arange(300) % 6
    model = MutualInfo(random_state=0).fit(np.eye(6)[level], level % 2, feature_groups=[0] * 6)
    assert model.feature_importances_ == pytest.approx(np.log(2))


def test_the_random_control_favours_no_column():
    winners = [
        RandomRanking(random_state=s).fit(X, Y).feature_importances_.argmax() for s in range(200)
    ]
    assert np.bincount(winners, minlength=5).min() > 20


def test_boosting_finds_flags_of_fewer_rows_than_lightgbms_usual_leaf():
    pytest.importorskip("lightgbm")
    flags = np.arange(300)[:, None] % 30 == np.arange(4)
    y = 3 * flags.sum(axis=1) + 0.3 * X[:, 0]
    model = Boosting(max_size=6, random_state=0).fit(table := np.column_stack([flags, X[:, 1:]]), y)
    assert model.get_support()[:4].all()
    assert model.score(table, y) > 0.8


@pytest.mark.slow
def test_boosting_predicts_resistance_about_as_well_as_the_lasso(shared_data):
    pytest.importorskip("lightgbm")
    data = hiv(shared_data, "NFV")
    train, test, y_train, y_test = train_test_split(data.X, data.y, random_state=0)
    ours, lasso = (
        kind(random_state=0).fit(train, y_train).score(test, y_test) for kind in (Boosting, Lasso)
    )
    assert ours > lasso - 0.06
