"""A long file, read in pieces, gives what its rows give one by one."""

import csv
import gzip

import numpy as np
import pandas as pd
import pytest

from benchbed.data import reading
from benchbed.data.assembly import to_dataset
from benchbed.data.read import formats, limits, long_file
from benchbed.data.reading import load_table
from benchbed.errors import UserError

N = 900


@pytest.fixture
def both_ways(tmp_path, monkeypatch):
    """Compares the two, and returns how many pieces Arrow read, or the message."""
    monkeypatch.setattr(formats, "BLOCK_CHARACTERS", 5000)
    in_bulk, pieces = long_file._Reader._in_bulk, []
    monkeypatch.setattr(
        long_file._Reader, "_in_bulk", lambda *given: pieces.append(in_bulk(*given)) or pieces[-1]
    )

    def load(**keys):
        try:
            return load_table(tmp_path / "table", known_name="y", **keys)
        except UserError as error:
            return str(error)

    def both_ways(content, **keys):
        (tmp_path / "table").write_bytes(content if type(content) is bytes else content.encode())
        found = load(**keys)
        with monkeypatch.context() as patch:
            patch.setattr(reading, "read_long", lambda *given: None)
            expected = load(**keys)
        if isinstance(expected, str):
            assert found == expected
            return found
        pd.testing.assert_frame_equal(found.frame, expected.frame, check_exact=True)
        assert (found.notes, found.decimal) == (expected.notes, expected.decimal)
        return sum(piece is not None for piece in pieces)

    return both_ways


def make_table(seed=0, n_rows=N):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "x": rng.normal(size=n_rows),
            "count": rng.integers(0, 900, n_rows),
            "town": rng.choice(["São Paulo", "Paris, TX", "None", "NA"], n_rows),
            "y": rng.normal(size=n_rows).round(2),
        }
    )
    return frame.assign(x=frame["x"].mask(rng.random(n_rows) < 0.1))


def text(table=None, **options):
    table = make_table() if table is None else table
    return table.to_csv(**{"index": False, "lineterminator": "\n", **options})


def with_line(line, content=None, at=450):
    lines = (content or text()).split("\n")
    return "\n".join([*lines[:at], line, *lines[at:]])


WHOLE = text(make_table()[["count", "town"]].assign(y=1))
WORDS = text(make_table()[["town"]].assign(y="yes"))
READ_IN_BULK = {
    "plain": text(),
    "semicolons and decimal commas": text(sep=";", decimal=",", na_rep="-"),
    "spaces": text(sep=" ", na_rep="NA").replace("\n", "  \n "),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "from Windows": "\ufeff" + text(lineterminator="\r\n"),
    "gzip": gzip.compress(text().encode()),
    "no header": text(header=False),
    "row names": text(index=True, index_label=False),
    "empty edges": "," + text().replace("\n", ",\n,"),
    "title and totals": "Sales\n\n" + text() + "Total,1,,3\nSource: shops",
    "comment": with_line("# checked"),
    "empty row": with_line(",,,"),
    "empty row of words": with_line(" ,", WORDS),
    "row of missing cells": with_line("NA,NA,NA,NA"),
    "repeated header": with_line("x,count,town,y"),
    "repeated header of words": with_line("town,y", WORDS),
    "repeated header of numbers": with_line("2019,town,y", WHOLE.replace("count", "2019")),
    "stray word": with_line("0.50,pending,Rome,1"),
    "infinity": with_line("inf,1,Rome,1"),
    "signed nan": with_line("-nan,1,Rome,1"),
    "currency": with_line('"$1,200.50",1,Rome,1'),
    "other decimal mark": with_line('"1,5",1,Rome,1'),
    "first decimals": with_line("1.5,Rome,1", WHOLE),
    "long code": with_line("12345678901234567,Rome,1", WHOLE),
    "inches": with_line('1,1,5" disk,1'),
    "space before a quote": with_line('1,1, "Rome",1'),
    "spaces before a quote": with_line('1,1,   "Rome",1'),
    "cell in an empty edge": with_line("1,1,Rome,1,5", text(header=False).replace("\n", ",\n")),
    "late first value": with_line("1,1,Rome,1", text(make_table().assign(x=None))),
}


@pytest.mark.parametrize("form", READ_IN_BULK)
def test_a_long_file_is_read_as_a_short_one(both_ways, form):
    assert both_ways(READ_IN_BULK[form]) > 0


@pytest.mark.parametrize("keys", [{"decimal": "comma"}, {"missing": "[-]"}, {"header": False}])
def test_so_it_is_under_each_key(both_ways, keys):
    assert both_ways(text(na_rep="NA"), **keys) > 0


def test_cells_of_several_lines_and_a_total_above_many_empty_rows(both_ways):
    both_ways(text().replace("Paris, TX", "Paris,\n\nTX"))
    both_ways(text() + "Total,1,,3\n" + ",,,\n" * 300)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (with_line("1,2"), "Line 451 has 2 cell"),
        (with_line("1,2\n" * 210), "Line 451 has 2 cell"),
        (with_line("1,2,Rome,3,4"), "Line 451 has 5 cell"),
        (with_line('1,2,Rome,"3'), "line 451.*stray"),
        (with_line("1.234,Rome,1", WHOLE), r"'1.234' \(row 450"),
        (with_line("1,2,Köln,3").encode("cp1252"), "not utf-8"),
    ],
    ids=range(6),
)
def test_a_fault_far_down_gets_the_same_message(both_ways, content, message):
    assert pd.Series([both_ways(content)]).str.contains(message).all()


def test_the_limit_on_cells_holds(both_ways, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 2000)
    assert "about 3,604 cells" in both_ways(text(sep=";"))


CELLS = [
    *("", " ", "?", "n/a ", "-", "+5", "007", "1e3", "1e400", "1 200", "(3)", "2,5", "1.", ".5"),
    *("0x1F", "1_000", "1.234", "-0", "\xa07", "true", "x", "a\nb", '5" disk', "#1", "Total"),
]


@pytest.mark.parametrize(
    "seed", [*range(6), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(6, 40))]
)
def test_random_cells_anywhere_in_random_dialects(both_ways, seed):
    rng = np.random.default_rng(seed)
    columns = [*rng.choice(["x", "count", "town"], rng.integers(1, 4), replace=False), "y"]
    table = make_table(seed)[columns]
    table = table.round() if rng.random() < 0.3 else table
    table = table.map(lambda cell: f"{cell:g}" if type(cell) is float and cell == cell else cell)
    separator = rng.choice(list(",;\t| "))
    if rng.random() < 0.3:
        table = table.replace(r"\.", ",", regex=True)
    table = table.astype(object)
    for cell in rng.choice(CELLS, 4):
        table.iat[rng.integers(N), rng.integers(len(columns))] = cell
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL], p=[0.8, 0.2])
    both_ways(text(table, sep=separator, quoting=int(quoting), na_rep="NA"), separator=separator)


@pytest.mark.parametrize("cell", CELLS)
def test_arrow_takes_no_cell_for_a_number_that_is_none(both_ways, cell):
    line = '"{}",Rome,1'.format(cell.replace('"', '""'))
    both_ways(with_line(line, WHOLE), separator=",")


def test_checks_that_look_at_a_sample_still_find_what_is_in_one_row():
    n_rows = 30_000
    frame = make_table(n_rows=n_rows).assign(z=np.random.default_rng(1).normal(size=n_rows))
    frame["name"] = [f"case {row}" for row in range(n_rows)]
    frame["cents"], frame["nearly"] = 100 * frame["y"], frame["y"]
    frame.loc[5, ["nearly", "z", "town"]] = 9, 1e9, "são paulo"
    frame.iloc[-1] = frame.iloc[7]
    data = to_dataset(frame, "y")
    assert list(data.X) == ["x", "count", "town", "z", "nearly"]
    assert np.array_equal(data.groups, [*range(n_rows - 1), 7])
    notes = " ".join(data.notes)
    for words in "'são paulo' in 'town'", "1000000000 in 'z'", "Kept 'nearly'", "Dropped 'cents'":
        assert words in notes
