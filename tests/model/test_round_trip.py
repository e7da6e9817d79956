"""A table, written in any format and read as new rows, is encoded as it was in training."""

import csv
import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import scipy.io

from benchbed.data.encoded import encode
from benchbed.model.saving import from_bytes, to_bytes
from benchbed.plugins.datasets.file import file

N = 80
pytestmark = pytest.mark.filterwarnings("ignore")


def random_table(rng):
    amount, age = rng.lognormal(size=N).round(rng.integers(1, 5)), rng.integers(20, 80, N)
    columns = {
        "number": rng.normal(0, 10.0 ** rng.integers(0, 5), N).round(rng.integers(2, 5)),
        "coded": np.where(rng.random(N) < 0.2, -999, age),
        "limited": [f"{each:g}" if each > 0.55 else "<0.55" for each in amount],
        "spend": [f"{each}" if each < 60 else f"{each / 10}k" for each in age],
        "weight": [f"{each + 0.5} kg" for each in age],
        "share": [f"{each}%" for each in rng.integers(0, 100, N)],
        "town": rng.choice(["São Paulo", "Paris, TX", "None", 'The "Hub"'], N),
        "zip": rng.choice(["02233", "02100", "10001"], N),
        "gene": rng.choice(["AA", "Aa", "aa"], N),
        "member": rng.random(N) < 0.5,
        "tick": rng.choice(["x", None], N),
        "seen": pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 700, N), "D"),
        "stay": [f"{each}:30:00" for each in age],
    }
    names = ["seen", *rng.permutation([name for name in columns if name != "seen"])[:7]]
    frame = pd.DataFrame({name: columns[name] for name in names})
    for name in rng.permutation([name for name in names if name != "member"])[:2]:
        frame[name] = frame[name].mask(rng.random(N) < 0.1)
    return frame.assign(y=rng.normal(size=N).round(2))


def as_labelled(write):
    """With codes in place of its labels, numbered as they happen to come."""

    def written(frame, path):
        labels = {}
        for name in frame.columns.intersection(["town", "gene"]):
            codes, levels = pd.factorize(frame[name])
            frame = frame.assign(**{name: np.where(codes < 0, np.nan, codes)})
            labels[name] = dict(enumerate(levels))
        write(plain(frame), str(path), variable_value_labels=labels)

    return written


def plain(frame):
    text = frame.select_dtypes(["str", "object", "bool"])
    return frame.assign(**{name: text[name].astype("str").fillna("") for name in text})


def arff(frame, path):
    kinds = {name: "real" if each.kind in "if" else "string" for name, each in frame.dtypes.items()}
    cells = frame.astype("str").map("'{}'".format).mask(frame.isna(), "?")
    header = [
        "@relation r",
        *(f"@attribute {name} {kind}" for name, kind in kinds.items()),
        "@data",
    ]
    path.write_text("\n".join([*header, *map(",".join, cells.to_numpy())]))


def matlab(frame, path):
    frame = plain(frame.astype({"seen": "str"}))
    scipy.io.savemat(path, {name: cells.to_numpy() for name, cells in frame.items()}, False)


def text(**options):
    return lambda frame, path: frame.to_csv(path, index=False, **options)


def excel(frame, path):
    with path.open("wb") as stream:
        frame.to_excel(stream, index=False, startrow=2)


FORMATS = {
    "CSV": text(),
    "German CSV": text(sep=";", decimal=",", date_format="%d.%m.%Y", lineterminator="\r\n"),
    "American TSV": text(sep="\t", date_format="%m/%d/%Y", quoting=csv.QUOTE_ALL),
    "bars": text(sep="|", date_format="%d %b %Y", encoding="utf-8-sig"),
    "gzip": lambda frame, path: path.write_bytes(gzip.compress(frame.to_csv().encode())),
    "Excel": excel,
    "Parquet": lambda frame, path: frame.to_parquet(path),
    "ARFF": arff,
    "Stata": as_labelled(pyreadstat.write_dta),
    "SPSS": as_labelled(pyreadstat.write_sav),
    "SAS": lambda frame, path: pyreadstat.write_xport(plain(frame), str(path)),
    "MATLAB": matlab,
}


def encoded(model, path):
    table = model.load_rows(path)
    return model.encode(table.frame, [], table.notation)


def trained(fit, path, target="y", **keys):
    dataset = file(path, target, groups=False, order=False, event=False, **keys)
    fitted = fit(dataset)
    return from_bytes(to_bytes(fitted)), encode(dataset).values[:, fitted.needed], dataset


@pytest.mark.parametrize(
    "seed", [*range(2), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 24))]
)
def test_new_rows_in_any_format_are_encoded_as_in_training(fit, tmp_path, seed):
    rng = np.random.default_rng(seed)
    frame, path = random_table(rng), tmp_path / "table"
    list(FORMATS.values())[5 * seed % len(FORMATS)](frame, path)
    model, expected, dataset = trained(fit, path, keep="seen")
    assert set(model.features) == set(frame) - {"y"}
    assert set(dataset.X.select_dtypes("str")) & set(frame) <= {"town", "zip", "gene", "member"}
    # A date past the 12th shows which field is the day.
    late = np.flatnonzero(frame["seen"].dt.day > 12)[:1]
    for name, write in FORMATS.items():
        rows = np.r_[late, rng.permutation(N)[: rng.choice([1, 3, N])]]
        write(frame.iloc[rows, rng.permutation(frame.shape[1])].reset_index(drop=True), path)
        np.testing.assert_allclose(encoded(model, path), expected[rows], rtol=1e-9, err_msg=name)
    np.testing.assert_allclose(model.encode(frame, []), expected)


def test_a_libsvm_file_may_stop_short_of_a_column(fit, tmp_path):
    from sklearn.datasets import dump_svmlight_file

    rng = np.random.default_rng(0)
    X, path = rng.normal(size=(N, 4)) * (rng.random((N, 4)) < 0.5), str(tmp_path / "table")
    dump_svmlight_file(X, rng.normal(size=N), path, zero_based=False)
    model, expected, _ = trained(fit, path, "label")
    rows = np.flatnonzero((X[:, 3] == 0) & (X[:, 0] != 0))
    dump_svmlight_file(X[rows], np.zeros(len(rows)), path, zero_based=False)
    np.testing.assert_allclose(encoded(model, Path(path)), expected[rows])
