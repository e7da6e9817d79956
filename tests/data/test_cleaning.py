from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from benchbed.data.assembly import to_dataset, to_features
from benchbed.data.reading import read_table
from benchbed.errors import UserError
from benchbed.tasks import infer_task

N = 200
RNG = np.random.default_rng(0)
NOISE, QUANTITY = RNG.normal(size=(2, N))
IS_YES = QUANTITY > 0
LABEL = np.where(IS_YES, "yes", "no")
ROW = np.arange(N)


def tidied(name, column, y=LABEL, **arguments):
    data = to_dataset(pd.DataFrame({"noise": NOISE, name: column, "y": y}), "y", **arguments)
    return data, " ".join(note for note in data.notes if not note.startswith("The task"))


@pytest.mark.parametrize(
    ("name", "column", "y", "reason"),
    [
        ("code", [f"A{row}" for row in ROW], LABEL, "identifiers"),
        ("counter", RNG.permutation(N) + 1, LABEL, "identifiers"),
        ("CustomerID", RNG.integers(10**6, size=N), LABEL, "identifiers"),
        ("patient_id", ROW // 4, LABEL, "identifiers that repeat"),
        ("seen", pd.date_range("2024-01-01", periods=N, tz="UTC"), LABEL, "dates"),
        ("seen", [f"{row % 19 + 1}/01/2024" for row in ROW], LABEL, "dates"),
        ("seen", [f"{row % 9 + 1} Jan 2024" for row in ROW], LABEL, "dates"),
        ("seen", 20240101 + ROW % 28, LABEL, "dates"),
        ("one", 1.5, LABEL, "constant"),
        ("one", "same", LABEL, "constant"),
        ("none", None, LABEL, "empty"),
    ],
)
def test_a_misleading_column_is_dropped_and_named_unless_kept(name, column, y, reason):
    data, notes = tidied(name, column, y, calendar=False)
    assert list(data.X) == ["noise"]
    assert notes.startswith(f"Dropped '{name}'")
    assert reason in notes
    assert list(tidied(name, column, y, keep=name, calendar=False)[0].X) == ["noise", name]


@pytest.mark.parametrize("y", [LABEL, QUANTITY])
@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("sorted", np.sort(NOISE)),
        ("income", np.sort(RNG.choice(10**5, N, replace=False))),
        ("year", 1820 + ROW),
        ("height", 40 + ROW),
        ("lipid", RNG.permutation(1000)[:N]),
        ("price_index", RNG.permutation(1000)[:N]),
        ("store_id", ROW % 5),
        ("strong", QUANTITY + 0.2 * RNG.normal(size=N)),
    ],
)
def test_a_measurement_is_left_alone(name, column, y):
    data, notes = tidied(name, column, y)
    assert np.array_equal(data.X[name], column)
    assert notes == ""


def test_a_kept_date_becomes_days():
    data, _ = tidied("seen", pd.date_range("1970-01-01", periods=N), keep="seen")
    assert np.array_equal(data.X["seen"], ROW)


def test_labels_that_differ_in_case_are_merged_unless_kept():
    sex = np.array(["Male", "male", "Female", "MALE"])[ROW % 4]
    assert set(tidied("sex", sex)[0].X["sex"]) == {"Male", "Female"}
    assert list(tidied("sex", sex, keep="sex")[0].X["sex"]) == list(sex)


def test_codes_with_a_frequent_word_stay_labels_with_a_note():
    data, notes = tidied("children", np.array(["0", "1", "2", "3+"])[ROW % 4])
    assert set(data.X["children"]) == {"0", "1", "2", "3+"}
    assert "as labels: 50 cell(s) in 'children'" in notes


@pytest.mark.parametrize(
    ("y", "task", "expected"),
    [
        (IS_YES, None, "binary"),
        (IS_YES + 0.5, None, "binary"),
        (ROW % 3, None, "multiclass"),
        (ROW % 3 / 4, None, "regression"),
        (ROW % 30, None, "regression"),
        (pd.Categorical(ROW % 30), None, "multiclass"),
        (ROW % 3, "regression", "regression"),
        (ROW % 30, "classification", "multiclass"),
    ],
)
def test_the_task_is_inferred_and_shown_or_given(y, task, expected):
    data, _ = tidied("x", NOISE**2, y, task=task)
    assert data.task == expected
    assert any(f"The task is {expected}" in note for note in data.notes) == (task is None)


def test_a_target_of_unique_words_is_refused():
    with pytest.raises(UserError, match="too many to be classes"):
        tidied("x", NOISE, [f"case {row}" for row in ROW])


def test_rows_with_no_target_are_dropped_and_counted():
    data, notes = tidied("site", ROW // 50, np.where(ROW < 3, "?", LABEL), groups="site")
    assert np.array_equal(data.X["noise"], NOISE[3:])
    assert list(np.bincount(data.groups)) == [47, 50, 50, 50]
    assert list(data.X) == ["noise"]
    assert "Dropped 3 row(s)" in notes


def test_long_codes_stay_separate_groups():
    data, _ = tidied("account", 10**18 + ROW // 10, groups="account")
    assert len(set(data.groups)) == 20


def test_any_dtype_becomes_float_or_text_and_the_frame_is_untouched():
    frame = pd.DataFrame(
        {
            "nullable": pd.array([1, None, 3, 1], "Int64"),
            "infinite": np.array([1, np.inf, 3, 1], "float32"),
            "objects": [1, None, "3", Decimal(1)],
            "arrow": pd.array([1, None, 3, 1], "int8[pyarrow]"),
            "flag": pd.array([True, None, False, True], "boolean"),
            7: pd.Categorical([1, None, 3, 1]),
            "y": ["a", "b", "a", "b"],
        },
        index=[5, 5, 2, 1],
    )
    before = frame.copy()
    expected = dict.fromkeys(frame.columns[:4], np.array([1, np.nan, 3, 1]))
    expected |= {"flag": ["True", None, "False", "True"], "7": ["1", None, "3", "1"]}
    pd.testing.assert_frame_equal(to_dataset(frame, "y").X, pd.DataFrame(expected))
    pd.testing.assert_frame_equal(frame, before)


NAMES = ["a", "b", "a,b", "size, cm", "[kg]", "0", "x", "x", "=1+1", "y"]


def named(**arguments):
    frame = pd.DataFrame(np.random.default_rng(0).random((20, len(NAMES))), columns=NAMES)
    return to_dataset(frame, **{"target": "y", **arguments})


@pytest.mark.parametrize(
    ("drop", "gone"),
    [
        ("a,b", {"a,b"}),
        ("b,a", {"a", "b"}),
        ("[b, a]", {"a", "b"}),
        ("['b','a']", {"a", "b"}),
        ("size, cm,B", {"size, cm", "b"}),
        ("[kg]", {"[kg]"}),
        ("[[kg],=1+1]", {"[kg]", "=1+1"}),
        ("0", {"0"}),
        ("1,-2", {"b", "=1+1"}),
        ([1, "a"], {"a", "b"}),
        (1, {"b"}),
        ("x", {"x", "x.1"}),
        ("x.1", {"x.1"}),
        ("[]", set()),
    ],
)
def test_drop_takes_names_and_positions(drop, gone):
    assert set(named().X) - set(named(drop=drop).X) == gone


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": "x"}, "2 columns are named 'x'.*6 or 7"),
        ({"target": 10}, "Unknown column in dataset.target"),
        ({"drop": "a,sise"}, "dataset.drop 'sise'"),
        ({"drop": "y"}, "is the target"),
        ({"drop": "a", "keep": "a"}, "cannot be kept"),
    ],
)
def test_a_wrong_column_is_named(arguments, message):
    with pytest.raises(UserError, match=message):
        named(**arguments)


def test_read_table_reads_scores_with_gaps(tmp_path):
    path = tmp_path / "scores.csv"
    path.write_text(",gl,agl,svm\nsonar,0.8,,0.7\niono,0.9,0.95,oops\nwine,,,\nxor,1,1,1\n")
    expected = {
        "Unnamed: 0": ["sonar", "iono", "wine", "xor"],
        "gl": [0.8, 0.9, None, 1],
        "agl": [None, 0.95, None, 1],
        "svm": ["0.7", "oops", None, "1"],
    }
    pd.testing.assert_frame_equal(read_table(path), pd.DataFrame(expected))


@pytest.mark.parametrize("y", [ROW % 15, np.minimum(ROW, 14), ROW % 25, ROW % 3 / 2, ROW % 2 / 2])
def test_a_table_gets_the_task_that_python_gets(y):
    assert tidied("other", QUANTITY, y)[0].task == infer_task(y)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("unit", [1e300, 1e-300, 1e307])
@pytest.mark.parametrize("form", ["csv", "xlsx", "parquet"])
def test_extreme_units_survive_reading_and_screening(tmp_path, unit, form):
    signal = QUANTITY + 0.5 * NOISE[::-1]
    table = pd.DataFrame({"a": QUANTITY * unit, "b": NOISE, "y": signal * unit})
    getattr(table, "to_excel" if form == "xlsx" else f"to_{form}")(
        tmp_path / f"t.{form}", index=False
    )
    data = to_dataset(read_table(tmp_path / f"t.{form}"), "y")
    assert (data.task, len(data.notes)) == ("regression", 1)
    np.testing.assert_allclose(np.c_[data.X, data.y], table, rtol=1e-14)


@pytest.mark.parametrize(
    ("cells", "named"), [([12345678], "12345678 in 'a'"), ([-500, -500], "-500 and 1 more in 'a'")]
)
def test_a_wild_cell_is_named_and_left_as_it_is(cells, named):
    column = np.r_[cells, NOISE[::-1][len(cells) :]]
    data, notes = tidied("a", column)
    assert notes.startswith("Outliers, far from the rest of their column")
    assert notes.endswith(named)
    assert np.array_equal(data.X["a"], column)


def test_missing_cells_are_counted_by_column():
    table = pd.DataFrame(
        {"whole": NOISE, "holed": QUANTITY[::-1], "town": np.array(list("ABC"))[ROW % 3]}
    )
    table.loc[3, "holed"], table.loc[5:7, "town"] = np.nan, None
    notes = to_dataset(table.assign(y=LABEL), "y").notes
    assert notes[-1] == "4 missing cell(s) in 200 rows: 3 in 'town'; 1 in 'holed'."


def test_a_table_with_no_target_is_cleaned_as_one_with_a_target():
    table = pd.DataFrame(
        {"id": ROW, "weight": [f"{70 + x:.1f} kg" for x in NOISE], "unit": ROW // 4, "one": 1}
    ).assign(smokes=np.array(["Yes", "no", "YES", "no", "?"])[ROW % 5])
    data = to_dataset(table.assign(y=LABEL), "y", groups="unit", task="binary")
    X, groups, notes, *_ = to_features(table, groups="unit")
    pd.testing.assert_frame_equal(X, data.X)
    assert (list(X), list(groups), notes) == (["weight", "smokes"], list(data.groups), data.notes)
