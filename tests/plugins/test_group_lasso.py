import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchbed import devices
from benchbed.errors import UserError
from benchbed.methods import ERM, AdaptiveGroupLasso, ERMAdaptiveGroupLasso, GroupLasso
from benchbed.plugins.datasets.papers import divorce
from benchbed.plugins.datasets.regressions import nn
from benchbed.plugins.methods.group_lasso import network, tuning
from benchbed.plugins.methods.group_lasso.lambda_path import LambdaPath

pytestmark = pytest.mark.filterwarnings("ignore:.*edge of the grid")
SHORT_ADAM = {"solver": "adam", "epochs": 300, "learning_rate": 0.003}


def draw(seed=0, **settings):
    data = nn(seed, **settings)
    return data.X.to_numpy(), data.y


def xor(rows=400, columns=6, seed=0):
    X = np.random.default_rng(seed).uniform(-1, 1, (rows, columns))
    return X, X[:, 0] * X[:, 1] > 0


@pytest.mark.slow
@pytest.mark.parametrize("kind", [AdaptiveGroupLasso, ERMAdaptiveGroupLasso])
def test_ending_on_the_full_batch_drops_noise_that_minibatches_keep(kind):
    paper = {"hidden": 10, "lambdas": [0.001, 0.01, 0.1, 1], "rule": "lowest", "n_jobs": 1}
    draws = [draw(k, n_features=2, n_true=1, noise_var=0.2) for k in range(80)]

    def kept(**settings):
        model = kind(**paper, **settings, random_state=0)
        return sum(model.fit(*each).get_support()[1] for each in draws)

    assert kept() < 0.85 * kept(batch_size=160)


@pytest.mark.slow
def test_the_adaptive_stage_drops_the_noise_that_the_group_lasso_keeps():
    def kept(kind):
        return np.array([kind(random_state=k).fit(*draw(k)).get_support() for k in range(20)])

    plain, adaptive = kept(GroupLasso), kept(AdaptiveGroupLasso)
    assert plain[:, :3].all()
    assert adaptive[:, :3].all()
    assert adaptive[:, 3:].mean() <= 0.15 < 0.3 < plain[:, 3:].mean()


@pytest.mark.parametrize("kind", [AdaptiveGroupLasso, ERMAdaptiveGroupLasso])
def test_an_interaction_with_no_main_effect_is_found(kind):
    model = kind(random_state=0).fit(*xor())
    assert model.get_support()[:2].all()
    assert model.get_support()[2:].sum() <= 1
    assert model.score(*xor(seed=1)) > 0.93


@pytest.mark.slow
def test_a_deeper_network_goes_through_torch():
    model = AdaptiveGroupLasso(hidden=[12, 6], activation="relu", random_state=0).fit(*xor())
    assert list(model.get_support(indices=True)) == [0, 1]
    assert model.score(*xor(seed=1)) > 0.9


def test_pure_noise_mostly_gives_an_empty_selection():
    rng = np.random.default_rng(0)
    models = [
        AdaptiveGroupLasso(random_state=k).fit(rng.normal(size=(200, 8)), rng.normal(size=200))
        for k in range(10)
    ]
    assert sum(not model.get_support().any() for model in models) >= 8


@pytest.mark.parametrize(
    ("rows", "one_mistake", "best", "expected"),
    [(100, 1, 0.02, 1), (1000, 1, 0.02, 2), (100, 0, 0.02, 3), (100, 1, 0.2, 2), (100, 1, 0.3, 3)],
    ids=["short", "a row is little", "regression", "the gain is little", "no gain"],
)
def test_lambdas_tie_within_one_row_and_a_share_of_the_gain(rows, one_mistake, best, expected):
    errors = np.repeat(best + np.array([[0.1], [0.005], [0.0005], [0]]), rows, axis=1)
    assert LambdaPath([], errors, 0.25, one_mistake / rows).largest_tied(0.03) == expected


def test_the_selection_on_divorce_is_steady(shared_data):
    data, sizes, scores = divorce(str(shared_data)), [], []
    for seed in range(1000, 1012):
        X, X_test, y, y_test = train_test_split(
            data.X, data.y, test_size=0.3, stratify=data.y, random_state=seed
        )
        model = AdaptiveGroupLasso(random_state=seed).fit(X, y)
        sizes.append(model.get_support().sum())
        scores.append(model.score(X_test, y_test))
    assert np.mean(sizes) <= 6
    assert max(sizes) <= 12
    assert np.mean(scores) >= 0.95


def test_a_tall_table_gives_the_same_answer_through_its_sample(monkeypatch):
    X, y = draw(n_samples=4000, n_features=10)
    direct = AdaptiveGroupLasso(random_state=0).fit(X[:3000], y[:3000])
    monkeypatch.setattr(tuning, "PILOT_ROWS", 1000)
    piloted = clone(direct).fit(X[:3000], y[:3000])
    for model in piloted, direct:
        assert model.support_[:3].all()
        assert model.support_[3:].sum() <= 1
    assert not np.array_equal(piloted.predict(X), direct.predict(X))
    scores = [model.score(X[3000:], y[3000:]) for model in (piloted, direct)]
    assert scores[0] == pytest.approx(scores[1], abs=0.005)


@pytest.mark.parametrize("settings", [{}, SHORT_ADAM], ids=["prox", "adam"])
@pytest.mark.slow
def test_n_jobs_does_not_change_the_result(settings):
    def scores(n_jobs):
        model = AdaptiveGroupLasso(n_jobs=n_jobs, random_state=3, **settings)
        return model.fit(*draw(n_samples=300)).feature_importances_

    np.testing.assert_array_equal(scores(1), scores(2))


@pytest.mark.slow
def test_splits_fitted_together_agree_with_splits_fitted_alone():
    arguments = [dict(zip("Xy", draw(k, n_samples=200 + k), strict=True)) for k in range(2)]
    models = [AdaptiveGroupLasso(backend="torch", cv=2, random_state=k) for k in range(2)]
    AdaptiveGroupLasso.fit_many(models, arguments)
    for model, given in zip(models, arguments, strict=True):
        alone = clone(model).set_params(backend="numba").fit(**given)
        assert list(model.get_support()) == list(alone.get_support())
        assert model.score(**given) == pytest.approx(alone.score(**given), abs=0.005)


@pytest.mark.parametrize("gpu", [False, True])
def test_a_batch_is_asked_for_only_on_a_gpu(monkeypatch, gpu):
    monkeypatch.setattr(network, "may_have_gpu", lambda: gpu)
    assert AdaptiveGroupLasso(hidden=[32, 16]).prefers_batch(10, 200, 5) == gpu
    assert AdaptiveGroupLasso().prefers_batch(10, 5000, 50) == gpu
    assert not AdaptiveGroupLasso().prefers_batch(2, 200, 5)
    assert not AdaptiveGroupLasso(hidden=[32, 16], device="cpu").prefers_batch(10, 200, 5)


def test_a_gpu_that_fails_leaves_the_fit_to_the_cpu(monkeypatch):
    monkeypatch.setattr(devices, "may_have_gpu", lambda: True)
    monkeypatch.setattr(devices, "_gpu_fault", lambda: "the driver is too old")
    with pytest.warns(UserWarning, match="The CPU is used, since the driver is too old"):
        assert ERM(hidden=[8, 4], random_state=0).fit(*xor()).score(*xor(seed=1)) > 0.8
    with pytest.raises(UserError, match=r"too old.*device=cpu"):
        ERM(device="cuda").fit(*xor())


def test_one_lambda_means_no_cross_validation_and_is_in_the_targets_units(monkeypatch):
    monkeypatch.setattr(tuning.Trainer, "cross_validate", None)
    X, y = draw()
    small = GroupLasso(lambdas=0.5, random_state=0).fit(X, y)
    large = GroupLasso(lambdas=50, random_state=0).fit(X, 10 * y)
    assert (small.lambda_, large.lambda_) == pytest.approx((0.5, 50))
    np.testing.assert_allclose(small.feature_importances_, large.feature_importances_, atol=1e-3)


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_adam_fits_a_target_in_any_units(unit):
    X, y = draw(noise_var=0)
    y = unit * (y + 100)
    assert ERM(solver="adam", epochs=3000, random_state=0).fit(X, y).score(X, y) > 0.98


@pytest.mark.parametrize(
    ("lambdas", "message"),
    [([2, 6], "smallest lambda won"), ([1e4, 1e5], "selects nothing"), ([0, 0.02], "largest")],
)
def test_a_grid_that_misses_the_best_lambda_gets_a_warning(lambdas, message):
    with pytest.warns(UserWarning, match=message):
        GroupLasso(lambdas=lambdas, random_state=0).fit(*draw())


@pytest.mark.parametrize("kind", [ERM, AdaptiveGroupLasso])
@pytest.mark.parametrize("solver", ["prox", "adam"])
def test_divergence_is_an_error_with_its_remedy(kind, solver):
    with pytest.raises(UserError, match=r"diverged.*learning_rate"):
        kind(solver=solver, learning_rate=1e30, epochs=40).fit(*draw(n_samples=100))


@pytest.mark.parametrize(
    "bad", [{"lambdas": []}, {"lambdas": [1, -1]}, {"hidden": [8, 0]}, {"hidden": "8"}], ids=str
)
def test_a_bad_list_is_refused_by_name(bad):
    with pytest.raises(ValueError, match=f"'{next(iter(bad))}' parameter"):
        GroupLasso(**bad).fit(*xor())


def test_it_works_inside_a_pipeline_and_a_grid_search():
    pipeline = make_pipeline(StandardScaler(), AdaptiveGroupLasso(random_state=0))
    search = GridSearchCV(pipeline, {"adaptivegrouplasso__hidden": [1, 8]}, cv=2).fit(*xor())
    assert search.best_params_ == {"adaptivegrouplasso__hidden": 8}
