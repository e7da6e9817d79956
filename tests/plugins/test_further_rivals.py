"""MultiSURF, EBM, BART and hidimstat's tests: each finds what it was made to find."""

import numpy as np
import pytest

from benchbed.errors import UnsuitableError, UserError
from benchbed.plugins.methods.bart import BART, null_thresholds
from benchbed.plugins.methods.base import rivals
from benchbed.plugins.methods.conditional import CFI, DCRT, LOCO
from benchbed.plugins.methods.ebm import EBM
from benchbed.plugins.methods.multisurf import MultiSURF
from benchbed.plugins.methods.products import ProductScreen
from benchbed.testing import check_method

QUICK = {
    MultiSURF: {},
    EBM: {"outer_bags": 1, "max_rounds": 100},
    BART: {"n_chains": 2, "n_permutations": 10, "n_draws": 80, "n_trees": 5},
    DCRT: {"cv": 2},
    CFI: {"learner": "linear", "n_permutations": 5},
    LOCO: {"learner": "linear"},
}
SELECTORS = [BART, DCRT, CFI, LOCO]


def make(rival, **settings):
    pytest.importorskip(rival._package)
    return rival(**QUICK[rival] | {"random_state": 0} | settings)


def table(n_rows, n_columns, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n_rows, n_columns)), rng.normal(size=n_rows)


@pytest.mark.slow
@pytest.mark.parametrize("rival", SELECTORS)
def test_check_method_passes_in_silence(rival, capfd):
    check_method(make(rival))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("rival", QUICK)
def test_a_missing_package_gets_the_install_command(rival, monkeypatch):
    monkeypatch.setattr(rivals, "find_spec", lambda name: None)
    with pytest.raises(UserError, match=r'pip install "\.\[rivals\]"'):
        rival().fit(*table(20, 3))


@pytest.mark.parametrize("rival", SELECTORS)
def test_a_text_column_stays_whole_beside_a_flag_and_a_constant(rival):
    X, noise = table(200, 3)
    level, flag = np.arange(200) % 3, X[:, 0] > 0
    columns = np.column_stack([np.eye(3)[level], flag, X[:, 1:], np.ones(200)])
    fitted = make(rival).fit(
        columns, 3 * (level == 1) + 0.3 * noise, feature_groups=[0, 0, *range(5)]
    )
    scores = fitted.feature_importances_
    assert scores[0] == scores[2] > scores[3:].max()
    assert fitted.get_support()[:3].all() or rival is BART  # Ten permutations test too little.
    assert not fitted.get_support()[-1]


@pytest.mark.parametrize("rival", SELECTORS)
def test_constant_columns_or_a_constant_target_give_no_finding(rival):
    X, y = table(40, 3)
    assert not make(rival).fit(np.ones_like(X), y).get_support().any()
    assert not make(rival, task="regression").fit(X, np.ones(40)).get_support().any()


def test_multisurf_ranks_a_pure_interaction_first_with_the_packages_scores():
    X = np.random.default_rng(0).integers(3, size=(120, 6))
    y = (X[:, 1] == 1) ^ (X[:, 4] == 1)
    scores = make(MultiSURF).fit(X, y).feature_importances_
    assert set(np.argsort(scores)[-2:]) == {1, 4}
    theirs = pytest.importorskip("skrebate").MultiSURF().fit(X.astype(float), y.astype(int))
    assert scores == pytest.approx(theirs.feature_importances_)


@pytest.mark.slow
def test_ebm_names_a_pair_by_the_callers_columns():
    X, noise = table(300, 5)
    fitted = make(EBM, n_pairs=1).fit(X, X[:, 1] * X[:, 4] + 0.2 * noise)
    assert fitted.interactions_ == [(1, 4)]
    assert set(np.argsort(fitted.feature_importances_)[-2:]) == {1, 4}


@pytest.mark.slow
@pytest.mark.parametrize("has_classes", [False, True])
def test_bart_selects_a_curve(has_classes):
    X, noise = table(200, 8)
    y = X[:, 2] ** 2 + 0.2 * noise
    fitted = make(BART, n_permutations=20, n_draws=300).fit(X, y > 0.5 if has_classes else y)
    assert fitted.get_support(indices=True).tolist() == [2]


def test_barts_thresholds_pass_the_share_alpha_of_the_null():
    null = np.random.default_rng(0).gamma(2, np.arange(1, 6), size=(1000, 5))
    passes = {
        kind: null > null_thresholds(null, kind, 0.1)
        for kind in ("local", "global_max", "global_se")
    }
    assert passes["local"].mean(axis=0) == pytest.approx([0.1] * 5)
    assert passes["global_max"].any(axis=1).mean() == pytest.approx(0.1)
    assert passes["global_se"].any(axis=1).mean() == pytest.approx(0.1)
    assert passes["global_se"].mean(axis=0).min() > 0.005 > passes["global_max"].mean(axis=0).min()


@pytest.mark.slow
@pytest.mark.parametrize("rival", [DCRT, CFI, LOCO])
def test_the_rate_is_kept_among_correlated_neighbours(rival):
    false, found = [], []
    for seed in range(5):
        X, noise = table(300, 8, seed)
        X[:, 4:] += 0.8 * X[:, :4]
        support = make(rival, fdr=0.2).fit(X, X[:, :4].sum(axis=1) + noise).get_support()
        false.append(support[4:].sum() / max(1, support.sum()))
        found.append(support[:4].mean())
    assert np.mean(false) <= 0.2
    assert np.mean(found) > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("rival", [CFI, LOCO])
def test_boosting_inside_finds_a_curve(rival):
    X, noise = table(200, 2)
    fitted = make(rival, learner="boosting", cv=4).fit(X, np.abs(X[:, 1]) + 0.1 * noise)
    assert fitted.get_support().tolist() == [False, True]


def test_three_classes_are_tested_or_refused_with_the_reason():
    X, noise = table(200, 3)
    y = np.digitize(X[:, 1] + 0.3 * noise, [-0.5, 0.5])
    assert make(LOCO).fit(X, y).get_support()[1]
    for rival in (BART, DCRT):
        with pytest.raises(UnsuitableError, match="a number or two classes"):
            make(rival).fit(X, y)
    with pytest.raises(UnsuitableError, match="too few rows"):
        make(CFI).fit(X, np.r_[y[1:], 3])


@pytest.mark.parametrize("rival", [DCRT, CFI, LOCO])
def test_the_level_only_cuts_the_q_values(rival):
    X, noise = table(150, 8)
    y = X @ np.linspace(0, 0.6, 8) + noise
    strict, lax = (make(rival, fdr=fdr).fit(X, y) for fdr in (0.001, 0.5))
    assert strict.get_support().sum() < lax.get_support().sum()
    assert lax.get_support().tolist() == (strict.q_values_ <= 0.5).tolist()


def test_the_screen_of_products_names_its_pairs_and_no_square():
    X, noise = table(600, 300)
    y = X[:, 3] * X[:, 290] + X[:, 7] ** 2 + X[:, 9] + noise / 3
    assert ProductScreen().fit(X, y).interactions_ == [(3, 290)]
