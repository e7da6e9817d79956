"""An untidy file gives the clean file's data set, or a message that names the cause."""

import csv
import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from benchbed.data.read.limits import Limits
from benchbed.data.reading import load_table
from benchbed.errors import UserError
from benchbed.plugins.datasets.file import file
from benchbed.plugins.datasets.papers import divorce, house

RENTS = ["917", "1.247", "2.103", "640", "1.100"]


def make_table(task):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "price": rng.normal(0, 3000, 40).round(2),
            "ratio": rng.normal(size=40).round(3),
            "town": rng.choice(["São Paulo", "Paris, TX", "None"], 40),
            "visits": rng.integers(0, 9, 40).astype(float),
            "member": rng.random(40) < 0.5,
        }
    )
    frame.loc[5, "ratio"] = frame.loc[7, "town"] = None
    outcome = rng.normal(size=40).round(4)
    return frame.assign(
        outcome=outcome if task == "regression" else np.where(outcome > 0, "y", "n")
    )


@pytest.fixture(params=["regression", "binary"])
def table(request):
    return make_table(request.param)


@pytest.fixture
def load(tmp_path):
    def load(content, target="outcome", **arguments):
        path = tmp_path / "table.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file(path, target, **arguments)

    return load


def assert_holds(data, table):
    expected = table.iloc[:, :-1].astype({"member": "str"})
    pd.testing.assert_frame_equal(data.X, expected, check_exact=True)
    assert np.array_equal(data.y, table["outcome"])
    assert data.task == ("regression" if table["outcome"].dtype == float else "binary")


def text(table, **options):
    return table.to_csv(index=False, lineterminator="\n", **options)


def inserted(table, position, line):
    lines = text(table).splitlines()
    return "\n".join([*lines[:position], line, *lines[position:]])


def prices(table, spell, **options):
    return text(table.assign(price=table["price"].map(spell)), **options)


def excel(table, **options):
    buffer = io.BytesIO()
    table.to_excel(buffer, index=False, **options)
    return buffer.getvalue()


def arff(table):
    outcome = "numeric" if table["outcome"].dtype == float else "{y,n}"
    return (
        "% A comment\n@RELATION toy\n@attribute price numeric\n@attribute 'ratio' real\n"
        "@attribute town string\n@attribute visits integer\n@attribute member {True,False}\n"
        f"@attribute outcome {outcome}\n@data\n"
    ) + text(table, header=False, na_rep="?").replace("São Paulo", "'São Paulo'")


def recased(table):
    untidy = table.copy()
    for name in table.select_dtypes("str"):
        untidy.loc[::9, name] = " " + table[name][::9].str.upper() + " "
    return text(untidy.rename(columns={"outcome": " Outcome "}))


FORMS = {
    "commas": text,
    "semicolons": lambda t: text(t, sep=";"),
    "tabs": lambda t: text(t, sep="\t"),
    "pipes": lambda t: text(t, sep="|"),
    "spaces": lambda t: text(t, sep=" ", na_rep="NA"),
    "decimal commas": lambda t: text(t, sep=";", decimal=","),
    "quoted decimal commas": lambda t: text(t, decimal=","),
    "spaces and decimal commas": lambda t: text(t, sep=" ", decimal=",", na_rep="NA"),
    "all quoted": lambda t: text(t, quoting=csv.QUOTE_ALL),
    "byte-order mark": lambda t: "\ufeff" + text(t),
    "CRLF": lambda t: text(t).replace("\n", "\r\n"),
    "mixed line ends": lambda t: text(t).replace("\n", "\r\n", 3).replace("\n", "\r", 1),
    "empty rows": lambda t: inserted(t, 3, "\n,,,,,\n   ") + "\n,,,,,\n\n",
    "trailing separators": lambda t: text(t).replace("\n", ",\n"),
    "title": lambda t: "Sales in 2024\n\n" + text(t),
    "title with commas": lambda t: "Sales, by town, 2024\n" + text(t, sep=";"),
    "padded title": lambda t: "Exported:,2024-01-31,,,,\n,,,,,\n" + text(t),
    "title above spaces": lambda t: (
        "The sales of all our shops in one year\n" + text(t, sep=" ", na_rep="?")
    ),
    "separator line": lambda t: "sep=;\n" + text(t, sep=";"),
    "comment": lambda t: inserted(t, 9, "# checked, twice"),
    "footnote": lambda t: text(t) + "Source: our shops\n",
    "totals": lambda t: text(t) + "Total,1.5,,160,,3\n",
    "repeated header": lambda t: inserted(t, 20, ",".join(t.columns)),
    "question marks": lambda t: text(t, na_rep="?"),
    "NA": lambda t: text(t, na_rep=" NA"),
    "case and padding": recased,
    "decomposed accents": lambda t: text(t).replace("ã", "a\u0303", 2),
    "final stops": lambda t: text(t).replace("None", "None.", 2).replace(",y\n", ",y.\n", 2),
    "full-width letters": lambda t: text(t).replace("None", "\uff2eone", 2),
    "thousands": lambda t: prices(t, "{:,}".format),
    "currency": lambda t: prices(t, lambda v: f"${v:,}" if v > 0 else f"(${-v:,})"),
    "typographic minus": lambda t: text(t).replace("-", "\N{MINUS SIGN}"),
    "German thousands": lambda t: prices(
        t, lambda v: f"{v:,}".translate({44: 46, 46: 44}), sep=";", decimal=","
    ),
    "Excel": excel,
    "Excel with margins": lambda t: excel(t, startrow=3, startcol=2),
    "Parquet": lambda t: t.to_parquet(),
    "Parquet with categories": lambda t: t.astype({"town": "category"}).to_parquet(),
    "Parquet with an index": lambda t: t.set_index("price").to_parquet(),
    "ARFF": arff,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_data_set(load, table, form):
    assert_holds(load(FORMS[form](table)), table)


@pytest.mark.parametrize("seed", range(20))
def test_random_tables_survive_random_dialects(load, seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(4, 30), rng.integers(2, 7)
    frame = pd.DataFrame(rng.normal(0, 50, shape).round(rng.integers(1, 5)))
    sep, header = rng.choice(list(",;\t| ")), bool(rng.integers(2))
    written = text(frame.add_prefix("c"), sep=sep, header=header, decimal=rng.choice([".", ","]))
    keys = {} if "." in written else {"decimal": "comma", "separator": sep if sep == " " else None}
    data = load(written, -1, **keys)
    assert np.array_equal(np.column_stack([data.X, data.y]), frame)
    assert data.X.columns[0] == ("c0" if header else "0")


def test_without_a_header_columns_are_named_by_position(load, table):
    data = load(text(table, header=False), "-1", drop="1")
    assert (list(data.X), data.target, len(data.X)) == (["0", "2", "3", "4"], "5", 40)
    assert "no header" in data.notes[0]


def test_tables_of_words_alone(load):
    body = "red,big,yes\nblue,big,no\nred,small,no\nblue,small,yes\n" * 3
    assert load("colour,size,outcome\n" + body).X.shape == (12, 2)
    assert load(body, -1).X.shape == (12, 2)


def test_a_header_of_numbers(load):
    content = "2019,2020,outcome\n1.5,2.5,3.1\n4.5,1.5,2.2\n3.5,7.5,1.4\n"
    assert list(load(content).X) == list(load(content, -1, header=True).X) == ["2019", "2020"]
    with pytest.raises(UserError, match=r"dataset\.header"):
        load(content, -1)


@pytest.mark.parametrize("index_label", [None, False], ids=["pandas", "R"])
def test_row_names_are_dropped_and_shift_nothing(load, table, index_label):
    data = load(table.to_csv(index_label=index_label))
    assert_holds(data, table)
    assert "'Unnamed: 0' as identifiers" in " ".join(data.notes)


def test_a_stray_word_is_missing_and_named(load, table):
    untidy = table.astype({"price": object})
    untidy.loc[3, "price"] = "pending"
    table.loc[3, "price"] = np.nan
    commas = text(untidy, sep=";").replace(".", ",")
    for content in (text(untidy), commas, excel(untidy)):
        data = load(content)
        assert_holds(data, table)
        assert "1 cell(s) in 'price'" in data.notes[0]
        assert data.notes[0].endswith("'pending'")


def test_a_comma_before_three_digits_is_not_guessed(load):
    content = "x;outcome\n1,234;a\n5,678;b\n900;a\n"
    with pytest.raises(UserError, match=r"'x' holds '1,234'.*dataset\.decimal"):
        load(content)
    assert list(load(content, decimal="comma").X["x"]) == [1.234, 5.678, 900]
    assert list(load(content, decimal="point").X["x"]) == [1234, 5678, 900]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_must_be_named(load, encoding):
    table = make_table("binary")
    with pytest.raises(UserError, match=r"dataset\.encoding"):
        load(text(table).encode(encoding))
    assert_holds(load(text(table).encode(encoding), encoding=encoding), table)


def test_a_cover_sheet_is_passed_over(load, table):
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer) as writer:
        pd.DataFrame({"About": ["Our shops"]}).to_excel(writer, sheet_name="cover", index=False)
        table.to_excel(writer, sheet_name="data", index=False)
    assert_holds(load(buffer.getvalue()), table)


def test_sheets(load):
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer) as writer:
        for task in ("binary", "regression"):
            make_table(task).to_excel(writer, sheet_name=task, index=False)
    assert "sheet 'binary', one of 2" in load(buffer.getvalue()).notes[0]
    for sheet in ("regression", "1"):
        assert load(buffer.getvalue(), sheet=sheet).task == "regression"
    with pytest.raises(UserError, match="Did you mean 'binary'"):
        load(buffer.getvalue(), sheet="binry")


GOOD = "a,b,outcome\n" + "1,2,x\n3,5,y\n" * 5


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        ("", {}, "empty"),
        ("a,b,outcome\n", {}, "no rows"),
        (GOOD + "1,2\n" + "1,2,x\n", {}, "Line 12 has 2 cell"),
        (GOOD + "1,2,x,4\n", {}, "Line 12 has 4 cell"),
        (GOOD + '1,2,"x\n' + "1,2,x\n", {}, "line 12.*stray"),
        (GOOD.replace("2", "2,5").replace("3", "3,5"), {}, "Line 2 has 4 cell"),
        ("1,rare\n" + "2,x\n3,y\n" * 5, {"target": -1}, r"dataset\.header"),
        ("1,5 2,25\n3,5 4,75\n" * 5, {"target": -1}, r"mark decimals.*dataset\.separator"),
        (GOOD.partition("\n")[2], {}, "no header"),
        (GOOD.replace("y", "x"), {}, "single class"),
        (GOOD, {"target": None}, "Columns: 'a', 'b', 'outcome'"),
        (GOOD, {"target": "outcom"}, "Did you mean 'outcome'"),
        (GOOD, {"task": "regression"}, "finite numbers"),
        (GOOD, {"task": "regresion"}, "Did you mean 'regression'"),
        (GOOD, {"header": "maybe"}, "true or false"),
        (GOOD, {"encoding": "klingon"}, "unknown"),
        (GOOD, {"decimal": "dot"}, "point, comma"),
        (GOOD, {"separator": "::"}, "one character"),
        (b"PAR1 cut short", {}, "damaged Parquet"),
        (b"PK\x03\x04 cut short", {}, "workbook"),
        ("@relation r\n@attribute a real\n@data\nword\n", {}, "not valid ARFF"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_fault_is_named(load, content, arguments, message):
    with pytest.raises(UserError, match=message):
        load(content, **arguments)


@pytest.mark.parametrize("limit", ["n_bytes", "cells", "columns"])
@pytest.mark.parametrize("form", ["commas", "Excel", "Parquet", "ARFF"])
def test_size_limits(tmp_path, limit, form):
    content = FORMS[form](make_table("binary"))
    (path := tmp_path / "table").write_bytes(
        content if type(content) is bytes else content.encode()
    )
    with pytest.raises(UserError, match="too large"):
        load_table(path, limits=Limits(**{limit: 5}))


def test_a_path_is_never_a_pattern(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "é [1], a=b*.csv").write_text(GOOD)
    assert file("~/é [1], a=b*.csv", "outcome").X.shape == (10, 2)
    with pytest.raises(UserError, match="does not exist"):
        file("~/*.csv", "outcome")
    with pytest.raises(UserError, match="not a file"):
        file("~", "outcome")


def test_published_files_match_their_loaders(shared_data, load):
    expected = divorce(shared_data)
    official = (shared_data / "divorce/divorce.csv").read_bytes()
    frame = expected.X.assign(Class=expected.y)
    for content in (official, text(frame), excel(frame)):
        data = load(content, "Class")
        pd.testing.assert_frame_equal(data.X, expected.X)
        assert np.array_equal(data.y, expected.y)
    assert np.array_equal(file(shared_data / "divorce/divorce-plain.csv", -1).X, expected.X)
    aligned = file(shared_data / "housing/housing.data", -1, drop=3)
    np.testing.assert_allclose(aligned.X, house(shared_data).X, rtol=1e-14)


def test_points_that_may_mark_thousands_are_not_guessed(load):
    content = "rent;outcome\n" + "".join(f"{rent};{at % 2}\n" for at, rent in enumerate(RENTS))
    with pytest.raises(UserError, match=r"'1\.247'.*dataset\.decimal"):
        load(content)
    assert load(content, decimal="comma").X["rent"].tolist() == [917, 1247, 2103, 640, 1100]


@pytest.mark.parametrize("line", ["9,9,Total,9,,", "Total (n=40),9,9,9,,", "9,Gesamt:,,9,,"])
def test_a_row_of_totals_is_known_wherever_its_word_stands(load, table, line):
    data = load(text(table) + line)
    assert_holds(data, table)
    assert "Skipped 1 line" in data.notes[0]


def test_numbers_with_one_unit_are_numbers(load, table):
    assert_holds(load(text(table.assign(price=table["price"].map("{} kg".format)))), table)


def test_a_cell_merged_down_a_column_fills_it(tmp_path):
    table = make_table("binary").assign(town=["Oslo"] * 15 + ["Lima"] * 25)
    with pd.ExcelWriter(tmp_path / "merged.xlsx") as writer:
        table.to_excel(writer, index=False, startrow=2, startcol=1)
        for cells in "D4:D18", "D19:D43":
            writer.book.active.merge_cells(cells)
    assert_holds(file(tmp_path / "merged.xlsx", "outcome"), table)


def test_copies_of_a_row_form_a_group_but_coincidences_do_not(load, table):
    data = load(text(pd.concat([table, table])))
    assert data.groups.tolist() == [*range(40), *range(40)]
    assert "40 row(s) repeat" in " ".join(data.notes)
    assert load(text(table)).groups is None
    assert load(text(table[["visits", "member", "outcome"]])).groups is None


def test_an_extreme_target_is_named(load):
    table = make_table("regression")
    assert "extreme" not in " ".join(load(text(table)).notes)
    table.loc[3, "outcome"] = 150
    assert "such as 150" in " ".join(load(text(table)).notes)


def with_far_cell(path, place, sheet="table", value="note"):
    from openpyxl import Workbook
    from openpyxl.styles import Font

    book = Workbook()
    book.active.title = "table"
    for row in [("a", "b", "y"), *((row * 7 % 11, row * 5 % 9, row % 2) for row in range(30))]:
        book.active.append(row)
    book.create_sheet("notes")["A1"] = "Notes"
    book[sheet][place].value, book[sheet][place].font = value, Font(bold=True)
    book.save(path)
    return path


@pytest.mark.parametrize("place", ["AN1048576", "XFD1048576", "XFD9000"])
def test_a_far_cell_is_refused_before_its_range_is_held(tmp_path, place):
    with pytest.raises(UserError, match=f"'table' reaches from A1 to {place}.*limit is 4,000,000"):
        file(with_far_cell(tmp_path / "far.xlsx", place), "y")


@pytest.mark.parametrize(
    "far", [("E5000",), ("XFD1048576", "notes"), ("XFD1048576", "table", None)]
)
def test_a_nearer_note_another_sheets_or_mere_formatting_does_no_harm(tmp_path, far):
    assert file(with_far_cell(tmp_path / "far.xlsx", *far), "y").X.shape == (30, 2)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
@pytest.mark.parametrize(
    ("place", "outcome"), [("AN1048576", "UserError"), ("C1048576", "(30, 2)")]
)
def test_a_far_cell_needs_little_memory(tmp_path, place, outcome):
    code = (
        "import resource, sys; resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9,) * 2)\n"
        "from benchbed.plugins.datasets.file import file; print(file(sys.argv[1], 'y').X.shape)"
    )
    command = [sys.executable, "-c", code, with_far_cell(tmp_path / "far.xlsx", place)]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert outcome in ended.stdout + ended.stderr
