"""What a cell means: missing codes, limits, flags, codes that are labels, ticks and times."""

import numpy as np
import pandas as pd
import pytest

from benchbed.data.assembly import to_dataset
from benchbed.data.clean.names import Header
from benchbed.data.clean.table import typed_table
from benchbed.data.clean.uses import Uses
from benchbed.data.encoded import encode
from benchbed.data.notes import shareable
from benchbed.errors import UserError

N = 200
RNG = np.random.default_rng(0)
ROW, NOISE = np.arange(N), RNG.normal(size=N).round(2)
AGE, AMOUNT = RNG.integers(20, 80, N), RNG.lognormal(size=N).round(2)
SOME = ROW % 10 == 3


def typed(cells, name="c", missing=None, task=None, **keys):
    """The column as it is read, and the notes."""
    frame, notes = pd.DataFrame({name: cells}), []
    header = Header(frame.columns)
    table = typed_table(frame, header, Uses.of(header, **keys), notes, missing=missing, task=task)
    return table.frame[name], " ".join(notes)


def dataset(y, name="y", **keys):
    return to_dataset(pd.DataFrame({"x": NOISE, name: y}), name, **keys)


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (AGE, [-999]),
        (AGE, [999]),
        (AGE, [-1]),
        (AGE, [-9, -8, -7]),
        (AGE, [-99, 999]),
        (AGE, [997, 998, 999]),
        (AMOUNT, [-9]),
        (AMOUNT, [np.float32(99.9)]),
        (NOISE, [-9999]),
        (1 + ROW % 5, [99]),
        (1 + ROW % 5, [8, 9]),
        (1 + ROW % 5, [9, 99]),
        (ROW % 11, [77, 88, 99]),
        (ROW % 2, [9]),
        (ROW % 3 - 1, [-9]),
    ],
    ids=lambda each: str(each) if type(each) is list else "",
)
def test_a_code_far_from_its_column_is_missing_unless_declined(values, codes):
    is_code = ROW % 13 == 3
    cells = np.where(is_code, np.resize(codes, N), values)
    found, notes = typed(cells)
    np.testing.assert_array_equal(found, np.where(is_code, np.nan, values))
    assert "dataset.missing=[]" in notes
    np.testing.assert_array_equal(typed(cells, missing="[]")[0], cells)


REAL_VALUES = {
    "the oldest ages": np.where(SOME, 99, AGE + 10),
    "a percentage": np.minimum(RNG.integers(0, 110, N), 99),
    "prices": np.array([19, 29, 49, 99, 999])[ROW % 5],
    "a top code on a long tail": np.where(ROW < 5, 99999, np.minimum(4000 * AMOUNT, 41310)),
    "the tail of a count": np.r_[9, 9, 9, 6, 5, ROW[5:] % 5],
    "tripled doses": np.array([1, 3, 9])[ROW % 3],
    "two digits": np.array([6, 9])[ROW % 2],
    "a signed scale": ROW % 19 - 9,
    "minus one, zero and one": ROW % 3 - 1,
    "one below a count": ROW % 30 - 1,
    "temperatures": np.r_[-9, -9, -4, -3, ROW[4:] % 25],
}


@pytest.mark.parametrize("kind", REAL_VALUES)
def test_a_real_value_is_no_code(kind):
    found, notes = typed(REAL_VALUES[kind])
    assert (found.tolist(), notes) == (REAL_VALUES[kind].tolist(), "")


@pytest.mark.slow
def test_wide_tables_of_skewed_counts_lose_no_cell():
    rng = np.random.default_rng(1)
    counts = pd.DataFrame(rng.negative_binomial(0.3, rng.uniform(0.002, 0.5, 4000), (40, 4000)))
    header = Header(counts.columns)
    table = typed_table(counts.set_axis(header.names, axis=1), header, Uses.of(header), [])
    assert (counts.max().isin([9, 99, 999])).sum() > 50
    assert not table.frame.isna().any(axis=None)


def test_rows_whose_target_is_a_code_are_dropped():
    assert dataset(np.where(SOME, -999, AMOUNT), task="regression").y.tolist() == [*AMOUNT[~SOME]]
    classes = np.where(SOME, 9, RNG.integers(0, 2, N))
    assert (dataset(classes).task, len(dataset(classes).y)) == ("binary", 180)
    assert set(dataset(classes, task="multiclass").y) == {0, 1, 9}


def written(values, form, where=SOME):
    return [form.format(v) if marked else f"{v:g}" for v, marked in zip(values, where, strict=True)]


MARKED = {
    "below a limit": ([f"{v:g}" if v > 0.6 else "<0.6" for v in AMOUNT], np.maximum(AMOUNT, 0.6)),
    "mostly below": ([f"{v:g}" if v > 2 else "≤ 2" for v in AMOUNT], np.maximum(AMOUNT, 2)),
    "above": ([f"{v:g}" if v < 70 else "70+" for v in AGE], np.minimum(AGE, 70)),
    "undetected": (np.where(SOME, "<LOD", AGE.astype(str)), np.where(SOME, AGE[~SOME].min(), AGE)),
    "thousands": (written(AGE, "{}k"), np.where(SOME, 1000 * AGE, AGE)),
    "money": ([f"${v}{'kM'[v % 2]}" for v in AGE], AGE * np.where(AGE % 2, 1e6, 1e3)),
    "Eurostat's flags": (written(AMOUNT, "{} ep"), AMOUNT),
    "a laboratory's": (written(AMOUNT, "{} H"), AMOUNT),
    "a star": (written(AMOUNT, "{}*"), AMOUNT),
    "a unit on some": (written(AGE, "{} years"), AGE),
    "a limit with a unit": ([f"{'<' if v < 25 else ''}{v} mg/dL" for v in AGE], AGE),
    "kelvin": ([f"{v} K" for v in AGE], AGE),
    "a colon": (np.where(SOME, ": c", AGE.astype(str)), np.where(SOME, np.nan, AGE)),
    "mostly one word": (np.where(SOME, AMOUNT.astype(str), "nd"), np.where(SOME, AMOUNT, np.nan)),
}


@pytest.mark.parametrize("kind", MARKED)
def test_a_number_is_read_whatever_stands_beside_it(kind):
    cells, values = MARKED[kind]
    np.testing.assert_allclose(typed(cells)[0], values)
    np.testing.assert_allclose(typed(cells, target="c")[0], values)


@pytest.mark.parametrize(
    "labels",
    [
        ["<=50K", ">50K"],
        ["<18", "18-25", "26-40", ">40"],
        ["1st", "2nd", "3rd"],
        [f"{row}{seat}" for row in range(1, 11) for seat in "ABC"],
        [*map(str, range(250, 290)), *(f"V{code}" for code in range(40, 55))],
        ["AA", "Aa", "aa"],
        ["AaBb", "AABb", "aabb"],
        ["D", "d"],
        ["02233", "02100", "10001"],
    ],
    ids=lambda labels: labels[0],
)
def test_labels_stay_as_they_are(labels):
    cells = np.resize(labels, N)
    assert typed(cells)[0].tolist() == cells.tolist()


def test_numbers_in_several_units_are_refused():
    with pytest.raises(UserError, match=r"several units.*dataset\.drop"):
        typed([f"{v} {'lb' if v % 3 else 'kg'}" for v in AGE])


@pytest.mark.parametrize("name", ["zip_code", "ZIP", "diagnosisCode", "county fips"])
def test_numbers_that_are_named_as_codes_are_labels(name):
    codes = 100 + 10 * RNG.integers(0, 25, N)
    assert typed(codes, name)[0].tolist() == codes.astype(str).tolist()
    assert typed(codes, name, keep=name)[0].tolist() == codes.tolist()
    assert dataset(codes, name).task == "multiclass"
    assert dataset(codes, name, task="regression").y.tolist() == codes.tolist()


@pytest.mark.parametrize(("name", "form"), [("lines of code", "{}"), ("age", "{:03}")])
def test_other_whole_numbers_are_quantities(name, form):
    assert typed([form.format(v) for v in AGE], name)[0].tolist() == AGE.tolist()


@pytest.mark.parametrize("tick", ["x", "✓", "Yes", "Apples", 1])
def test_a_tick_box_is_one_or_zero(tick):
    cells = pd.Series([tick] * N).where(SOME)
    assert typed(cells)[0].tolist() == SOME.tolist()
    assert typed(cells, keep="c")[0].isna().tolist() == (~SOME).tolist()


def test_a_ticked_target_has_two_classes():
    assert dataset(np.where(SOME, "X", "")).y.tolist() == SOME.tolist()


def test_spellings_of_yes_and_no_are_two_labels():
    found, _ = typed(np.resize(["yes", "no", "yes", "no", "Y", "FALSE"], N))
    assert found.tolist() == np.resize(["yes", "no"], N).tolist()


DAYS = pd.Series(pd.Timestamp("2024-10-18") + pd.to_timedelta(RNG.integers(0, 400, N), "D"))
SINCE_1970 = (DAYS - pd.Timestamp(0)).dt.days


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%Y%m%d", ""]
)
def test_a_kept_date_is_the_same_day_in_any_form(form):
    cells = DAYS.dt.strftime(form) if form else SINCE_1970 + 25569
    frame = pd.DataFrame({"start date": cells.mask(ROW == 5), "y": NOISE})
    found = to_dataset(frame, "y", keep="start date").X["start date"]
    np.testing.assert_array_equal(found, SINCE_1970.mask(ROW == 5))


def test_dates_with_two_readings_are_refused_only_if_kept():
    cells = [f"{day}/{month}/2024" for day, month in RNG.integers(1, 13, (N, 2))]
    frame = pd.DataFrame({"seen": cells, "x": AGE, "y": NOISE})
    assert list(to_dataset(frame, "y").X) == ["x"]
    with pytest.raises(UserError, match="day first or month first"):
        to_dataset(frame, "y", keep="seen")


HOURS = pd.Series(pd.to_timedelta(AGE // 2, "h"))


@pytest.mark.parametrize(
    "cells",
    [
        HOURS,
        HOURS.astype(str),
        [str(each.to_pytimedelta()) for each in HOURS],
        [each.isoformat() for each in HOURS],
        [f"{hours}:00:00" for hours in AGE // 2],
        [f"{hours}:00" for hours in AGE // 2],
    ],
    ids=range(6),
)
def test_a_duration_is_a_number(cells):
    found, notes = typed(cells)
    assert (found.tolist(), notes) == (
        (AGE // 2).tolist(),
        "Read durations as numbers: hours in 'c'.",
    )


def test_a_time_of_day_is_a_number_only_if_kept():
    cells = [f"{hour}:30" for hour in ROW % 24]
    assert typed(cells)[0].tolist() == cells
    assert typed(cells, keep="c")[0].tolist() == (ROW % 24 + 0.5).tolist()


def test_categories_are_not_parsed_again():
    cells = np.resize(["NA", "None", "1", "1.0", "co", "CO"], N)
    assert typed(pd.Categorical(cells))[0].tolist() == cells.tolist()


def test_an_ordered_category_is_an_ordinal_target():
    levels = ["bronze", "silver", "gold"]
    y = pd.Categorical.from_codes(RNG.integers(0, 3, N), levels, ordered=True)
    assert (dataset(y).task, encode(dataset(y)).schema.classes) == ("ordinal", levels)
    assert dataset(y, task="multiclass").task == "multiclass"


@pytest.mark.parametrize(
    ("common", "rare", "given", "positive"),
    [
        ("case", "control", None, "case"),
        ("AML", "healthy", None, "AML"),
        ("red", "blue", None, "blue"),
        ("red", "blue", "RED", "red"),
        ("case", "control", "control", "control"),
        (0, 1, 0, "0"),
        ("no", "yes", False, "no"),
    ],
)
def test_the_positive_class(common, rare, given, positive):
    schema = encode(dataset(np.where(RNG.random(N) < 0.3, rare, common), pos_label=given)).schema
    assert schema.classes[schema.positive] == positive


def test_a_positive_class_is_checked():
    y = RNG.choice(["a", "b"], N)
    assert len({encode(dataset(y, pos_label=label)).pos_label for label in "ab"}) == 2
    with pytest.raises(UserError, match=r"dataset\.pos_label 'c'.*Choices"):
        dataset(y, pos_label="c")
    with pytest.raises(UserError, match="is for two classes"):
        dataset(AMOUNT, pos_label=1)


def test_a_note_quotes_a_cell_only_where_it_can_be_cut_off():
    frame = pd.DataFrame({"w": np.where(SOME, "seen by Dr Who", AMOUNT.astype(str)), "y": NOISE})
    notes = to_dataset(frame, "y").notes
    assert "Dr Who" in notes[0]
    assert "20 cell(s) in 'w'" in shareable(notes[0])
    assert not any("Dr Who" in shareable(note) for note in notes)


def test_a_polars_frame_gives_the_data_set_of_a_pandas_one():
    polars = pytest.importorskip("polars")
    frame = pd.DataFrame({"age": AGE, "day": DAYS, "ward": RNG.choice([*"ab"], N), "y": NOISE})
    expected = to_dataset(frame, "y", keep="day")
    for other in polars.from_pandas(frame), polars.from_pandas(frame).lazy():
        pd.testing.assert_frame_equal(to_dataset(other, "y", keep="day").X, expected.X)
