"""`sieve` as a user sees it. False discoveries and power are asserted together."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from benchbed.methods import Sieve
from benchbed.plugins.datasets.decoys import decoy_ring, decoy_xor
from benchbed.plugins.datasets.regressions import correlated, friedman1
from benchbed.plugins.methods.sieve.screening.scan import ProductScan
from benchbed.plugins.methods.sieve.settings import SHORT, ExactScanSettings


def fit(X, y, **structure):
    return Sieve(random_state=0).fit(X, y, **structure)


def selected(fitted):
    return set(np.flatnonzero(fitted.support_).tolist())


def normal(n_rows, n_columns, seed=0):
    """A table, and noise for its target."""
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n_rows, n_columns)), rng.normal(size=n_rows)


def assert_finds(fitted, true, spare=1):
    assert true <= selected(fitted)
    assert len(selected(fitted)) <= len(true) + spare


@pytest.fixture(scope="module")
def mixed():
    """Column 0 acts alone, 1 and 2 together."""
    X, noise = normal(300, 12)
    y = X[:, 0] + X[:, 1] * X[:, 2] + 0.3 * noise
    return X, y, fit(X, y)


@pytest.mark.slow
def test_few_false_discoveries_and_high_recall_over_draws():
    fdr, recall = [], []
    for seed in range(4):
        for data in (
            decoy_xor(seed, 200, 40),
            decoy_ring(seed, 250, 40),
            friedman1(seed, 200, 40),
            correlated(seed, 300, 40, n_true=5),
        ):
            chosen, true = set(fit(data.X, data.y).get_feature_names_out()), set(data.roles.true)
            fdr.append(len(chosen - true) / max(len(chosen), 1))
            recall.append(len(chosen & true) / len(true))
    assert np.mean(fdr) <= 0.1
    assert np.mean(recall) >= 0.9


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["classes", "skewed", "wide"])
def test_pure_noise_seldom_selects_anything(kind):
    def selects(seed):
        X, noise = normal(*((40, 80) if kind == "wide" else (120, 12)), seed)
        return fit(*((np.exp(X), np.exp(noise)) if kind == "skewed" else (X, noise > 0))).support_

    assert sum(selects(seed).any() for seed in range(60)) <= 6


def test_an_empty_selection_predicts_the_training_mean():
    X, noise = normal(100, 5)
    strict = Sieve(fdr=1e-4, random_state=0)
    assert not strict.fit(X, noise + 3).support_.any()
    assert strict.interactions_ == []
    assert np.allclose(strict.predict(X), noise.mean() + 3)
    assert np.allclose(strict.fit(X, noise > 0.5).predict_proba(X)[:, 1], np.mean(noise > 0.5))


@pytest.mark.slow
def test_a_higher_fdr_buys_more_of_many_weak_effects():
    X, noise = normal(400, 40)
    y = 0.17 * X[:, :15].sum(axis=1) + noise
    strict, loose = (selected(Sieve(fdr=q, random_state=0).fit(X, y)) for q in (0.01, 0.2))
    true = set(range(15))
    assert len(strict & true) < 11 <= len(loose & true)
    assert len(loose - true) <= 0.25 * len(loose)


@pytest.mark.slow
def test_xor_among_thousands_of_columns_without_a_square_matrix():
    X, _ = normal(150, 10_000)
    tracemalloc.start()
    fitted = fit(X, X[:, 10] * X[:, 5000] > 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_finds(fitted, {10, 5000})
    assert fitted.interactions_ == [(10, 5000)]
    assert peak < 4 * 10_000**2


@pytest.mark.parametrize("has_pair", [False, True])
def test_a_very_wide_table_is_scanned_again_only_if_a_pair_was_found(has_pair, monkeypatch):
    class VeryWide(Sieve):
        def _settings(self, n_rows):
            return replace(SHORT, scan=ExactScanSettings(very_wide=100, same_residual=2))

    scans, scan = [], ProductScan.everything
    monkeypatch.setattr(ProductScan, "everything", lambda *given: scans.append(1) or scan(*given))
    X, noise = normal(200, 400)
    fitted = VeryWide(random_state=0).fit(
        X, X[:, 0] + has_pair * 2 * X[:, 1] * X[:, 2] + 0.3 * noise
    )
    assert_finds(fitted, {0, 1, 2} if has_pair else {0})
    assert (len(scans) > 1) == has_pair


@pytest.mark.slow
def test_no_chain_loses_a_ring_that_separates_the_classes():
    for seed in range(8):
        data = decoy_ring(seed, 700, 256)
        fitted = Sieve(random_state=seed).fit(data.X, data.y)
        assert set(data.roles.true) <= set(fitted.get_feature_names_out())


def test_parity_of_three_columns():
    X, _ = normal(300, 20)
    fitted = fit(X, X[:, [3, 8, 15]].prod(axis=1) > 0)
    assert_finds(fitted, {3, 8, 15})
    assert fitted.interactions_[0] == (3, 8, 15)


def test_a_product_of_three_in_a_table_too_wide_to_try_every_triple():
    X, noise = normal(400, 900)
    assert_finds(fit(X, X[:, :3].prod(axis=1) + 0.2 * noise), {0, 1, 2})


def test_features_that_hide_each_other():
    X, noise = normal(300, 6)
    difference = X[:, 1].copy()
    X[:, 1] = X[:, 0] + 0.2 * difference
    assert_finds(fit(X, difference + 0.5 * noise), {0, 1})


def test_three_classes_are_selected_for_and_predicted():
    X, _ = normal(600, 15)
    y = np.array(["a", "b", "c"])[np.argmax([X[:, 0], X[:, 1] * X[:, 2], X[:, 3] ** 2 - 1], axis=0)]
    fitted = fit(X[:400], y[:400])
    assert_finds(fitted, {0, 1, 2, 3})
    assert fitted.score(X[400:], y[400:]) > 0.85


def test_a_pair_that_shows_nothing_alone_is_found_beside_a_shape_that_no_term_fits():
    X, noise = normal(600, 15)
    y = 0.7 * np.sign(X[:, 0] * X[:, 1]) + 2 * X[:, 2:6].max(axis=1) + 0.3 * noise
    assert_finds(fit(X, y), set(range(6)), spare=0)


@pytest.mark.slow
def test_unrelated_columns_of_a_short_wide_table_do_not_stand_in_for_a_strong_one():
    X, noise = normal(50, 3000)
    fitted = fit(X, 3 * X[:, 7] + 0.5 * noise > 0)
    assert [each.tolist() for each in fitted.sets_] == [[7]]
    assert fitted.set_probabilities_[0] > 0.97


@pytest.mark.slow
def test_the_last_columns_of_a_narrow_table_are_not_found_on_the_prior_alone():
    n_false = 0
    for seed in range(6):
        X, noise = normal(300, 5, seed)
        X[:, 3] += 3 * X[:, 2]
        n_false += len(selected(fit(X, X[:, 0] - X[:, 1] + X[:, 2] ** 2 + noise)) - {0, 1, 2})
    assert n_false <= 1


def test_only_the_pair_that_interacts_is_reported(mixed):
    assert mixed[2].interactions_ == [(1, 2)]


@pytest.mark.parametrize("classes", [False, True])
def test_effects_that_add_are_no_interaction(classes):
    X, noise = normal(500, 6)
    y = 2 * X[:, 0] + X[:, 1] ** 2 + np.sin(2 * X[:, 2]) + 0.5 * noise
    fitted = fit(X, y > 2 if classes else y)
    assert_finds(fitted, {0, 1, 2})
    assert fitted.interactions_ == []


def test_predictions_use_the_selected_columns_alone(mixed):
    fitted = mixed[2]
    X, _ = normal(200, 12, seed=1)
    assert fitted.score(X, X[:, 0] + X[:, 1] * X[:, 2]) > 0.9
    assert np.array_equal(fitted.predict(X), fitted.predict(X * fitted.support_))


def test_column_order_and_units_change_nothing(mixed):
    X, y, fitted = mixed
    order = np.random.default_rng(1).permutation(12)
    moved = fit((X * np.logspace(-4, 4, 12) + 7)[:, order], 100 * y - 5)
    assert np.array_equal(moved.support_, fitted.support_[order])
    assert np.allclose(moved.feature_importances_, fitted.feature_importances_[order], rtol=0.01)
    assert [set(order[list(pair)]) for pair in moved.interactions_] == [{1, 2}]


def test_the_spelling_of_labels_changes_nothing(mixed):
    X, y, _ = mixed
    one, other = fit(X, y > 0), fit(X, np.where(y > 0, "a", "b"))
    assert np.array_equal(one.feature_importances_, other.feature_importances_)
    assert np.array_equal(one.predict(X), other.predict(X) == "a")


def test_skew_and_one_wild_value_hide_nothing(mixed):
    X, y, _ = mixed
    assert_finds(fit(np.exp(2 * X), np.append(y[:-1], 1e9)), {0, 1, 2})


@pytest.mark.parametrize("seed", range(1, 5))
def test_one_of_each_copy_is_kept_and_the_other_ranks_next(mixed, seed):
    X, y, _ = mixed
    near = X[:, 1] + 0.005 * normal(300, 1, seed)[1]
    fitted = fit(np.column_stack([X, -X[:, 0], near, np.ones(300)]), y)
    assert [len(selected(fitted) & same) for same in ({0, 12}, {1, 13}, {2}, {14})] == [1, 1, 1, 0]
    assert sorted(sorted(each) for each in fitted.sets_) == [[0, 12], [1, 13], [2]]
    scores = fitted.feature_importances_
    assert scores[[0, 1, 2, 12, 13]].min() > scores[3:12][~fitted.support_[3:12]].max()
    assert scores[14] == 0


def test_two_text_columns_interact_and_are_named_by_their_first_columns():
    levels = np.random.default_rng(1).integers(4, size=(300, 6))
    X = np.eye(4)[levels].reshape(300, 24)
    y = (levels[:, 1] % 2 == levels[:, 4] % 2) + 0.3 * normal(300, 1)[1]
    fitted = fit(X, y, feature_groups=np.arange(24) // 4)
    assert_finds(fitted, {4, 5, 6, 7, 16, 17, 18, 19}, spare=4)
    assert fitted.interactions_ == [(4, 16)]


@pytest.mark.slow
def test_repeated_or_grouped_rows_do_not_count_as_fresh_evidence():
    X, noise = normal(40, 12)
    subject = np.arange(400) // 10
    X, y = X[subject], (1.5 * X[:, 0] + noise)[subject]
    assert_finds(fit(X, y), {0})
    similar = X + 0.01 * normal(400, 12, seed=1)[0]
    assert_finds(fit(similar, y, groups=subject), {0})
    assert len(selected(fit(similar, y))) > 3


@pytest.mark.slow
def test_false_features_do_not_pile_up_when_groups_are_few():
    subject = np.arange(600) // 30
    sizes = []
    for seed in range(12):
        means, effects = normal(20, 60, seed)
        X = means[subject] + 0.6 * normal(600, 60, seed + 100)[0]
        fitted = fit(X, 2 * X[:, 0] + effects[subject], groups=subject)
        assert fitted.support_[0]
        sizes.append(fitted.support_.sum())
    assert max(sizes) <= 3


@pytest.mark.parametrize("n_groups", [4, 300])
def test_groups_that_mean_nothing_cost_nothing(mixed, n_groups):
    X, y, _ = mixed
    assert_finds(fit(X, y, groups=np.arange(300) % n_groups), {0, 1, 2})


@pytest.mark.parametrize(("n_rows", "expected"), [(2, set()), (3, set()), (15, {1})])
def test_tiny_tables(n_rows, expected):
    X, _ = normal(n_rows, 4)
    fitted = fit(X, 2 * X[:, 1])
    assert selected(fitted) == expected
    assert np.isfinite(fitted.predict(X)).all()


def test_a_table_of_constants():
    fitted = fit(np.ones((20, 3)), normal(20, 1)[1])
    assert selected(fitted) == set()
    assert fitted.feature_importances_.tolist() == [0, 0, 0]


@pytest.mark.parametrize("fdr", [0, 1, "low"])
def test_fdr_is_a_share(fdr):
    with pytest.raises(ValueError, match="fdr"):
        Sieve(fdr=fdr).fit(*normal(20, 2))


def test_the_search_ends_when_a_curve_fits_the_target_exactly():
    X = np.random.default_rng(0).integers(3, size=(200, 5))
    assert selected(fit(X, np.array([0.0, 1.5, 2.0])[X[:, 2]])) == {2}


@pytest.mark.slow
def test_a_model_that_many_classes_fill_with_detail_has_settled():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(3000, 20)), rng.integers(60, size=3000)
    X[:, :5] += 1.5 * rng.normal(size=(60, 5))[y]
    model = Sieve(task="classification", random_state=0).fit(X, y)
    assert model.converged_
    assert model.get_support(indices=True).tolist() == [0, 1, 2, 3, 4]
