"""Every method in conf/method gets these tests, with no edit here."""

import warnings
from importlib.resources import files

import numpy as np
import pytest
import yaml
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

from benchbed.errors import UnsuitableError, UserError
from benchbed.estimators import reading as answer
from benchbed.estimators.search_space import read_space
from benchbed.execution.spec import MethodSpec
from benchbed.loading.targets import build
from benchbed.testing import check_method

FILES = {
    path.name.removesuffix(".yaml"): path.read_text()
    for path in files("benchbed.conf").joinpath("method").iterdir()
    if path.name.endswith(".yaml")
}
CONFIGS = {name: yaml.safe_load(text) for name, text in sorted(FILES.items())}
#: Most refuse some tables that these tests use, and test_*_rivals.py hold their contract.
TESTED_APART = {"bart", "cfi", "dcrt", "ipss", "knockoffs", "loco", "susie", "sieve_panel"}
TESTED_APART |= {"bart_quick", "ebm_quick"}
#: Less those that only pass another method's features to an estimator tested under its own name.
ESTIMATORS = [
    name
    for name, config in CONFIGS.items()
    if "features_from" not in config and name not in TESTED_APART
]
#: Our own methods and the controls, which have no rival's advice to follow.
NO_RIVALS = ("agl", "convex_gl", "erm", "gl", "lasso_mobj", "oracle", "random", "sieve", "svm")
RIVALS = [name for name in CONFIGS if not name.startswith(NO_RIVALS)]

#: Smaller settings, for the methods whose defaults take seconds a fit.
QUICK = {
    "boosting": {"cv": 2, "max_rounds": 15, "learning_rate": 0.3, "max_size": 3},
    "boruta": {"n_estimators": 5, "max_iter": 10},
    "convex_gl": {"cv": 2, "n_knots": 2},
    "deep_lasso": {"cv": 2, "hidden": 8, "steps": 50, "learning_rate": 0.03},
    "ebm": {"outer_bags": 1, "max_rounds": 10, "interactions": 0.5},
    "forest": {"n_estimators": 10},
    "forest_sized": {"n_estimators": 10, "cv": 2, "max_size": 2},
    "gcrnet": {"n_lambdas": 3, "epochs": 200, "lambda_start": 0.01, "alpha": 0.01},
    "hsic_lasso": {"cv": 2, "n_permutations": 1},
    "lasso": {"cv": 2},
    "lasso_mobj": {"t1": [1, 8], "t2": 8, "max_steps": 500, "hidden": 3},
    "lassonet": {"cv": 2, "hidden": 8, "lambda_start": 50.0, "path_multiplier": 2, "epochs": 150},
    "mrmr": {"cv": 2},
    "mutual_info_sized": {"cv": 2},
    "stg": {"hidden": 8, "lambdas": 0.01, "steps": 80, "learning_rate": 0.05},
    "svm": {"cv": 2},
}
NOT_CHECKED = {"random": ["score_direction"]}  # It ignores the target by design.
#: scikit-learn's checks fit some eighty times, which these packages make too slow. Their
#: input handling, which is what those checks probe, is the base class's.
TOO_SLOW_FOR_SKLEARN = {"deep_lasso", "ebm", "gcrnet", "lassonet", "multisurf", "stg"}
WEIGHTS_ARE_NOT_COUNTS = {
    f"check_sample_weight_equivalence_on_{kind}_data": "A repeated row is more evidence."
    for kind in ("dense", "sparse")
}


@pytest.fixture
def short_lasso_path(monkeypatch):
    monkeypatch.setattr("benchbed.plugins.methods.lasso.N_LAMBDAS", 6)


def make(name, **settings):
    estimator = build(MethodSpec.from_config({"name": name, **CONFIGS[name]}).call)
    try:
        getattr(estimator, "check_installed", lambda: None)()
    except UserError as error:
        pytest.skip(str(error))
    return estimator.set_params(**QUICK.get(name, {}), **settings)


@pytest.mark.parametrize("name", CONFIGS)
def test_the_file_describes_itself_and_repeats_no_default(name):
    assert FILES[name].startswith("# ")
    estimator = build(MethodSpec.from_config({"name": name, **CONFIGS[name]}).call)
    defaults = type(estimator)().get_params()
    assert not [key for key, value in CONFIGS[name].items() if defaults.get(key, ...) == value]
    assert set(defaults) <= set(estimator._parameter_constraints)


@pytest.mark.parametrize("name", RIVALS)
def test_a_rival_has_a_valid_search_space_that_starts_at_its_defaults(name):
    estimator = make(name)
    defaults = type(estimator)().get_params()
    for key, values in read_space(CONFIGS[name]["search"]).items():
        assert values.as_suggested(defaults[key]) is not None
        for value in values.examples:
            estimator.set_params(**{key: value})._validate_params()


@pytest.mark.parametrize(
    "name",
    [pytest.param(n, marks=[pytest.mark.slow] * (n in TOO_SLOW_FOR_SKLEARN)) for n in ESTIMATORS],
)
def test_check_method_passes_in_silence(name, capfd):
    check_method(make(name), skip=NOT_CHECKED.get(name, ()))
    assert capfd.readouterr() == ("", "")


@pytest.mark.slow
@pytest.mark.usefixtures("short_lasso_path")
@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("name", [name for name in ESTIMATORS if name not in TOO_SLOW_FOR_SKLEARN])
def test_scikit_learn_accepts_it(name, task):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        results = check_estimator(
            make(name, task=task), on_fail=None, expected_failed_checks=WEIGHTS_ARE_NOT_COUNTS
        )
    assert not {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}


@pytest.mark.parametrize(
    "name", ["erm", "agl", pytest.param("sieve", marks=pytest.mark.slow), "svm"]
)
def test_scikit_learn_accepts_it_with_the_task_left_open(name):
    test_scikit_learn_accepts_it(name, "auto")


def test_folds_that_lack_a_class_get_a_warning_with_the_remedy():
    with pytest.warns(UserWarning, match='task="classification"'):
        cross_val_score(make("svm"), *load_iris(return_X_y=True), cv=3)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_text_column_stays_whole_beside_grouped_rows_and_a_constant(name):
    rng = np.random.default_rng(0)
    level = rng.integers(4, size=120)
    X = np.column_stack([np.eye(4)[level], rng.normal(size=(120, 2)), np.ones(120)])
    fitted = make(name, random_state=0).fit(
        X, level == 1, groups=np.arange(120) // 3, feature_groups=[0, 0, 0, 0, 1, 2, 3]
    )
    support, scores = answer.read_support(fitted, 7), answer.read_scores(fitted, 7)
    assert support is None or support[:4].all()
    if scores is not None:
        assert len(set(scores[:4])) == 1
        assert name == "random" or scores[0] > scores[4:].max()
    if hasattr(fitted, "predict"):
        assert fitted.score(X, level == 1) > 0.9


@pytest.mark.parametrize("name", ESTIMATORS)
def test_classes_of_one_and_two_rows_in_one_column(name):
    X = np.random.default_rng(0).normal(size=(60, 1))
    y = (X[:, 0] > 0).astype(int)
    y[-3:] = 2, 2, 3
    try:
        fitted = make(name, random_state=0).fit(X, y)
    except UnsuitableError as error:
        pytest.skip(str(error))
    scores = answer.read_scores(fitted, 1)
    assert scores is None or np.isfinite(scores).all()
    if hasattr(fitted, "predict"):
        assert set(fitted.predict(X)) <= set(y)
