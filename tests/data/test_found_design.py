import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn.metrics import adjusted_rand_score

from benchbed.data.assembly import to_dataset
from benchbed.errors import UserError


def decided(data):
    return [
        (each.kind, each.basis) for each in data.decisions if each.kind not in ("calendar", "task")
    ]


def visits(seed, likeness=0.95, shared=0.7, sizes=6):
    """Forty units. x0 alone matters, and the other columns follow the unit."""
    rng = np.random.default_rng(seed)
    unit = np.repeat(np.arange(40), sizes)
    own, common = rng.normal(size=(len(unit), 12)), rng.normal(size=(40, 12))[unit]
    shares = np.r_[0, [likeness] * 10, shared]
    values = np.sqrt(shares) * common + np.sqrt(1 - shares) * own
    frame = pd.DataFrame(values[:, :-1].round(2)).add_prefix("x")
    return frame.assign(y=frame["x0"] + values[:, -1]), unit


def shuffled(frame, unit):
    rows = np.random.default_rng(0).permutation(len(frame))
    return frame.iloc[rows], unit[rows]


@pytest.mark.parametrize(
    ("name", "cells", "keys", "basis", "stays"),
    [
        ("patient_id", lambda unit: [f"P{u}" for u in unit], {}, "identifier", False),
        ("patient", lambda unit: unit + 1, {}, "identifier", False),
        ("farm", lambda unit: unit, {"drop": "farm"}, "identifier", False),
        ("slide", lambda unit: [f"m{u}_{k}" for k, u in enumerate(unit)], {}, "stem", False),
        ("k", lambda unit: 3 * unit + 100, {}, "column", True),
        ("k", lambda unit: np.sqrt(unit), {}, "column", True),
        ("k", lambda unit: [f"town {u}" for u in unit], {}, "column", False),
        ("k", lambda unit: [f"town {u}" for u in unit], {"keep": "k"}, "column", True),
    ],
)
def test_a_column_of_any_type_gives_the_groups(name, cells, keys, basis, stays):
    frame, unit = shuffled(*visits(0, likeness=0.6))
    frame = frame.assign(**{name: cells(unit)})
    data = to_dataset(frame, "y", **keys)
    assert (decided(data), name in data.X) == ([("groups", basis)], stays)
    assert adjusted_rand_score(unit, data.groups) == 1
    assert data.decisions[0].sentence in data.notes
    assert to_dataset(frame, "y", groups=False, **keys).groups is None


@pytest.mark.parametrize("seed", range(2))
def test_rows_are_grouped_by_their_likeness_or_their_place_alone(seed):
    uneven = np.random.default_rng(seed).integers(3, 10, 40)
    for (frame, unit), basis, least in (
        (shuffled(*visits(seed, sizes=uneven)), "likeness", 0.95),
        (visits(seed, likeness=0.5), "runs", 0.99),
        (visits(seed, likeness=0.7, sizes=uneven), "runs", 0.85),
    ):
        data = to_dataset(frame, "y")
        assert decided(data) == [("groups", basis)]
        assert adjusted_rand_score(unit, data.groups) >= least


def test_a_class_that_each_unit_keeps_makes_its_label_the_groups_and_no_leak():
    frame, unit = visits(1)
    data = to_dataset(frame.assign(y=unit % 2, k=[f"k{u}" for u in unit]), "y")
    assert (decided(data), len(set(data.groups))) == ([("groups", "column")], 40)


def test_the_coarser_of_two_identifiers_gives_the_groups_if_its_rows_are_alike_too():
    frame, unit = visits(2, sizes=12)
    patient = np.arange(len(unit)) // 2
    frame["y"] += np.random.default_rng(0).normal(size=len(unit))[patient]
    data = to_dataset(frame.assign(patient_id=patient, site_id=unit), "y")
    assert data.design_names["groups"] == "site_id"


def test_levels_that_matter_stay_a_feature_where_no_other_column_follows_them():
    frame, unit = visits(3, likeness=0)
    data = to_dataset(frame.assign(shop=[f"s{u}" for u in unit]), "y")
    assert (decided(data), data.groups, "shop" in data.X) == ([("levels", "column")], None, True)


def test_a_label_that_is_adjusted_for_has_its_effects_in_the_model_and_is_no_grouping():
    frame, unit = visits(3)
    assert to_dataset(frame.assign(site=[f"s{u}" for u in unit]), "y", adjust="site").groups is None


def survey(seed, rows, questions):
    rng = np.random.default_rng(seed)
    answers = pd.DataFrame(rng.integers(1, 6, (rows, questions))).add_prefix("q")
    return answers.assign(y=rng.choice(["no", "yes"], rows))


@pytest.mark.parametrize(
    ("questions", "copied"), [(15, [*range(150)] * 2), (4, [*range(150)]), (12, [*range(30)])]
)
def test_copies_stay_together_though_no_column_is_continuous(questions, copied):
    frame = survey(0, 150, questions).drop_duplicates().reset_index(drop=True)
    rows = np.random.default_rng(0).permutation(
        [*frame.index, *frame.index.intersection(copied).repeat(len(copied) // 150 or 1)]
    )
    data = to_dataset(frame.iloc[rows], "y")
    assert decided(data) == [("groups", "copies")]
    assert adjusted_rand_score(rows, data.groups) == 1


@pytest.mark.parametrize("questions", [2, 4, 6])
def test_rows_that_agree_by_coincidence_are_no_copies(questions):
    frame = survey(1, 600, questions)
    for table in frame, frame.assign(y=frame["q0"] + frame["q1"] > 6):
        assert to_dataset(table, "y").groups is None


def daily(seed, persistence):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(300, 8)).cumsum(axis=0)).add_prefix("walk")
    frame["heat"] = np.sin(np.arange(300) / 58) + 0.2 * rng.normal(size=300)
    errors = lfilter([np.sqrt(1 - persistence**2)], [1, -persistence], rng.normal(size=300))
    days = pd.date_range("2023-01-01", periods=300).strftime("%Y-%m-%d")
    return frame.assign(when=days, y=2 * frame["heat"] ** 2 + errors)


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_errors_that_are_correlated_in_time_give_an_order_with_or_without_a_date(seed):
    series = daily(seed, 0.8)
    mixed = series.sample(frac=1, random_state=0)
    for frame, keys, basis in (
        (mixed, {}, "clock"),
        (mixed, {"drop": "when"}, "clock"),
        (mixed.assign(y=mixed["y"] > 2 * mixed["heat"] ** 2), {}, "clock"),
        (series.drop(columns="when"), {}, "position"),
    ):
        data = to_dataset(frame, "y", **keys)
        assert decided(data) == [("order", basis)]
        assert data.order.tolist() == frame.index.tolist()
    assert to_dataset(mixed, "y", order=False).order is None


def test_a_row_with_no_date_is_not_lost_to_a_found_order():
    series = daily(0, 0.9)
    data = to_dataset(series.assign(when=series["when"].mask(series.index % 40 == 7)), "y")
    assert (len(data.y), decided(data)) == (300, [("order", "clock")])


def test_units_that_are_followed_in_time_get_both_groups_and_an_order():
    series = pd.concat([daily(seed, 0.9)[:40].assign(subject=seed) for seed in range(12)])
    series["y"] += 2 * np.sin(7 * series["subject"])
    assert decided(to_dataset(series, "y")) == [("groups", "identifier"), ("order", "clock")]


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_independent_rows_get_no_design_however_the_file_is_sorted(seed):
    frame, rng = daily(seed, 0), np.random.default_rng(seed)
    frame = frame.assign(kind=rng.choice(list("abcd"), 300), age=rng.integers(20, 60, 300))
    frame["y"] += (frame["kind"] == "a") + np.sin(frame["age"] / 8)
    months = frame.assign(when=frame["when"].str[:7])
    classes = months.assign(y=frame["y"] > frame["y"].median())
    for table in (
        frame,
        frame.sort_values("y"),
        frame.sort_values(["kind", "y"]),
        months.sort_values(["when", "y"]),
        classes.sort_values("y"),
        classes.sort_values(["when", "y"]),
        frame.assign(patient_id=rng.permutation(300) // 4),
    ):
        assert decided(to_dataset(table, "y")) == []


@pytest.mark.parametrize(
    ("frequency", "periods", "parts"),
    [
        ("D", 100, ["weekday"]),
        ("D", 400, ["weekday", "day of year"]),
        ("W", 120, ["day of year"]),
        ("MS", 60, ["month"]),
        ("h", 200, ["hour"]),
    ],
)
def test_a_date_offers_the_cycles_that_it_goes_round(frequency, periods, parts):
    dates = pd.date_range("2021-01-01", periods=periods, freq=frequency)
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(periods, 2)), columns=["x", "y"])
    frame["seen"] = dates
    for keys in {}, {"order": "seen"}:
        X = to_dataset(frame, "y", **keys).X
        assert list(X) == ["x", *(f"seen ({part})" for part in parts)]
    if "weekday" in parts:
        assert X["seen (weekday)"].tolist() == dates.day_name().tolist()
    for keys in {"calendar": False}, {"drop": "seen"}:
        assert list(to_dataset(frame, "y", **keys).X) == ["x"]


def trial(time, event, had_event=1, had_none=0):
    """Follow-up ends at 2 at the latest, and later for those who entered early."""
    rng = np.random.default_rng(0)
    x, entry = rng.normal(size=(2, 200))
    times, ends = rng.exponential(np.exp(-x)), np.minimum(np.exp(entry), 2)
    flag = np.where(times <= ends, had_event, had_none)
    frame = pd.DataFrame({"x": x, "entry": entry, time: np.minimum(times, ends), event: flag})
    return frame, times <= ends


@pytest.mark.parametrize(
    ("time", "event", "values"),
    [
        ("time", "event", (1, 0)),
        ("OS_MONTHS", "OS_STATUS", ("1:DECEASED", "0:LIVING")),
        ("days", "fate", ("dead", "alive")),
        ("y", "censored", (0, 1)),
        ("AVAL", "CNSR", (0, 1)),
        ("futime", "alive", ("no", "yes")),
        ("time", "cens", (1, 0)),
        ("time", "censor", (0, 1)),
        ("time", "status", (2, 1)),
        ("tenure", "churn", ("Yes", "No")),
    ],
)
def test_a_time_beside_its_event_is_censored_unless_declined(time, event, values):
    frame, events = trial(time, event, *values)
    for keys in {}, {"drop": event}:
        data = to_dataset(frame, time, **keys)
        assert (list(data.X), data.y["event"].tolist()) == (["x", "entry"], events.tolist())
    for keys in {"event": False}, {"task": "regression"}:
        assert not to_dataset(frame, time, **keys).y.dtype.names


@pytest.mark.parametrize(
    ("time", "event", "values"),
    [
        ("time", "smoking_status", (1, 0)),
        ("rentals", "event", (1, 0)),
        ("time", "prior_event", (1, 0)),
        ("survey_score", "status", (1, 0)),
        ("age_years", "died", (1, 0)),
        ("time", "census_region", (1, 2)),
        ("session_duration", "os", ("Android", "iOS")),
        ("duration", "event", ("click", "view")),
    ],
)
def test_other_names_are_no_time_and_event(time, event, values):
    assert decided(to_dataset(trial(time, event, *values)[0], time)) == []


def test_an_event_beside_its_follow_up_time_is_a_censored_time_too():
    frame, events = trial("time", "died")
    data = to_dataset(frame, "died")
    assert (data.target, data.y["event"].tolist()) == ("time", events.tolist())
    assert to_dataset(frame, "died", drop="time").task == "binary"
    assert to_dataset(trial("tenure", "churn")[0], "churn").task == "binary"


def test_the_date_on_which_follow_up_ended_is_no_order_and_offers_no_feature():
    frame = trial("days", "died")[0].assign(days=lambda each: (400 * each["days"]).round())
    start = pd.Timestamp(2020, 1, 1) + pd.to_timedelta(np.arange(200) % 90, "D")
    frame = frame.assign(first=start, second=start + pd.to_timedelta(frame["days"], "D"))
    for data in to_dataset(frame, "days"), to_dataset(frame.drop(columns="died"), "days"):
        assert (data.order, list(data.X)) == (None, ["x", "entry", "first (weekday)"])


def test_a_flag_whose_meaning_is_in_doubt_is_refused_with_the_key():
    frame, events = trial("AVAL", "CNSR", 0, 1)
    with pytest.raises(UserError, match=r"dataset\.event_value=0 if 1 means censored"):
        to_dataset(frame, "AVAL", event="CNSR")
    assert to_dataset(frame, "AVAL", event="CNSR", event_value=0).y["event"].sum() == events.sum()
    assert to_dataset(trial("t", "cens")[0], "t", event="cens").y["event"].sum() == events.sum()
    frame = trial("time", "status")[0].assign(status=np.arange(200) % 3)
    with pytest.raises(UserError, match=r"dataset\.event_value=VALUE; or dataset\.event=false"):
        to_dataset(frame, "time")


@pytest.mark.parametrize("keys", [{}, {"groups": "record_id"}])
@pytest.mark.parametrize("own_row", [True, False])
def test_baseline_fields_reach_every_row_of_their_unit(keys, own_row):
    frame, unit = visits(4)
    is_first = np.arange(len(unit)) % 6 == 0
    frame = frame[["x0", "y"]].assign(record_id=unit, age=np.where(is_first, 30 + unit, np.nan))
    frame["at_exit"] = np.where(np.roll(is_first, -1), frame["x0"] ** 2, np.nan)
    if own_row:
        frame.loc[is_first, ["x0", "y"]] = np.nan
    data = to_dataset(frame, "y", **keys)
    assert data.X["age"].tolist() == (30 + unit[frame["y"].notna()]).tolist()
    assert data.X["at_exit"].count() == 40
    assert to_dataset(frame, "y", baseline=False, **keys).X.count().get("age", 0) <= 40


def odd_table(seed):
    """Columns of many kinds, with gaps, ties and runs, in a table of any small size."""
    rng = np.random.default_rng(seed)
    n = rng.choice([3, 12, 25, 40, 150, 260])
    unit = np.sort(rng.integers(max(n // rng.integers(2, 9), 2), size=n))
    days = pd.Timestamp(2020, 1, 1) + pd.to_timedelta(
        rng.integers(rng.choice([2, 900]), size=n), "D"
    )
    pool = {
        "number": rng.normal(size=n) * 10.0 ** rng.choice([0, 150, -150]),
        "walk": rng.normal(size=n).cumsum(),
        "rare": rng.random(n) < 0.03,
        "flag": rng.integers(2, size=n),
        "stepped": rng.normal(size=n)[unit % n],
        "count": rng.poisson(3, n),
        "text": [f"t{each}" for each in unit],
        "patient": unit,
        "year": 1990 + unit,
        "date": days.strftime("%Y-%m-%d"),
        "time": rng.exponential(size=n).round(1),
        "died": rng.random(n) < 0.5,
    }
    frame = pd.DataFrame(pool)[rng.permutation(list(pool))[: rng.integers(2, 13)]]
    frame = frame.mask(rng.random(frame.shape) < rng.choice([0, 0, 0.1, 0.9], frame.shape[1]))
    return frame.iloc[np.arange(n).repeat(rng.choice([1, 1, 2]))]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seeds", [range(15), pytest.param(range(15, 120), marks=pytest.mark.slow)])
def test_any_table_is_read_or_refused_and_loses_no_row_that_has_its_target(seeds):
    for seed in seeds:
        frame = odd_table(seed)
        try:
            data = to_dataset(frame, frame.columns[0])
        except UserError:
            continue
        needed = [data.target, *filter(None, [data.design_names.get("event")])]
        assert len(data.y) == len(frame.dropna(subset=needed)), seed
        assert all(each.sentence in data.notes for each in data.decisions)


def test_a_file_that_is_sorted_by_something_near_its_target_is_no_series():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(lfilter([0.8], [1, -0.6], rng.normal(size=(200, 6)), axis=0))
    y = 3 * (np.arange(200) >= 90) + frame[0] + rng.normal(size=200)
    assert decided(to_dataset(frame.assign(y=y), "y")) == []
