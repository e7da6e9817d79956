"""What lies between a long file's first and last rows is read as if it lay among them."""

import csv

import numpy as np
import pandas as pd
import pytest

from benchbed.data.assembly import to_dataset
from benchbed.data.reading import read_table
from benchbed.errors import UserError

N = 900


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "table").write_bytes(content if type(content) is bytes else content.encode())
        return read_table(tmp_path / "table")

    return read


def make_table(seed=0, n_rows=N):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "x": rng.normal(size=n_rows),
            "count": rng.integers(0, 900, n_rows),
            "town": rng.choice(["São Paulo", "Paris, TX", "None", "Rome"], n_rows),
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
SAME = {
    "semicolons and decimal commas": text(sep=";", decimal=",", na_rep="NA"),
    "spaces": text(sep=" ", na_rep="NA").replace("\n", "  \n "),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "padded quotes": text(quoting=csv.QUOTE_ALL).replace('","', '",  "'),
    "from Windows": "\ufeff" + text(lineterminator="\r\n"),
    "empty edges": "," + text().replace("\n", ",\n,"),
    "some trailing separators": text().replace("1\n", "1,,\n"),
    "title and totals": "Sales\n\n" + text() + "Total,1,,3\nSource: shops, 2024",
    "totals above many empty rows": text() + "Total,1,,3\n" + ",,,\n" * 300,
    "many comments above": "# a setting, and its value\n" * 300 + text(),
    "comment": with_line("# checked"),
    "empty rows": with_line(",,,\n\n  "),
    "repeated header": with_line("x,count,town,y"),
}


@pytest.mark.parametrize("form", SAME)
def test_a_long_file_gives_its_table(read, form):
    pd.testing.assert_frame_equal(read(SAME[form]), make_table().astype({"count": float}))


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        *((cell, np.nan) for cell in ("", " ", "?", "n/a ", "-")),
        *(("+5", 5), ("007", 7), ("1e3", 1000), ("1 200", 1200), ("(3)", -3), ("\xa07", 7)),
        *(("2,5", 2.5), ("1.", 1), (".5", 0.5), ("$1,200.50", 1200.5)),
        *((cell, cell) for cell in ("0x1F", "1_000", "true", '5" disk', "#1", "Total")),
    ],
)
def test_one_cell_far_down_has_its_usual_meaning(read, cell, value):
    found = read(with_line('"{}",Rome,1'.format(cell.replace('"', '""')), WHOLE))["count"]
    assert len(found) == N + 1
    assert found.iloc[449:450].equals(pd.Series([value], [449], found.dtype))


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}], ids=str)
def test_packed_numbers_survive_skipped_rows_and_turn_back_into_text(read, options):
    table = make_table(n_rows=30_000).astype({"count": float})
    table["code"] = np.where(table.index == 29_000, "A1", (10**11 + table.index // 7).astype(str))
    table["dose"] = (table.index % 4 * 0.125).astype(str).where(table.index != 29_000, "high")
    content = text(table, **options).replace(".", options.get("decimal", "."))
    table["dose"] = table["dose"].str.replace(".", options.get("decimal", "."))
    separator = options.get("sep", ",")
    for untidy in (
        content,
        with_line(separator * 5, content, 9000).replace("5\n", f"5{separator}\n", 1),
    ):
        found = read(untidy)
        pd.testing.assert_frame_equal(found.iloc[:, :5], table.iloc[:, :5])
        assert found["dose"][table.index % 4 > 0].equals(table["dose"][table.index % 4 > 0])


def test_a_file_of_several_blocks_with_cells_of_several_lines(read):
    table = make_table(n_rows=9000).astype({"count": float})
    table["remark"] = [f"{row}, {'and so on ' * 30}\n\nend" for row in range(len(table))]
    found = read(text(table))
    assert found.iloc[:, :4].equals(table.iloc[:, :4])
    assert found["remark"].equals(table["remark"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (with_line("1,2"), "Line 451 has 2 cell"),
        (with_line("1,2\n" * 210), "Line 451 has 2 cell"),
        (with_line("1,2", with_line('1,2,"a\nb",3', at=9)), "Line 451 has 2 cell"),
        (with_line("1,2,Rome,3,4"), "Line 451 has 5 cell"),
        (with_line('1,2,Rome,"3'), "line 451.*stray"),
        (with_line("1.234,Rome,1", WHOLE), r"'1.234' \(row 450"),
        (with_line("1,2,Köln,3").encode("cp1252"), "not utf-8"),
    ],
    ids=range(7),
)
def test_a_fault_far_down_is_named_with_its_line(read, content, message):
    with pytest.raises(UserError, match=message):
        read(content)


def test_checks_that_look_at_a_sample_still_find_what_is_in_one_row():
    n_rows = 30_000
    frame = make_table(n_rows=n_rows).assign(z=np.random.default_rng(1).normal(size=n_rows))
    frame["name"] = [f"case {row}" for row in range(n_rows)]
    frame["cents"], frame["nearly"] = 100 * frame["y"], frame["y"]
    frame.loc[5, ["nearly", "z", "town"]] = 9, 1e9, "são paulo"
    data = to_dataset(frame, "y")
    assert list(data.X) == ["x", "count", "town", "z"]
    notes = " ".join(data.notes)
    for words in "'são paulo'", "1000000000 in 'z'", "'nearly'", "'cents'":
        assert words in notes
