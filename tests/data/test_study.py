"""The keys of a study's design, and the warnings where a table needs one that is not given."""

import numpy as np
import pandas as pd
import pytest

from benchbed.data.assembly import to_dataset, to_features
from benchbed.errors import UserError
from benchbed.plugins.datasets.file import file

N = 120
DAYS = pd.date_range("1999-11-20", periods=N)


def study(seed=0, **columns):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(N, 3)).round(2), columns=["a", "b", "age"])
    return frame.assign(**{"y": rng.exponential(size=N).round(3), **columns})


def cycled(*values):
    return np.resize(np.array(values, dtype=object), N)


def said(data, words):
    return [note for note in data.notes if words in note]


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ((1, 0, 0), None),
        ((True, False, False), None),
        (("Yes", "no", "NO"), None),
        (("R", "N", "N"), "r"),
        ((2, 1, 1), "2"),
        ((2.0, 0, 1), 2),
        (("dead, of cancer", "alive", "dead"), "dead, of cancer"),
    ],
)
def test_an_event_makes_the_target_a_censored_time(tmp_path, values, named):
    frame = study(e=cycled(*values))
    frame.to_csv(tmp_path / "t.csv", index=False)
    keys = {"event": "e", "event_value": named}
    for data in to_dataset(frame, "y", **keys), file(tmp_path / "t.csv", "y", **keys):
        assert (data.task, list(data.X)) == ("survival", ["a", "b", "age"])
        assert data.y.tolist() == list(zip(np.arange(N) % 3 == 0, frame["y"], strict=True))
        assert said(data, "event in 40 rows")


def test_several_values_may_mark_an_event():
    data = to_dataset(study(e=cycled(0, 1, 2)), "y", event="e", event_value="[1,2]")
    assert data.y["event"].sum() == 80


def test_a_column_that_gives_the_time_or_the_event_away_is_dropped():
    frame = study(e=cycled(1, 0), fate=cycled("gone", "here"))
    data = to_dataset(frame.assign(years=frame["y"] / 365), "y", event="e")
    assert [each.columns for each in data.decisions] == [["years"], ["fate"]]


def test_rows_that_lack_a_part_of_the_design_are_dropped_and_counted():
    frame = study(e=cycled(1, 0), day=np.arange(N) * 1.5, w=cycled(1, 3), unit=cycled(*"pqr"))
    frame.loc[0, "e"] = frame.loc[1:2, "day"] = frame.loc[3, "w"] = None
    frame.loc[4, "w"], frame.loc[5, "w"] = 0, -999
    keys = {"event": "e", "order": "day", "weights": "w", "groups": "unit", "adjust": "AGE,1"}
    data, rest = to_dataset(frame[::-1], "y", missing=-999, **keys), frame[:5:-1]
    assert np.array_equal(data.X, rest[["a", "b", "age"]])
    assert data.y["time"].tolist() == rest["y"].tolist()
    assert (data.order.tolist(), data.weights.tolist()) == (list(rest["day"]), list(rest["w"]))
    assert data.adjust == ("age", "b")
    for words in "1 row(s) with no value in the event", "2 row(s) with no value in the order":
        assert said(data, words)
    assert said(data, "2 row(s) with no value in the weights")
    assert said(data, "1 row(s) whose 'w' is 0")
    assert said(data, "114 rows are about as informative as 91")


def test_a_table_with_no_target_has_a_design_too():
    found = to_features(study(day=DAYS, w=cycled(1, 3)), order="day", weights="w", adjust="age")
    assert np.array_equal(found.order, DAYS)
    assert (found.weights.sum(), found.adjust, found.X.shape[1]) == (2 * N, ("age",), 4)


def test_an_adjusted_column_stays_though_it_is_flagged():
    frame = study(site_id=[f"s{row % 30}" for row in range(N)], seen=DAYS)
    data = to_dataset(frame, "y", adjust=["site_id", "seen"])
    assert data.X["site_id"].equals(frame["site_id"])
    assert np.diff(data.X["seen"]).tolist() == [1] * (N - 1)


FORMS = [
    *("%Y-%m-%d", "%Y/%m/%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S+02:00", "%Y%m%d", "%y-%m-%d"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m/%d/%y %I:%M %p", "%d-%m-%Y %H:%M"),
    *("%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%A, %d %B %Y", "%d%b%Y"),
]


@pytest.mark.parametrize("form", [*FORMS, "%Y-%m", "%b-%y", "%B %Y", "%YQ%q", "Q%q %Y", "%m/%Y"])
def test_dates_are_read_as_people_write_them(form):
    times = DAYS if form in FORMS else pd.period_range("1985-01", periods=3 * N, freq="M")[::3]
    # Unsorted, 01-02-03 would have several readings.
    ranks = np.arange(N) if form == "%y-%m-%d" else np.random.default_rng(0).permutation(N)
    data = to_dataset(study(when=times.strftime(form)[ranks]), "y", order="when")
    assert np.array_equal(data.order.argsort().argsort(), ranks)


def test_dates_with_two_readings_need_the_rows_to_be_in_order():
    cells = np.array([f"{day}/{month}/2024" for month in range(1, 11) for day in range(1, 13)])
    data = to_dataset(study(when=cells), "y", order="when")
    assert data.order[1] == np.datetime64("2024-01-02")
    assert said(data, "day first")
    with pytest.raises(UserError, match="day first or month first"):
        to_dataset(study(when=np.roll(cells, 7)), "y", order="when")
    months = np.roll([f"01/{row % 12 + 1}/{2000 + row // 12}" for row in range(N)], 7)
    assert to_dataset(study(when=months), "y", order="when").order.argmin() == 7


def one_cell(cell, others):
    return np.where(np.arange(N) == 6, np.array(cell, object), np.array(others, object))


@pytest.mark.parametrize(
    ("column", "keys", "message"),
    [
        (cycled(1, 2), {"event": "c"}, r"holds '1', '2'.*dataset\.event_value"),
        (cycled("R", "N"), {"event": "c", "event_value": "X"}, "holds only 'N', 'R'"),
        (0, {"event": "c"}, "every time is censored"),
        (cycled(1, None), {"event": "c"}, "means censored, fill it in"),
        (cycled(1, 0), {"event": "c", "task": "regression"}, "it cannot be regression"),
        (cycled(1, 0), {"event": "c", "target": "a"}, "'a' holds '-.*below 0"),
        (DAYS, {"event": "e", "target": "c"}, "not a number.*length of follow-up"),
        (0, {"event_value": 1}, r"Set dataset\.event"),
        (0, {"task": "survival"}, r"Set dataset\.event"),
        (one_cell(-1, 2), {"weights": "c"}, r"'-1' \(row 7 .*below 0"),
        (one_cell("heavy", 2), {"weights": "c"}, r"'heavy' \(row 7 .*not a number"),
        (0, {"weights": "c"}, "Every weight"),
        (None, {"weights": "c"}, "No row has a value in the weights"),
        (one_cell("soon", DAYS.astype(str)), {"order": "c"}, "'soon', first in row 7"),
        (one_cell("soon", range(N)), {"order": "c"}, r"'soon' \(row 7"),
        (one_cell("31/02/2000", DAYS.strftime("%d/%m/%Y")), {"order": "c"}, "first in row 7"),
        (cycled("May 3", "June 4"), {"order": "c"}, "cannot be read as a date"),
        (cycled("13/01/2024", "01/14/2024"), {"order": "c"}, "neither all day first"),
        (5, {"order": "c"}, "two times or more"),
        (5, {"adjust": "c"}, "dropped as constant"),
        ([f"p{row}" for row in range(N)], {"adjust": "c"}, "dropped as identifiers"),
        (0, {"adjust": "a,b,age,e"}, "No feature column is left beside"),
        (0, {"adjust": "agee"}, "dataset.adjust 'agee'. Did you mean 'age'"),
        (0, {"adjust": "y"}, "'y' is the target, so it cannot be adjusted for"),
        (0, {"adjust": "a", "drop": "a"}, "adjusted for, so it cannot be dropped"),
        (0, {"event": "e", "weights": "e"}, "the event, so it cannot be the weights"),
        (0, {"order": "a", "adjust": "a"}, "copy of the column"),
        (0, {"order": "a", "categorical": "a"}, "cannot be categorical"),
    ],
)
def test_a_fault_in_the_design_is_named(column, keys, message):
    with pytest.raises(UserError, match=message):
        to_dataset(study(c=column, e=cycled(1, 0)), **{"target": "y", **keys})


def test_the_published_tables_with_a_design(shared_data):
    ozone = shared_data / "ozone/eighthr.data"
    order = file(ozone, -1, order=0).order
    assert (np.diff(order) > np.timedelta64(0)).all()
    assert order[1] == np.datetime64("1998-01-02")
    wpbc = file(shared_data / "wpbc/wpbc.data", 2, drop=0, event=1, event_value="R")
    assert (wpbc.X.shape, wpbc.y["event"].sum()) == ((198, 32), 47)
    mice = file(shared_data / "mice/Data_Cortex_Nuclear.csv", "Genotype", drop="class")
    assert len(set(mice.groups)) == 72
