"""One table gives one data set in every format, and a file that is not read is named."""

import bz2
import gzip
import io
import lzma
import pickle
import tarfile
import zipfile
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import scipy.io
import scipy.sparse
from sklearn.datasets import dump_svmlight_file

from benchbed.data.read.limits import Limits
from benchbed.data.reading import load_table
from benchbed.errors import UserError
from benchbed.plugins.datasets.file import file

WARDS = {1: "north", 2: "Süd", 3: "west wing"}


def make_table(seed=0, n_rows=40):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "dose": rng.normal(size=n_rows).round(4),
            "visits": rng.integers(0, 9, n_rows).astype(float),
            "ward": rng.choice(list(WARDS.values()), n_rows),
            "outcome": rng.choice(["ill", "well"], n_rows),
        }
    )
    frame.loc[3, "dose"] = frame.loc[5, "ward"] = None
    return frame


def coded(table):
    return table.assign(ward=table["ward"].map({label: code for code, label in WARDS.items()}))


def as_csv(table):
    return table.to_csv(index=False).encode()


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def written(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def matlab(**variables):
    return written(lambda buffer: scipy.io.savemat(buffer, variables, do_compression=True))


def by_readstat(function, table, path, **options):
    function(table, str(path), **options)
    return path.read_bytes()


LABELS = {"variable_value_labels": {"ward": WARDS}}
FORMATS = {
    "gzip": lambda t, _: gzip.compress(as_csv(t)),
    "bzip2": lambda t, _: bz2.compress(as_csv(t)),
    "xz": lambda t, _: lzma.compress(as_csv(t)),
    "zip": lambda t, _: zipped({"d/": "", "d/t.csv": as_csv(t), "__MACOSX/d/._t.csv": "x"}),
    "zipped Excel": lambda t, _: zipped({"t.xlsx": written(lambda b: t.to_excel(b, index=False))}),
    "gzipped Parquet": lambda t, _: gzip.compress(t.to_parquet()),
    "Stata": lambda t, p: by_readstat(pyreadstat.write_dta, coded(t), p, **LABELS),
    "Stata by pandas": lambda t, _: written(
        lambda b: t.astype({"ward": "category"}).to_stata(b, write_index=False)
    ),
    "SPSS": lambda t, p: by_readstat(pyreadstat.write_sav, coded(t), p, **LABELS),
    "SPSS, compressed": lambda t, p: by_readstat(pyreadstat.write_sav, t, p, compress=True),
    "SAS transport": lambda t, p: by_readstat(pyreadstat.write_xport, t, p),
    "MATLAB": lambda t, _: matlab(
        dose=t["dose"].to_numpy(),
        visits=t[["visits"]].to_numpy(np.uint8),
        ward=t["ward"].to_numpy(object, na_value=""),
        outcome=t["outcome"].to_numpy(str),
    ),
}


@pytest.fixture
def load(tmp_path):
    def load(content, target="outcome", **arguments):
        (tmp_path / "table").write_bytes(content)
        return file(tmp_path / "table", target, **arguments)

    return load


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("form", FORMATS)
def test_one_table_gives_one_data_set_in_every_format(load, tmp_path, form, seed):
    table = make_table(seed)
    data = load(FORMATS[form](table, tmp_path / "scratch"))
    pd.testing.assert_frame_equal(data.X, table.iloc[:, :-1], check_exact=True)
    assert data.y.tolist() == table["outcome"].tolist()


def test_matrices_give_the_data_set_of_their_csv(load, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 4)).round(3) * (rng.random((30, 4)) < 0.6)
    X[0], y = 0, rng.choice([-1, 1], 30)
    frame = pd.DataFrame(np.column_stack([y, X]), columns=[*"yabcd"])
    found = [
        load(as_csv(frame), 0),
        load(
            by_readstat(pyreadstat.write_por, frame.set_axis([*"YABCD"], axis=1), tmp_path / "p"), 0
        ),
        load(matlab(X=scipy.sparse.csc_array(X), Y=y), "y"),
        load(matlab(X=X.T, Y=y), "y", transpose=True),
        load(written(lambda b: dump_svmlight_file(X, y, b, comment="made up")), 0),
        load(written(lambda b: dump_svmlight_file(X, y, b, zero_based=False)), "label"),
    ]
    for data in found:
        np.testing.assert_allclose(data.X, X, rtol=1e-12)
        assert np.array_equal(data.y, y)
    assert [data.X.columns[0] for data in found] == ["a", "A", "X1", "X1", "x0", "x1"]


def test_matlab_names_the_variables_that_it_leaves_out(load):
    X = np.random.default_rng(0).normal(size=(4, 30))
    with pytest.raises(UserError, match=r"Skipped the variable.*'Y', 'info'.*transpose=true"):
        load(matlab(X=X, Y=np.arange(30) % 2, info={"a": 1}), "Y")
    with pytest.raises(UserError, match="writetable"):
        load(matlab(info={"a": X}))


def test_codes_stay_numbers_unless_each_has_a_label_or_means_missing(load, tmp_path):
    table = coded(make_table())
    table.loc[0, ["visits", "ward"]] = 8, -5
    labels = {"ward": WARDS, "visits": {8: "Refused", 7: "Seven or more"}}
    content = by_readstat(pyreadstat.write_sav, table, tmp_path / "s", variable_value_labels=labels)
    data = load(content)
    assert data.X["ward"][0] == -5
    assert data.X["visits"].equals(table["visits"].mask(table["visits"] == 8))
    data = load(content, missing=[-5])
    assert data.X.loc[0, ["visits", "ward"]].isna().tolist() == [False, True]
    assert set(data.X["ward"].dropna()) == set(WARDS.values())


def test_what_spss_declares_missing_is_missing(load, tmp_path):
    table = make_table()
    content = by_readstat(
        pyreadstat.write_sav, table, tmp_path / "s", missing_ranges={"visits": [8]}
    )
    assert load(content).X["visits"].isna().equals(table["visits"] == 8)


def test_sas_takes_its_labels_from_the_catalog_beside_it(load, tmp_path, monkeypatch):
    # No free library writes a catalog, so its reader is replaced.
    catalog = SimpleNamespace(value_labels={"WARD": WARDS})
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda path: (None, catalog))
    table, formats = make_table(), {"ward": "WARD"}
    content = by_readstat(
        pyreadstat.write_xport, coded(table), tmp_path / "s", variable_format=formats
    )
    assert load(content).X["ward"].dtype == float
    (tmp_path / "formats.sas7bcat").touch()
    assert load(content).X["ward"].equals(table["ward"])


def tarred(content):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        member = tarfile.TarInfo("t.csv")
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


GEO = b'!Series_title\t"A study"\n!Sample_title\t"S1"\t"S2"\n'
FAULTS = {
    r"GEO series matrix.*dataset\.join": gzip.compress(GEO),
    r"RDS.*write\.csv": gzip.compress(b"X\n\0\0\0\3\0\4\4\1"),
    r"RData.*write\.csv": lzma.compress(b"RDX3\nX\n\0\0\0\3"),
    "HDF5.*to_csv": b"\x89HDF\r\n\x1a\n\0\0",
    "MATLAB 7.3.*-v7": b"MATLAB 7.3 MAT-file",
    "Feather.*to_csv": written(make_table().to_feather),
    "NumPy.*to_csv": written(lambda buffer: np.save(buffer, np.ones(3))),
    "pickle.*to_csv": pickle.dumps([1]),
    "JSON.*to_csv": make_table().to_json(orient="records").encode(),
    "web page.*raw file": b"\n<!DOCTYPE html><html>",
    "tar archive.*Unpack": tarred(b"a,b\n"),
    "2 files.*'a.csv', 'b.csv'": zipped({"a.csv": "1", "b.csv": "2"}),
    "another compressed file": gzip.compress(gzip.compress(b"a,b\n")),
    "libsvm.*rising": b"1 1:0.5 2:1\n0 2:1 1:3\n",
    "too large": b"1" + b"".join(b" %d:1" % j for j in range(1, 200_002)),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_file_that_is_not_read_is_named_with_the_way_forward(load, message):
    with pytest.raises(UserError, match=message):
        load(FAULTS[message])


@pytest.mark.parametrize("form", FORMATS)
def test_a_file_cut_short_is_refused(load, tmp_path, form):
    content = FORMATS[form](make_table(), tmp_path / "scratch")
    with pytest.raises(UserError, match=r"damaged|cannot be read"):
        load(content[: len(content) // 3])


@pytest.mark.parametrize("limit", ["cells", "columns"])
@pytest.mark.parametrize(
    "form", ["gzip", "Stata", "SPSS", "SAS transport", "gzipped Parquet", "MATLAB"]
)
def test_size_limits(tmp_path, limit, form):
    (path := tmp_path / "table").write_bytes(FORMATS[form](make_table(), tmp_path / "scratch"))
    with pytest.raises(UserError, match="too large"):
        load_table(path, limits=Limits(**{limit: 3}))


@pytest.mark.parametrize("form", ["gzip", "bzip2", "xz", "zip"])
def test_the_limit_on_bytes_holds_after_unpacking(tmp_path, form):
    (path := tmp_path / "table").write_bytes(FORMATS[form](pd.concat([make_table()] * 50), None))
    with pytest.raises(UserError, match="unpacks to more than the limit"):
        load_table(path, limits=Limits(n_bytes=5000))
