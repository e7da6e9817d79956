import shutil
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from benchbed.data.download import manifest_names, read_manifest
from benchbed.errors import UserError
from benchbed.plugins.datasets import bundled, papers, standard
from benchbed.plugins.datasets.hiv import hiv, position_of
from benchbed.plugins.datasets.rebate import rebate

MICE = {"c-CS-m": 150, "c-SC-m": 150, "t-CS-s": 105} | dict.fromkeys(
    ["c-CS-s", "c-SC-s", "t-CS-m", "t-SC-m", "t-SC-s"], 135
)
CLASSIFICATION = [
    (papers.divorce, (170, 54), {1: 84, 0: 86}),
    (papers.sonar, (208, 60), {"M": 111, "R": 97}),
    (papers.pen, (2111, 16), {6: 1056, 9: 1055}),
    (papers.ilpd, (583, 10), {1: 416, 2: 167}),
    (papers.iono, (351, 34), {"g": 225, "b": 126}),
    (papers.glass, (146, 9), {1: 70, 2: 76}),
    (papers.house, (506, 12), {1: 291, 0: 215}),
    (papers.diabetes, (768, 8), {1: 268, 0: 500}),
    (papers.mfeat, (400, 76), {0: 200, 1: 200}),
    (papers.pop, (540, 18), {1: 494, 0: 46}),
    (standard.madelon, (2600, 500), {-1: 1300, 1: 1300}),
    (standard.mice, (1080, 77), MICE),
    (standard.colon, (62, 2000), {-1: 40, 1: 22}),
    (standard.leukemia, (72, 7070), {-1: 47, 1: 25}),
    (standard.prostate, (102, 5966), {1: 50, 2: 52}),
    (standard.arrhythmia, (452, 279), {"normal": 245, "abnormal": 207}),
    (standard.biodeg, (1055, 41), {"RB": 356, "NRB": 699}),
    (standard.cnae, (1080, 856), dict.fromkeys(range(1, 10), 120)),
    (standard.libras, (360, 90), dict.fromkeys(range(1, 16), 24)),
    (standard.magic, (19020, 10), {"g": 12332, "h": 6688}),
    (standard.ozone, (2534, 72), {1: 160, 0: 2374}),
    (standard.spambase, (4601, 57), {1: 1813, 0: 2788}),
    (standard.wpbc, (198, 32), {"R": 47, "N": 151}),
]


@pytest.fixture(autouse=True)
def no_download(monkeypatch, tmp_path):
    monkeypatch.setenv("BENCHBED_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("pooch.HTTPDownloader", lambda **_: pytest.fail("tried to download"))


@pytest.mark.parametrize(("load", "shape", "counts"), CLASSIFICATION)
def test_shape_and_class_counts(shared_data, load, shape, counts):
    data = load(shared_data)
    assert data.X.shape == shape
    assert Counter(data.y) == counts
    assert data.task == ("binary" if len(counts) == 2 else "multiclass")
    assert list(data.X.select_dtypes(exclude=float)) == (["sex"] if load is papers.ilpd else [])
    missing = {"ilpd": 4, "mice": 1396, "arrhythmia": 408, "ozone": 14937, "wpbc": 4}
    assert data.X.isna().to_numpy().sum() == missing.get(load.__name__, 0)


def test_airfoil(shared_data):
    data = standard.airfoil(shared_data)
    assert (data.X.shape, data.task) == ((1503, 5), "regression")
    assert (data.y.min(), data.y.max()) == (103.38, 140.987)


@pytest.mark.parametrize(
    ("load", "shape", "target", "mean"),
    [
        (standard.house_value, (506, 12), "MEDV", 22.533),
        (standard.glass_index, (214, 8), "RI", 1.518),
        (lambda _: bundled.progression(), (442, 10), "progression", 152.133),
    ],
)
def test_further_regressions(shared_data, load, shape, target, mean):
    data = load(shared_data)
    assert (data.X.shape, data.target, data.task) == (shape, target, "regression")
    assert data.y.mean() == pytest.approx(mean, abs=1e-3)


def test_rebates_loci_act_together_within_a_model(shared_data):
    def groups(base):
        found = rebate(base, 1, shared_data).roles.interactions
        return found and [list(each) for each in found]

    assert groups("Heterogeneity_a_20_s_1600_h_0.4MAF_0.2_r_50") == [
        ["M0P0", "M0P1"],
        ["M1P0", "M1P1"],
    ]
    assert len(groups("additive_4")) == 0
    assert groups("6_bit") is None


def test_abalone(shared_data):
    data = standard.abalone(shared_data)
    assert (data.X.shape, data.task) == ((4177, 8), "regression")
    assert (data.y.min(), data.y.max()) == (1, 29)
    assert list(data.X.select_dtypes(exclude=float)) == ["sex"]


def test_the_time_to_recurrence_is_no_feature_of_wpbc(shared_data):
    assert not {"id", "months"} & set(standard.wpbc(shared_data).X)


@pytest.mark.parametrize(("drug", "shape"), [("APV", (767, 201)), ("atv", (328, 147))])
def test_hiv_has_a_column_per_mutation_and_a_true_one_per_listed_position(shared_data, drug, shape):
    data = hiv(shared_data, drug)
    assert data.X.shape == shape
    assert data.X.sum().min() >= 3
    assert not data.X.T.duplicated().any()
    listed = [position_of(column) for column in data.roles.true]
    assert len(listed) == len(set(listed)) == 34
    for column in data.X:
        original = data.roles.copies.get(column, column)
        assert position_of(original) == position_of(column)
        assert (original in data.roles.true) == (position_of(column) in listed)


def test_hiv_reads_a_cell_with_two_amino_acids_as_both(shared_data):
    data = hiv(shared_data, "IDV")
    assert data.y[0] == pytest.approx(np.log(32.7))
    assert data.X.loc[0, ["P37.D", "P37.N", "P37.S"]].tolist() == [1, 1, 0]


def test_hiv_names_its_drugs():
    with pytest.raises(UserError, match=r"Unknown dataset.drug .AZT.*APV, ATV"):
        hiv(drug="AZT")


@pytest.mark.parametrize(
    ("base", "shape", "task", "n_true"),
    [
        ("xor_4", (1600, 20), "binary", 4),
        ("9Class", (1600, 20), "multiclass", 2),
        ("sd_0.2", (1600, 20), "regression", 2),
        ("6_bit", (500, 6), "binary", 6),
    ],
)
def test_rebate_finds_a_problem_by_part_of_its_name(shared_data, base, shape, task, n_true):
    data = rebate(base, 2, shared_data)
    assert (data.X.shape, data.task, len(data.roles.true)) == (shape, task, n_true)
    assert not data.X.equals(rebate(base, 1, shared_data).X)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"base": "xor"}, "several"), ({"base": "nope"}, "Unknown"), ({"replicate": 4}, "1 to 3")],
)
def test_rebate_refuses_what_names_no_one_table(settings, message):
    with pytest.raises(UserError, match=message):
        rebate(**settings)


def test_every_manifest_is_loaded_above_and_says_where_its_files_come_from():
    loaded = [row[0].__name__ for row in CLASSIFICATION] + ["abalone", "airfoil", "hiv", "rebate"]
    assert manifest_names() == sorted(loaded)
    for manifest in map(read_manifest, manifest_names()):
        assert manifest.credit
        assert manifest.licence
        for part in manifest.parts:
            assert any(file.sources for file in part)
            assert {len(checksum) for file in part for checksum in file.sha256} == {64}


def test_house_warns_of_column_b(shared_data):
    assert "Column B" in papers.house(shared_data).notes[0]


def test_madelons_true_columns_are_those_that_correlate_with_another(shared_data):
    data = standard.madelon(shared_data)
    nearest = np.sort(np.abs(np.corrcoef(data.X.T)), axis=1)[:, -2]
    assert list(data.X.columns[nearest > 0.2]) == data.roles.true
    assert Counter(data.y[data.test_rows]) == {-1: 300, 1: 300}


def test_mice_are_grouped_unless_told_otherwise(shared_data):
    assert Counter(Counter(standard.mice(shared_data).groups).values()) == {15: 72}
    assert standard.mice(shared_data, grouped=False).groups is None


@pytest.mark.parametrize(
    ("load", "file"),
    [
        (papers.divorce, "divorce/divorce-plain.csv"),
        (standard.mice, "mice/Data_Cortex_Nuclear.xls"),
    ],
)
def test_an_equivalent_file_alone_gives_the_same_data(shared_data, tmp_path, load, file):
    (tmp_path / file).parent.mkdir()
    shutil.copyfile(shared_data / file, tmp_path / file)
    usual, equivalent = load(shared_data), load(tmp_path)
    pd.testing.assert_frame_equal(usual.X, equivalent.X, rtol=0, atol=1e-9)
    assert np.array_equal(usual.y, equivalent.y)
