import numpy as np
import pandas as pd
import pytest

from benchbed.errors import UserError
from benchbed.model import load
from benchbed.model.raw import Model
from benchbed.model.saving import to_bytes
from benchbed.plugins.datasets.file import file

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def predict(bench):
    """Saves a model, and runs the command on a file with this text."""

    def run(model, text, *words, status=0):
        (bench.folder / "model.zip").write_bytes(to_bytes(model))
        if text is not None:
            (bench.folder / "new").write_text(text)
        outcome = bench.run("predict", ".", "new", *(words or ["out=p.csv"]), status=status)
        return (None if status else pd.read_csv("p.csv")), outcome.err

    return run


@pytest.mark.parametrize("writer", ["to_csv", "to_parquet", "to_excel"])
def test_each_format_gives_the_predictions_of_python(predict, fit, table, writer):
    model, new = fit(table(), given=[0, 1, 2]), table(n_rows=9, seed=1)[["ward", "dose", "age"]]
    with open("new", "wb") as stream:  # noqa: PTH123
        getattr(new, writer)(stream, index=False)
    found, _ = predict(model, None)
    assert list(found) == ["prediction", "probability.ill", "probability.well"]
    pd.testing.assert_frame_equal(found, load(".").predict(new))


def test_every_row_gets_a_prediction_and_odd_ones_a_warning(predict, fit, table):
    text = "Ward,age\nnorth,50\n,\nwest,50\nSOUTH,500\nnorth,old\neast,\n"
    found, said = predict(fit(table("regression"), given=[0, 2]), text)
    assert len(found) == 6
    assert ((found["low"] < found["prediction"]) & (found["prediction"] < found["high"])).all()
    assert found["prediction"][0] == found["prediction"][2]
    assert all(words in said for words in ("'west'", "as far as 500", "missing: 'old'"))


def test_a_lone_column_keeps_its_empty_lines_and_decimal_commas(predict, fit, table):
    model = fit(table("regression"), given=[0])
    found, _ = predict(model, "age\n30,5\n\n61,25\n")
    expected = Model(model).predict(pd.DataFrame({"age": [30.5, None, 61.25]}))
    pd.testing.assert_frame_equal(found, expected)


def test_a_single_row_is_read_as_the_training_table_was(predict, fit, table):
    frame = table("regression")
    frame["noise"] = frame["noise"].astype(str) + " kg"
    frame["ward"] = frame["ward"].map({"north": "3+", "south": "007", "east": "x"})
    frame["day"] = pd.date_range("2024-01-01", periods=len(frame))
    frame.to_csv("old.csv", sep=";", decimal=",", index=False)
    model = fit(file("old.csv", "y", keep=["day"], calendar=False))
    found, said = predict(model, "age;dose;ward;noise;day\n50;1,234;7;1 kg;2024-01-03\n")
    expected = model.expected(
        np.array([[50, 1.234, model.schema.levels["ward"].index("007"), 1, 19725]])
    )
    assert (found["prediction"][0], said) == (pytest.approx(expected[0, 0]), "")
    assert (
        "not numbers in kg" in predict(model, "age;dose;ward;noise;day\n50;;x;2 lb;\n", status=2)[1]
    )


def test_labels_are_as_written_and_run_no_formula(predict, fit, table):
    frame = table()
    numbered = Model(fit(frame.assign(y=frame["y"].map({"ill": 7, "well": 0}))))
    assert set(numbered.predict(frame)["prediction"]) == {0, 7}
    model = fit(frame.replace({"ill": "=1+1"}), given=[0])
    assert predict(model, "age\n79\n")[0]["prediction"][0] == "'=1+1"


@pytest.mark.parametrize(
    ("text", "word", "message"),
    [
        ("dose,x\n1,2\n", "out=p.csv", "lacks 'age'"),
        ("age\n30\n", "out=new", "would replace"),
        ("age\n30\n", "out=model.zip", "would replace"),
        ("age\n30\n", "output=p.csv", "Did you mean 'out'"),
        ("", "out=p.csv", "empty"),
    ],
)
def test_bad_input_is_a_clear_error(predict, fit, table, text, word, message):
    assert message in predict(fit(table(), given=[0]), text, word, status=2)[1]


@pytest.mark.parametrize(
    "held",
    [
        b"age,y\n30,ill\n",
        b"prediction\n1\n",
        b"prediction,low,high,my notes\n1,0,2,check this\n",
        b"\xff\xfe\x00binary",
        b"",
    ],
)
def test_out_replaces_no_file_of_the_users(predict, fit, table, bench, held):
    (mine := bench.folder / "train.csv").write_bytes(held)
    said = predict(fit(table(), given=[0]), "age\n30\n", "out=train.csv", status=2)[1]
    assert "not an earlier file of predictions" in said
    assert mine.read_bytes() == held


def test_out_replaces_earlier_predictions(predict, fit, table):
    predict(fit(table(), given=[0]), "age\n30\n")
    assert len(predict(fit(table("regression"), given=[0]), "age\n30\n40\n")[0]) == 2
    assert len(predict(fit(table(), given=[0]), "age\n30\n40\n50\n")[0]) == 3


def test_a_folder_with_no_model_says_so(tmp_path):
    with pytest.raises(UserError, match=r"holds no model\.zip"):
        load(tmp_path)
