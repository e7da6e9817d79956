import subprocess
import sys

import numpy as np
import pytest
from sklearn.linear_model import Lasso as PlainLasso

from benchbed.errors import UnsuitableError, UserError
from benchbed.plugins.methods.base import rivals
from benchbed.plugins.methods.boruta import Boruta
from benchbed.plugins.methods.gcrnet import GCRNet
from benchbed.plugins.methods.lasso import Lasso
from benchbed.plugins.methods.lassonet import LassoNet
from benchbed.plugins.methods.mutual_info import MutualInfo
from benchbed.plugins.methods.random_ranking import RandomRanking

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
