"""A new file gives the same predictions however it spells its values, or is refused."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchbed.data.assembly import to_dataset
from benchbed.errors import UserError
from benchbed.model import load
from benchbed.model.raw import Model
from benchbed.model.saving import from_bytes, may_hold_rows, to_bytes

pytestmark = pytest.mark.filterwarnings("ignore")

N = 100
HEADER = "id,signup,rate,member,flag,kg,crp,quality"
ROWS = ["007,2024-08-18,16.1%,yes,1,65.7,<0.6,good", "=B2,2024-03-02,7.4%,no,0,79.6,1.25,average"]
BASE = "\n".join([HEADER, *ROWS, ""])


def customers():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "signup": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, N), "D"),
            "rate": [f"{each:.1f}%" for each in rng.uniform(1, 40, N)],
            "member": rng.choice(["yes", "no"], N),
            "flag": rng.integers(0, 2, N),
            "kg": rng.normal(70, 9, N).round(1),
            "crp": np.maximum(rng.lognormal(size=N), 0.6).round(2),
            "quality": rng.choice(["good", "average"], N),
            "y": rng.normal(size=N),
        }
    )


@pytest.fixture(scope="module")
def saved(fit):
    return to_bytes(fit(to_dataset(customers(), "y", keep="signup", calendar=False)))


@pytest.fixture
def model(saved):
    return from_bytes(saved)


@pytest.fixture
def read(model, tmp_path):
    """The encoded values of a file with this text, and the warnings."""

    def read(text):
        (tmp_path / "new").write_text(text)
        table = model.load_rows(tmp_path / "new")
        return model.encode(table.frame, table.notes, table.notation).tolist(), " ".join(
            table.notes
        )

    return read


def respelled(*pairs):
    text = BASE
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


SAME = {
    "true and false": respelled("yes", "TRUE", ",no", ",FALSE"),
    "1 and 0": respelled("yes", "1.0", ",no", ",0"),
    "yes for 1": respelled(",1,", ",Yes,", ",0,", ",n,"),
    "American dates": respelled("2024-08-18", "08/18/2024", "2024-03-02", "03/02/2024"),
    "day numbers": respelled("2024-08-18", "45522", "2024-03-02", "45353"),
    "the unit that the name gives": respelled("65.7", "65.7 kg", "79.6", "79.6KG"),
    "no percent sign": respelled("%", ""),
    "the limit itself": respelled("<0.6", "0.6"),
    "a blank line": respelled("good\n", "good\n\n"),
    "an empty row": respelled("good\n", "good\n,,,,,,,\n"),
    "a row of units": respelled("quality\n", "quality\n,,%,,-,kg,[mg/l],\n"),
    "a title": "Customers, new\n\n" + BASE,
    "footnotes": BASE + "Source: our shops, 2024\n* provisional,,,,,,,\nEnd\n",
    "totals": BASE + "Total,,,,1,145.3,,\n",
    "an equal copy of a column": f"{HEADER},kg\n{ROWS[0]},65.7\n{ROWS[1]},79.6",
}


@pytest.mark.parametrize("form", SAME)
def test_another_spelling_gives_the_same_values(read, form):
    expected, said = read(BASE)
    assert (expected[0][:2], expected[0][3:6], said) == ([19953, 16.1], [1, 65.7, 0.6], "")
    assert read(SAME[form])[0] == expected


REFUSED = {
    "day first or month first": respelled("2024-08-18", "08/11/2024", "2024-03-02", "03/02/2024"),
    "percentages or fractions": respelled("16.1%", "0.161", "7.4%", "0.074"),
    "'kg' are not numbers.*'145 lb'": respelled("65.7", "145 lb", "79.6", "175 lb"),
    "'kg' are not numbers.*'light'": respelled("65.7", "light", "79.6", "heavy"),
    "not seen in training.*'ja'.*'yes'": respelled("yes", "ja", ",no", ",nein"),
    "2 columns are named 'kg'": f"kg,{HEADER}\n0,{ROWS[0]}\n0,{ROWS[1]}",
    "2 columns are named 'kg', which": f"Kg,{HEADER.upper()}\n0,{ROWS[0]}\n0,{ROWS[1]}",
    "Line 3 has 3 cell": respelled(ROWS[1], "8,2024-03-02,7.4%"),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_column_in_doubt_is_refused(read, message):
    with pytest.raises(UserError, match=message):
        read(REFUSED[message])


def test_what_is_skipped_or_assumed_is_said(read):
    assert "empty line(s), first line 3" in read(SAME["a blank line"])[1]
    assert "Skipped 3 line(s)" in read(SAME["footnotes"])[1]
    values, said = read(respelled("65.7", "-999", "1.25", ">50"))
    assert np.isnan(values[0][4])
    assert values[1][5] == 50
    assert all(words in said for words in ("'-999': read as missing", "as far as 50"))


def test_a_last_row_with_little_in_it_is_a_case(read):
    assert len(read(BASE + "C9,,,,,,,\n")[0]) == 3
    rows = [f"{quality},2024-08-18,16%,yes,1,65.7,1" for quality in ("good", "good", "average")]
    assert len(read("\n".join([f"quality,{HEADER[3:-8]}", *rows]))[0]) == 3


def test_dates_are_read_where_training_had_a_spreadsheets_day_numbers(fit):
    frame = customers()[["kg", "y"]].assign(t0=45_300 + np.arange(N) * 3 % 200)
    found = Model(fit(frame)).encode(pd.DataFrame({"kg": [70], "t0": "18 Aug 2024"}), [])
    assert found[0, 1] == 45522


def test_a_weekday_is_that_of_the_local_clock_in_training_and_later(fit):
    frame = customers()[["signup", "kg", "y"]]
    local = frame.assign(signup=frame["signup"].dt.tz_localize("Asia/Tokyo"))
    dataset = to_dataset(local, "y", order=False)
    assert dataset.X["signup (weekday)"].tolist() == frame["signup"].dt.day_name().tolist()
    model = from_bytes(to_bytes(fit(dataset)))
    assert model.features == ["kg", "signup"]
    np.testing.assert_array_equal(model.encode(local, []), model.encode(frame, []))


@pytest.mark.parametrize("keys", [{"order": "date"}, {"keep": "date"}], ids=str)
@pytest.mark.parametrize("form", [int, "category"])
def test_what_a_date_offers_is_derived_however_training_held_it(fit, keys, form):
    dates = customers()["signup"]
    written = dates.dt.strftime("%Y%m%d" if form is int else "%Y-%m-%d").astype(form)
    frame = customers()[["kg", "y"]].assign(date=written)
    model = from_bytes(to_bytes(fit(to_dataset(frame, "y", **keys))))
    assert sorted(model.features) == ["date", "kg"]
    found = model.encode(frame.assign(date=dates), [])
    np.testing.assert_array_equal(found, model.encode(frame, []))


def test_fractions_in_training_may_be_percentages_later(fit):
    frame = customers()[["kg", "y"]].assign(share=np.linspace(0.01, 0.4, N).round(3))
    found = Model(fit(frame)).encode(pd.DataFrame({"kg": 70, "share": ["16%", "0.2"]}), [])
    assert found[:, 1].tolist() == [0.16, 0.2]


def test_a_model_of_format_1_reads_cells_as_its_training_did():
    model = load(Path(__file__).parent / "format1" / "lasso.zip")
    rows = pd.DataFrame({"age": [-999, 30, 40], "dose": ["<0.6", "1", "2"], "noise": 0})
    found = model.encode(rows.assign(ward="north"), [])
    assert found[0, model.features.index("age")] == -999
    assert np.isnan(found[0, model.features.index("dose")])


def test_a_count_is_predicted_for_each_rows_exposure(fit):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=N), "years": rng.uniform(1, 9, N)})
    frame["y"] = rng.poisson(frame["years"] * np.exp(frame["x"] / 2))
    model = from_bytes(to_bytes(fit(to_dataset(frame, "y", exposure="years"))))
    assert model.features == ["x", "years"]
    two, six = model.predict(pd.DataFrame({"x": 0, "years": ["2", "6"]}))["prediction"]
    assert (two, six / two) == (pytest.approx(2, abs=0.4), pytest.approx(3))
    with pytest.raises(UserError, match=r"'years', which must be a number above 0.*row 2"):
        model.predict(pd.DataFrame({"x": 0, "years": [1, None]}))


def test_the_least_training_count_is_no_floor_for_a_small_exposure(fit):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=N), "years": rng.uniform(1, 3, N)})
    frame["y"] = np.maximum(rng.poisson(frame["years"]), 1)
    model = from_bytes(to_bytes(fit(to_dataset(frame, "y", exposure="years"))))
    found = model.predict(pd.DataFrame({"x": [0], "years": 0.1})).iloc[0]
    assert (found["low"], found["prediction"]) == (0, pytest.approx(0.11, abs=0.03))


def test_a_polars_frame_is_predicted(model):
    polars = pytest.importorskip("polars")
    frame = customers()
    pd.testing.assert_frame_equal(model.predict(polars.from_pandas(frame)), model.predict(frame))


@pytest.fixture
def predict(bench, saved):
    (bench.folder / "model.zip").write_bytes(saved)
    (bench.folder / "new.csv").write_text(BASE)
    return lambda *words, status=0: bench.run("predict", ".", "new.csv", *words, status=status)


def test_an_id_is_carried_as_written_and_its_file_alone_may_be_replaced(predict):
    for _ in range(2):
        predict("id=ID", "out=p.csv")
    found = pd.read_csv("p.csv", dtype=str)
    assert (list(found)[:2], list(found["id"])) == (["id", "prediction"], ["007", "'=B2"])
    for words in ["out=p.csv"], ["out=p.csv", "id=member"], ["out=new.csv", "id=id"]:
        assert "would replace" in predict(*words, status=2).err
    assert "Did you mean 'id'" in predict("id=idd", status=2).err


@pytest.mark.parametrize("name", ["p.csv.gz", "p.csv.bz2", "p.xz", "p.zip"])
def test_out_is_compressed_as_its_name_says(predict, name):
    for each in "p.csv", name, name:
        predict(f"out={each}")
    pd.testing.assert_frame_equal(pd.read_csv(name), pd.read_csv("p.csv"))


def test_out_is_no_other_format_and_no_other_compressed_file(predict):
    Path("mine.csv.gz").write_bytes(gzip.compress(BASE.encode()))
    assert "would replace" in predict("out=mine.csv.gz", status=2).err
    for name in "p.json", "p.tsv.gz", "p.csv.zst":
        assert "names a CSV file" in predict(f"out={name}", status=2).err


@pytest.mark.parametrize(
    ("name", "holds"),
    [
        ("svm", True),
        ("knn", True),
        ("panel-binary", True),
        ("lasso-regression", False),
        ("forest", False),
    ],
)
def test_which_models_hold_training_rows(name, holds):
    assert may_hold_rows((Path(__file__).parent / "format1" / f"{name}.zip").read_bytes()) == holds
