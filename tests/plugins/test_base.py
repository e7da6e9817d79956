"""What every built-in estimator inherits: scaling, the task, constraints and routing."""

from importlib.resources import files
from pkgutil import resolve_name

import numpy as np
import pytest
import yaml
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchbed.methods import AdaptiveGroupLasso, TunedSVM
from benchbed.plugins.methods.lasso import Lasso
from benchbed.tasks import infer_task

MODELS = pytest.mark.parametrize(
    "model",
    [kind(cv=3, random_state=0) for kind in (AdaptiveGroupLasso, Lasso, TunedSVM)],
    ids=lambda model: type(model).__name__,
)


def table(seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(150, 4))
    return X, 2 * X[:, 0] + rng.normal(0, 0.3, 150)


@MODELS
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e300, 1), (1e-300, 1), (1, 1e300), (1, 1e-300)])
def test_units_change_nothing(model, x_unit, y_unit):
    X, y = table()
    plain, scaled = clone(model).fit(X, y), clone(model).fit(X * x_unit, y * y_unit)
    np.testing.assert_allclose(scaled.predict(X * x_unit) / y_unit, plain.predict(X), atol=0.02)
    assert scaled.score(X * x_unit, y * y_unit) > 0.9


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_given_lambdas_that_are_huge_for_the_targets_units_are_said_to_be():
    X, y = table()
    with pytest.warns(UserWarning, match="selects nothing"):
        model = AdaptiveGroupLasso(lambdas=[0.1, 1], random_state=0).fit(X, y * 1e-300)
    assert model.lambda_ == pytest.approx(1)


@MODELS
@pytest.mark.parametrize("wild", [99999999, -1e300])
@pytest.mark.parametrize("place", ["a column", "the target"])
def test_one_wild_cell_erases_nothing(model, place, wild):
    X, y = table()
    (X[:, 0] if place == "a column" else y)[7] = wild
    with pytest.warns(UserWarning, match=f"values of {place}"):
        fitted = clone(model).fit(X, y)
    assert fitted.score(*table(seed=1)) > 0.85


def test_a_wild_cell_in_a_new_row_gives_an_ordinary_prediction():
    X, y = table()
    [predicted] = Lasso(random_state=0).fit(X, y).predict([[1e300, 0, 0, 0]])
    assert predicted == pytest.approx(y.max(), abs=1)


def test_a_constant_target_is_predicted():
    X, _ = table()
    assert set(TunedSVM(task="regression").fit(X, np.full(150, 0.1)).predict(X).round(9)) == {0.1}


@pytest.mark.parametrize(
    "y", [np.arange(150) % 15, np.arange(150) ** 0.5 // 1, np.arange(150) % 2 + 0.5]
)
def test_the_task_follows_the_harnesss_rule(y):
    assert TunedSVM(cv=2).fit(table()[0], y).task_ == infer_task(y)


def test_even_labels_stay_classes_and_a_count_stays_a_number():
    X, _ = table()
    assert TunedSVM(cv=2).fit(X, np.arange(150) % 15).classes_.tolist() == list(range(15))
    counts = np.random.default_rng(0).poisson(6, 150)
    assert 10 < len(set(counts)) <= 20
    with pytest.warns(UserWarning, match='Set task="classification" if they are labels'):
        assert TunedSVM(cv=2).fit(X, counts).task_ == "regression"


@pytest.mark.parametrize(
    "file", sorted(files("benchbed.conf").joinpath("method").iterdir()), ids=lambda f: f.name
)
def test_true_is_no_number(file):
    kind = resolve_name(yaml.safe_load(file.read_text())["_target_"])
    for name, default in kind().get_params().items():
        if name != "random_state" and not isinstance(default, bool):
            for value in True, [True]:
                with pytest.raises(ValueError, match=f"'{name}' parameter"):
                    kind(**{name: value})._validate_params()


def test_metadata_routing_brings_both_kinds_of_group_unasked(monkeypatch):
    seen, solve = [], Lasso._solve
    monkeypatch.setattr(Lasso, "_solve", lambda self, p: seen.append(p) or solve(self, p))
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), Lasso(cv=2, task="regression"))
        search = GridSearchCV(pipeline, {"lasso__rule": ["one_se"]}, cv=GroupKFold(2), scoring="r2")
        search.fit(*table(), groups=np.arange(150) // 5, feature_groups=[0, 1, 1, 2])
    assert [(len(set(p.design.groups)), p.n_features) for p in seen] == [(15, 3), (15, 3), (30, 3)]
