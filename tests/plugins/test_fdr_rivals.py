"""The rivals that take a false discovery rate."""

import numpy as np
import pytest

from benchbed.errors import UnsuitableError, UserError
from benchbed.plugins.methods import knockoffs
from benchbed.plugins.methods.base import rivals
from benchbed.plugins.methods.ipss import IPSS
from benchbed.plugins.methods.knockoffs import Knockoffs
from benchbed.plugins.methods.susie import SuSiE, _disjoint
from benchbed.testing import check_method

RIVALS = [SuSiE, IPSS, Knockoffs]
QUICK = {SuSiE: {"max_effects": 4}, IPSS: {"n_subsamples": 10}, Knockoffs: {"cv": 2}}


def make(rival, **settings):
    pytest.importorskip(rival._package)
    return rival(**QUICK[rival] | {"random_state": 0} | settings)


def table(n_columns, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(300, n_columns)), rng.normal(size=300)


@pytest.mark.parametrize("rival", [SuSiE, pytest.param(IPSS, marks=pytest.mark.slow), Knockoffs])
def test_check_method_passes_in_silence(rival, capfd):
    # That check has one true column, and knockoffs select 1 / fdr or none.
    check_method(make(rival), skip=["score_direction"] * (rival is Knockoffs))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("rival", RIVALS)
def test_a_text_column_stays_whole_beside_grouped_rows_and_a_constant(rival):
    X, noise = table(20)
    level = np.arange(300) % 3
    y = 3 * (level == 1) + X[:, :2].sum(axis=1) + 0.3 * noise
    fitted = make(rival, fdr=0.4).fit(
        np.column_stack([np.eye(3)[level], X, np.ones(300)]),
        y,
        groups=np.arange(300) // 2,
        feature_groups=[0, 0, *range(22)],
    )
    assert fitted.get_support()[:5].all()
    assert not fitted.get_support()[-1]
    assert fitted.feature_importances_[:5].min() > fitted.feature_importances_[5:].max()


@pytest.mark.parametrize("rival", RIVALS)
def test_three_classes_are_refused_with_the_reason(rival):
    with pytest.raises(UnsuitableError, match="a number or two classes"):
        make(rival).fit(table(4)[0], np.arange(300) % 3)


@pytest.mark.parametrize("rival", RIVALS)
def test_a_missing_package_gets_the_install_command(rival, monkeypatch):
    monkeypatch.setattr(rivals, "find_spec", lambda name: None)
    with pytest.raises(UserError, match=r'pip install "\.\[rivals\]"'):
        rival().fit(*table(4))


@pytest.mark.parametrize("rival", RIVALS)
def test_a_constant_target_gives_no_finding(rival):
    assert not make(rival, task="regression").fit(table(4)[0], np.ones(300)).get_support().any()


@pytest.mark.parametrize("rival", RIVALS)
def test_constant_columns_give_no_finding(rival):
    assert not make(rival).fit(np.ones((300, 3)), table(1)[1]).get_support().any()


def test_susie_puts_near_copies_in_one_set_with_the_packages_probabilities():
    pysusie = pytest.importorskip("pysusie")
    X, noise = table(8)
    X[:, 5] = X[:, 1] + 0.02 * X[:, 5]
    y = X[:, 1] + X[:, 3] + noise
    fitted = make(SuSiE).fit(X, y)
    assert sorted(map(sorted, fitted.sets_)) == [[1, 5], [3]]
    assert sorted(each[0] for each in fitted.sets_) == fitted.get_support(indices=True).tolist()
    assert fitted.set_probabilities_.min() >= 0.9
    plain = pysusie.susie(X, y, L=4)
    assert fitted.feature_importances_ == pytest.approx(plain["pip"], abs=1e-3)
    assert fitted.get_support()[1] == (plain["pip"][1] > plain["pip"][5])


def test_susies_overlapping_sets_are_made_disjoint():
    effects = [([0, 1], [0.3, 0.6]), ([1, 2, 3], [0.2, 0.3, 0.4]), ([0], [0.95])]
    found = _disjoint([tuple(map(np.array, each)) for each in effects], np.array([0, 1, 2, 2]))
    assert [features.tolist() for features, _ in found] == [[1, 0], [2]]
    assert [probability for _, probability in found] == pytest.approx([0.9, 0.7])


def test_ipss_finds_a_curve_and_selects_by_its_q_values():
    X, noise = table(30)
    fitted = make(IPSS).fit(X, X[:, 4] ** 2 + 0.5 * noise)
    assert fitted.get_support(indices=True).tolist() == [4]
    assert np.array_equal(fitted.get_support(), fitted.q_values_ <= 0.1)


def test_ipss_refuses_a_class_that_half_the_rows_could_lack():
    with pytest.raises(UnsuitableError, match="10 rows of each class"):
        make(IPSS).fit(table(4)[0], np.arange(300) < 3)


def test_knockoffs_keep_their_rate_and_find_many_linear_effects():
    false, found = [], []
    for seed in range(8):
        X, noise = table(40, seed)
        support = make(Knockoffs, fdr=0.2).fit(X, X[:, :12].sum(axis=1) + noise).get_support()
        false.append(support[12:].sum() / max(1, support.sum()))
        found.append(support[:12].mean())
    assert np.mean(false) < 0.3
    assert np.mean(found) > 0.9


def test_knockoffs_refuse_a_table_too_wide_for_them(monkeypatch):
    monkeypatch.setattr(knockoffs, "MAX_COLUMNS", 5)
    with pytest.raises(UnsuitableError, match="at most 5 columns"):
        make(Knockoffs).fit(*table(6))
