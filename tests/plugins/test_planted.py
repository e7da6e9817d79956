import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from benchbed.data.planting import SHAPES, Planting, plant
from benchbed.data.teachers import TEACHERS, Teacher
from benchbed.errors import UserError
from benchbed.plugins.datasets.bundled import wdbc
from benchbed.plugins.datasets.planted import planted


def normal_frame(n_rows=400, n_columns=8):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, n_columns))).add_prefix("x")


def sow(frame, seed=0, **settings):
    return plant(frame, np.random.default_rng(seed), Planting(**settings))


def linear_fit(X, y):
    return LinearRegression().fit(X, y).score(X, y)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", range(3))
def test_the_outcome_depends_on_each_true_column_and_no_other(shape, seed):
    frame = normal_frame()
    y, roles = sow(frame, seed, shape=shape)
    assert len(roles.true) == 5
    for name in frame:
        shuffled = frame.assign(**{name: frame[name].to_numpy()[::-1]})
        assert np.allclose(sow(shuffled, seed, shape=shape)[0], y) == (name not in roles.true)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("signal", [0.2, 0.7])
def test_signal_is_the_share_of_the_variance(shape, signal):
    frame = normal_frame(5000)
    effect, y = (sow(frame, shape=shape, signal=share)[0] for share in (1, signal))
    assert np.corrcoef(effect, y)[0, 1] ** 2 == pytest.approx(signal, abs=0.03)


def test_each_shape_is_what_it_says():
    frame = normal_frame(3000)
    effects = {shape: sow(frame, shape=shape, signal=1, n_true=4)[0] for shape in SHAPES}
    assert linear_fit(frame, effects["linear"]) == pytest.approx(1)
    assert linear_fit(frame, effects["curved"]) < 0.9
    assert linear_fit(frame, effects["product"]) < 0.02
    assert len(np.unique(effects["step"].round(9))) == 2**4


@pytest.mark.parametrize(
    ("task", "count"), [("binary", 2), ("classification", 2), ("multiclass", 3)]
)
def test_classes_are_equal_cuts_of_the_number(task, count):
    number, classes = planted(max_rows=300), planted(max_rows=300, task=task)
    assert classes.task == ("binary" if count == 2 else "multiclass")
    assert classes.roles == number.roles
    assert classes.y[np.argsort(number.y)].tolist() == np.repeat(range(count), 300 / count).tolist()


@pytest.mark.parametrize("settings", [{"signal": 0}, {"signal": 0, "n_true": 3}, {"n_true": 0}])
def test_pure_noise_has_no_true_column(settings):
    data = planted(**settings)
    assert not data.roles.true
    assert linear_fit(data.X, data.y) < 0.1


def test_the_columns_are_the_bases_own_and_a_seed_decides_the_rest():
    first, again, other = planted(1), planted(1), planted(2)
    pd.testing.assert_frame_equal(first.X, wdbc().X)
    assert np.array_equal(first.y, again.y)
    assert first.roles.true != other.roles.true


def test_a_short_table_gets_three_true_columns_and_a_narrow_one_all():
    assert len(planted(max_rows=149).roles.true) == 3
    assert sow(normal_frame(n_columns=2))[1].true == ["x0", "x1"]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", range(8))
def test_awkward_columns(shape, seed):
    a, b, c = normal_frame(200, 3).to_numpy().T
    frame = pd.DataFrame(
        {
            "tiny": a * 1e-300,
            "copy": 3 - 2 * a,
            "gaps": np.where(b > 1, np.nan, b),
            "flag": c > 0,
            "text": np.resize(["red", "green", None], 200),
            "constant": 1.0,
            "empty": np.nan,
            "rare": np.arange(200) < 3,
            "identifier": [f"row {number}" for number in range(200)],
        }
    )
    y, roles = sow(frame, seed, shape=shape, signal=1)
    assert y.std() == pytest.approx(1)
    [(copy, original)] = roles.copies.items()
    assert {copy, original} == {"tiny", "copy"}
    assert set(roles.true) == {original, "gaps", "flag", "text"}


def test_each_level_of_a_text_column_has_its_own_effect():
    frame = pd.DataFrame({"text": np.resize(["a", "b", "c", None], 100)})
    y, _ = sow(frame, shape="linear", signal=1)
    assert len(set(y)) == 4
    assert np.array_equal(y[:4], y[4:8])


def test_a_table_needs_no_target_and_takes_its_reading_options(tmp_path):
    path = tmp_path / "table.txt"
    normal_frame().assign(site=np.arange(400) // 10).to_csv(path, sep=";", decimal=",", index=False)
    options = {"path": str(path), "separator": ";", "decimal": "comma", "groups": "site"}
    data = planted(base="file", drop="x0", max_rows=100, **options)
    assert list(data.X) == [f"x{number}" for number in range(1, 8)]
    assert data.groups.shape == (100,)
    assert "x3" not in planted(target="x3", **options).X


def test_the_base_takes_its_own_settings_and_its_draw_is_not_the_noise():
    data = planted(base="nn", n_features=7, n_samples=2000, signal=0)
    assert data.X.shape == (2000, 7)
    assert linear_fit(data.X, data.y) < 0.02


def test_a_function_of_the_users_can_be_the_base(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from benchbed.plugins.datasets.bundled import wine\n"
        "def table(): return wine()\n"
        "def nothing(): pass\n"
    )
    assert planted(base=f"{tmp_path / 'mine.py'}:table").X.shape == (178, 13)
    with pytest.raises(UserError, match="must return a"):
        planted(base=f"{tmp_path / 'mine.py'}:nothing")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"base": "wdcb"}, "Did you mean 'wdbc'"),
        ({"base": "planted"}, "Unknown dataset.base"),
        ({"base": "my.csv"}, "dataset.base=file dataset.path"),
        ({"base": "file"}, "Name the table"),
        ({"base": "wine", "path": "my.csv"}, "Unknown setting of planted on wine"),
        ({"singal": 0.5}, "Did you mean 'dataset.signal'"),
        ({"shape": "curvy"}, "Did you mean 'curved'"),
        ({"task": ["binary"]}, "Unknown dataset.task"),
        ({"signal": 70}, "from 0 to 1"),
        ({"signal": float("nan")}, "from 0 to 1"),
        ({"n_true": -1}, "at least 0"),
        ({"n_true": 31}, "Set dataset.n_true to 30 or less"),
        ({"max_rows": 2}, "at least 10"),
    ],
)
def test_bad_settings_get_a_remedy(settings, message):
    with pytest.raises(UserError, match=message):
        planted(**settings)


def test_a_command_scores_each_draw_against_its_own_truth(quick):
    words = ["dataset=planted", "dataset.base=wine", "dataset.shape=linear", "dataset.signal=0.99"]
    results = quick.run("method=oracle", "protocol.repeats=2", *words).results
    assert results["set_fdr"].tolist() == [0, 0]
    assert results["set_power"].tolist() == [1, 1]
    assert results["r2"].min() > 0.9


@pytest.mark.parametrize("teacher", TEACHERS)
def test_a_learned_outcome_follows_the_real_one_through_its_true_columns_alone(teacher):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(600, 3)), columns=list("abc"))
    real = (frame**2).sum(axis=1).to_numpy() / 2.5 + 0.1 * rng.normal(size=600)
    y, roles = plant(frame, rng, Planting("learned", teacher=teacher), real)
    shown = (frame**2).corrwith(pd.Series(y))
    assert len(roles.true) == 1
    assert shown[roles.true].item() > 0.4
    assert shown.drop(roles.true).abs().max() < 0.2


def test_a_teachers_residuals_are_shuffled_among_rows_of_like_mean():
    rng = np.random.default_rng(0)
    mean = rng.uniform(size=1000)
    errors = (mean > np.median(mean)) * rng.exponential(size=1000)
    drawn = Teacher(mean + errors, mean[:, None], np.ones(1)).outcome(rng) - mean
    assert np.allclose(np.sort(drawn), np.sort(errors))
    assert np.allclose(drawn[errors == 0], 0)
    assert not np.allclose(drawn, errors)


@pytest.mark.parametrize(
    ("settings", "task"),
    [({}, "multiclass"), ({"task": "binary"}, "binary"), ({"signal": 0.5}, "regression")],
)
def test_a_learned_outcome_keeps_the_targets_kind_unless_told(settings, task):
    data = planted(base="wine", shape="learned", teacher="kernel", **settings)
    assert (data.task, len(data.roles.true)) == (task, 6)


def test_a_learned_outcome_needs_a_target_and_a_teacher_needs_a_learned_outcome():
    with pytest.raises(UserError, match=r"dataset\.target"):
        plant(pd.DataFrame(np.eye(4)), np.random.default_rng(0), Planting("learned"))
    with pytest.raises(UserError, match="shape=learned"):
        planted(teacher="kernel")
