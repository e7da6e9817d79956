"""Formats that carry types keep them, and a file's layout is found where its cells mislead."""

import datetime
import io
import struct

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pyreadstat
import pytest
import scipy.io

from benchbed.data.assembly import to_dataset
from benchbed.data.read.limits import Limits
from benchbed.data.reading import load_table, read_table
from benchbed.errors import UserError
from benchbed.plugins.datasets.file import file

N = 60
RNG = np.random.default_rng(0)
ROW, X, Y = np.arange(N), RNG.normal(size=N).round(2), RNG.normal(size=N).round(2)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table"


def survey(path, **measures):
    rng = np.random.default_rng(1)
    sizes = {"trust": 11, "kids": 5, "dead": 2, "alive": 2, "region": 3}
    frame = pd.DataFrame({name: rng.permutation(ROW % n) for name, n in sizes.items()})
    labels = {
        "trust": {0: "No trust", **{k: str(k) for k in range(1, 10)}, 10: "Complete trust"},
        "kids": {0: "None", 1: "1", 2: "2", 3: "3", 4: "4 or more"},
        "dead": {0: "In remission", 1: "Relapse"},
        "alive": {0: "Dead", 1: "Alive"},
        "region": {0: "NA", 1: "None", 2: "EU"},
    }
    frame = frame.assign(t=np.exp(Y)).astype(float)
    pyreadstat.write_sav(frame, str(path), variable_value_labels=labels, variable_measure=measures)
    return frame


def test_a_labelled_scale_is_a_number_and_labels_are_not_parsed_again(path):
    frame = survey(path)
    data = file(path, "t", event=False)
    pd.testing.assert_frame_equal(data.X[["trust", "kids"]], frame[["trust", "kids"]])
    assert data.X["region"].tolist() == frame["region"].map({0: "NA", 1: "None", 2: "EU"}).tolist()
    assert file(path, "trust").task == "regression"


def test_value_labels_can_be_declined_where_there_are_any(path):
    frame = survey(path)
    found = file(path, "t", value_labels=False, event=False).X
    pd.testing.assert_frame_equal(found, frame.drop(columns="t"))
    frame.to_csv(path)
    with pytest.raises(UserError, match=r"dataset\.value_labels is for Stata"):
        file(path, "t", value_labels=False)


def test_a_labelled_event_is_its_code_1_unless_the_label_says_otherwise(path):
    frame = survey(path)
    for value in None, 1, "Relapse":
        found = file(path, "t", event="dead", event_value=value).y["event"]
        assert found.tolist() == (frame["dead"] == 1).tolist()
    found = file(path, "t", event="alive", event_value="Dead").y["event"]
    assert found.tolist() == (frame["alive"] == 0).tolist()


def test_a_target_that_spss_calls_ordinal_is_ordered_by_its_codes(path):
    survey(path, region="ordinal")
    data = file(path, "region")
    assert (data.task, list(data.levels)) == ("ordinal", ["NA", "None", "EU"])


@pytest.mark.parametrize("form", ["SPSS", "SAS", "Parquet", "Excel"])
def test_a_duration_is_usable_as_a_time(path, form):
    days = 3.5 + RNG.integers(0, 300, N)
    frame = pd.DataFrame({"stay": days * 86_400, "x": X, "dead": ROW % 2})
    if form == "SPSS":
        pyreadstat.write_sav(frame, str(path), variable_format={"stay": "DTIME11"})
    elif form == "SAS":
        pyreadstat.write_xport(frame, str(path), variable_format={"stay": "TIME8"})
    elif form == "Parquet":
        frame.assign(stay=pd.to_timedelta(days, "D")).to_parquet(path)
    else:
        workbook(
            path, frame.assign(stay=[datetime.timedelta(each) for each in days]).astype(object)
        )
    assert file(path, "stay", event="dead").y["time"].tolist() == days.tolist()


@pytest.mark.parametrize(
    ("form", "number", "date"),
    [
        ("%td", 23667, "2024-10-18"),
        ("%tm", 777, "2024-10-01"),
        ("%tq", 259, "2024-10-01"),
        ("%tc", 23667.5 * 86_400_000, "2024-10-18 12:00"),
    ],
)
def test_statas_dates_are_read_and_one_out_of_range_is_missing(path, form, number, date):
    frame = pd.DataFrame({"seen": [number, 1e18, np.nan]})
    pyreadstat.write_dta(frame, str(path), variable_format={"seen": form})
    table = load_table(path)
    assert table.frame["seen"].tolist() == [pd.Timestamp(date), pd.NaT, pd.NaT]
    assert "out of range" in table.notes[0]


def test_the_year_9999_survives_an_old_parquet_timestamp(path):
    table = pa.table({"until": [datetime.datetime(9999, 12, 31)]})
    pa.parquet.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
    assert load_table(path).frame["until"][0].year == 9999


def test_a_code_matches_a_cell_in_single_precision(path):
    bmi = np.where(ROW < 2, 77.7, 25 + X).astype("float32")
    pd.DataFrame({"bmi": bmi, "y": Y}).to_stata(path, write_index=False)
    assert file(path, "y", missing=77.7).X["bmi"].isna().tolist() == (ROW < 2).tolist()


def matlab_element(kind, content):
    return struct.pack("<II", kind, len(content)) + content + bytes(-len(content) % 8)


def test_matlabs_objects_and_hidden_workspace_are_passed_over(path):
    content = io.BytesIO()
    scipy.io.savemat(content, {"X": np.c_[X, X**2], "y": Y, "hide": np.zeros((1, 999), "uint8")})
    # An opaque class (17), as for a table or a string, has three names and then any matrix.
    names = b"".join(matlab_element(1, name) for name in (b"T", b"MCOS", b"table"))
    parts = matlab_element(6, struct.pack("<II", 17, 0)) + names + matlab_element(14, b"")
    nameless = content.getvalue().replace(b"\x01\x00\x04\x00hide", matlab_element(1, b""))
    path.write_bytes(nameless + matlab_element(14, parts))
    assert file(path, "y").X.to_numpy().tolist() == np.c_[X, X**2].tolist()


def test_arff_may_have_tabs_and_its_nominal_numbers_are_labels(path):
    rows = "".join(f"{[1, 2, 3, 7][row % 4]},{y}\n" for row, y in enumerate(Y))
    path.write_text("@relation\tr\n@attribute\tward\t{1,2,3,7}\n@attribute y\treal\n@data\n" + rows)
    assert file(path, "y").X["ward"][:4].tolist() == ["1", "2", "3", "7"]


def workbook(path, frame, *more_rows, formats=()):
    from openpyxl import Workbook

    book = Workbook()
    for row in [list(frame), *frame.to_numpy().tolist(), *more_rows]:
        book.active.append(row)
    for column, form in dict(formats).items():
        for cell in book.active[column][1:]:
            cell.number_format = form
    book.save(path)


def test_formulas_with_no_result_are_refused_only_where_they_are_used(path):
    frame = pd.DataFrame({"x": X, "twice": [f"=2*A{row + 2}" for row in ROW], "y": Y})
    workbook(path, frame, ["Total", None, "=SUM(C2:C61)"])
    with pytest.raises(UserError, match="'twice' holds formulas whose results are not stored"):
        file(path, "y")
    assert file(path, "y", drop="twice").y.tolist() == Y.tolist()


@pytest.mark.parametrize(("form", "factor"), [("0%", 100), ("0.0%", 100), ('0.00"%"', 1)])
def test_a_workbooks_percentages_are_read_as_shown(path, form, factor):
    workbook(path, pd.DataFrame({"share": X, "y": Y}), formats={"A": form})
    np.testing.assert_allclose(file(path, "y").X["share"], factor * X)


@pytest.mark.parametrize("target", ["2023", -1])
def test_years_are_names(path, target):
    rows = [f"A,R{row}\t{x} p\t{x + 1} \t: \t{y} " for row, x, y in zip(ROW, X, Y, strict=True)]
    path.write_text("\n".join(["freq,geo\\TIME\t2020 \t2021 \t2022 \t2023 ", *rows]))
    data = file(path, target)
    assert (data.y.tolist(), data.X["2020"].tolist()) == (Y.tolist(), X.tolist())


@pytest.mark.parametrize(("separator", "cell"), [("\t", "{}|{}"), (",", "{};{}"), (";", "{}|{} x")])
def test_cells_are_split_as_the_header_is(path, separator, cell):
    frame = pd.DataFrame({"dir": "C:\\a", "gene": [cell.format(k % 2, k % 3) for k in ROW]})
    frame.to_csv(path, sep=separator, index=False)
    pd.testing.assert_frame_equal(read_table(path), frame)


def test_the_limit_on_cells_counts_the_columns_that_are_not_dropped(path):
    pd.DataFrame({"a": X, "b": X, "y": Y}).to_csv(path, index=False)
    with pytest.raises(UserError, match=r"too large.*dataset\.drop"):
        load_table(path, limits=Limits(cells=2 * N))
    assert load_table(path, limits=Limits(cells=2 * N).before_drop()).frame.shape == (N, 3)
    many = pd.DataFrame(np.broadcast_to(0.0, (Limits.cells // 10, 12)), copy=False)
    with pytest.raises(UserError, match="55,000,000 cells"):
        to_dataset(many, 0, drop=1)
