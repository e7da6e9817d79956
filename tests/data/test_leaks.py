import numpy as np
import pandas as pd
import pytest

from benchbed.data.assembly import to_dataset

N = 400
RNG = np.random.default_rng(0)
NOISE, CAUSE, ERROR, OTHER = RNG.normal(size=(4, N))
AMOUNT = CAUSE + ERROR
IS_YES = AMOUNT > 0.4
LABEL = np.where(IS_YES, "yes", "no")
ROW = np.arange(N)
EXCEPTION = ROW % 50 == 0


def read(column, y, **keys):
    frame = pd.DataFrame({"noise": NOISE, "cause": CAUSE, "c": column, "y": y})
    return to_dataset(frame, "y", **keys)


def leaks(data):
    return [(each.basis, list(each.columns)) for each in data.decisions if each.kind == "leak"]


@pytest.mark.parametrize(
    ("column", "y", "basis"),
    [
        (IS_YES * 7, LABEL, "copy"),
        (np.where(IS_YES, "ill", "well"), LABEL, "copy"),
        (100 * AMOUNT, AMOUNT, "copy"),
        (np.exp(-AMOUNT), AMOUNT, "copy"),
        (AMOUNT.round(2), AMOUNT, "near_copy"),
        (np.where(EXCEPTION, OTHER, 2 * AMOUNT), AMOUNT, "near_copy"),
        (np.where(IS_YES, np.exp(OTHER), 0), LABEL, "presence"),
        (np.where(IS_YES ^ EXCEPTION, OTHER, np.nan), LABEL, "presence"),
        (np.where(IS_YES & ~EXCEPTION, RNG.choice(["price", "moved"], N), None), LABEL, "presence"),
        (np.where(IS_YES & (ROW % 3 > 0), OTHER, np.nan), LABEL, "presence"),
        ([f"ward {level}" for level in ROW % 4 + 4 * IS_YES], LABEL, "lookup"),
        ([f"code {level}" for level in RNG.integers(15, size=N) + 15 * IS_YES], LABEL, "lookup"),
        (IS_YES ^ EXCEPTION, LABEL, "lookup"),
        ((IS_YES ^ EXCEPTION) + 0.05 * OTHER, LABEL, "lookup"),
        (AMOUNT, LABEL, "lookup"),
        (AMOUNT, np.digitize(AMOUNT, [-1, 0, 1]).astype(str), "lookup"),
        (np.array(list("FCBA"))[np.digitize(AMOUNT, [-1, 0, 1])], AMOUNT, "band"),
        (IS_YES, AMOUNT, "band"),
        (
            np.where(IS_YES, RNG.choice(["fire", "theft"], N), None),
            IS_YES * np.exp(OTHER),
            "presence",
        ),
    ],
)
def test_a_column_that_gives_the_target_away_is_named_and_left_out_unless_kept(column, y, basis):
    data = read(column, y)
    assert (leaks(data), list(data.X), len(data.y)) == ([(basis, ["c"])], ["noise", "cause"], N)
    assert "'c' gives the target away" in " ".join(data.notes)
    kept = read(column, y, keep="c")
    assert (leaks(kept), list(kept.X)) == ([], ["noise", "cause", "c"])


@pytest.mark.parametrize(
    ("column", "y"),
    [
        (AMOUNT + 0.1 * OTHER, LABEL),
        (AMOUNT + 0.1 * OTHER, AMOUNT),
        (4 * IS_YES + OTHER, LABEL),
        (IS_YES ^ (ROW % 12 == 0), LABEL),
        (np.round(2 * AMOUNT + 0.2 * OTHER), LABEL),
        (ROW % 2, 10 * (ROW % 2) + AMOUNT),
        (np.where(ROW % 3 == 0, np.nan, AMOUNT + 0.3 * OTHER), LABEL),
        (ROW % 2, ROW % 4),
        (np.exp(OTHER).cumsum(), np.exp(ERROR).cumsum()),
    ],
)
def test_a_predictor_that_is_merely_strong_stays(column, y):
    data = read(column, y)
    assert (leaks(data), "c" in data.X) == ([], True)


def test_a_perfect_predictor_stays_where_the_others_do_nearly_as_well():
    frame = pd.DataFrame(IS_YES[:, None] * [9, 3, 3, 3] + RNG.normal(size=(N, 4)))
    assert to_dataset(frame.assign(y=LABEL), "y").X.shape[1] == 4


def test_a_lucky_match_in_a_short_wide_table_is_no_leak():
    frame = pd.DataFrame(np.random.default_rng(1).integers(2, size=(10, 3000)))
    data = to_dataset(frame.assign(y=frame[0]), "y")
    assert ("0" in data.X, leaks(data)) == (True, [])


def test_columns_that_spell_out_the_classes_go_together():
    frame = pd.DataFrame({"x": NOISE, "sick": IS_YES, "male": OTHER > 0})
    data = to_dataset(frame.assign(y=2 * IS_YES + (OTHER > 0)), "y", task="multiclass")
    assert (leaks(data), list(data.X)) == ([("parts", ["sick", "male"])], ["x"])


def test_a_date_that_only_one_outcome_has_is_named_and_offers_no_weekday():
    days = pd.Series(pd.date_range("2023-01-01", periods=N).strftime("%Y-%m-%d"))
    data = read(days.where(IS_YES), LABEL)
    assert (leaks(data), list(data.X)) == ([("presence", ["c"])], ["noise", "cause"])


def test_another_endpoint_of_the_same_follow_up_is_left_out():
    death, relapse, end = np.exp([-CAUSE + ERROR, -CAUSE + OTHER, NOISE]).round(3)
    frame = pd.DataFrame(
        {
            "x": CAUSE,
            "pfs_time": np.minimum(relapse, np.minimum(death, end)),
            "pfs_event": np.minimum(relapse, death) < end,
            "os_time": np.minimum(death, end),
            "os_event": death < end,
        }
    )
    data = to_dataset(frame, "os_time")
    assert (data.design_names["event"], list(data.X)) == ("os_event", ["x"])


def formulas(table, y):
    decisions = to_dataset(table.assign(y=y), "y").decisions
    return [(each.kind, sorted(each.columns)) for each in decisions if each.kind != "task"]


@pytest.mark.parametrize("width", [8, 600])
@pytest.mark.parametrize(
    ("formula", "named"),
    [
        ("c1 + c4", ["c1", "c4"]),
        ("(c0 - 2 * c2 + 0.3 * c7) * 1e-300", ["c0", "c2", "c7"]),
        ("c3 / c5 ** 2", ["c3", "c5"]),
    ],
)
def test_a_formula_is_the_answer_where_nothing_else_bears_on_the_target(width, formula, named):
    table = pd.DataFrame(np.random.default_rng(1).uniform(1, 9, (200, width))).add_prefix("c")
    y, table = table.eval(formula), table.round(2)
    table.loc[:2, ["c1", "c2", "c3"]] = np.nan
    assert formulas(table, y) == [("formula", named)]


def test_the_parts_of_a_balance_are_left_out_where_other_columns_explain_it():
    table = pd.DataFrame(AMOUNT[:, None] + np.random.default_rng(1).normal(size=(N, 30)))
    table = table.assign(revenue=1000 * NOISE, cost=1000 * NOISE - AMOUNT)
    assert formulas(table, AMOUNT) == [("leak", ["cost", "revenue"])]


@pytest.mark.parametrize("seed", range(12))
def test_luck_a_strong_signal_or_a_row_of_totals_is_no_formula(seed):
    rng = np.random.default_rng(seed)
    rows, width = (12, 20, 30, 100)[seed % 4], (5, 40, 2000)[seed % 3]
    table = pd.DataFrame(rng.normal(size=(rows, width)))
    noise = rng.normal(size=rows)
    assert not formulas(table, table[0] + table[1] + 0.15 * noise)
    table.iloc[-1], noise[-1] = 1e5 * table.iloc[-1], 1e5
    assert not formulas(table, noise)
