import json
import shutil

import pandas as pd
import pytest
from sklearn.datasets import load_wine


@pytest.mark.slow
def test_report_rebuilds_a_folder_without_the_cache(bench):
    outcome = bench.run("method=probe.py", "dataset=xor", "protocol.repeats=2")
    names = ("results.csv", "features.csv", "summary.json", "report.html")
    before = {name: (outcome.folder / name).read_text() for name in names}
    shutil.rmtree("outputs/cache")
    for name in names:
        (outcome.folder / name).unlink()
    bench.run("report", str(outcome.folder))
    assert {name: (outcome.folder / name).read_text() for name in names} == before


@pytest.mark.slow
def test_merged_folders_equal_one_sweep(quick):
    shared = ("method=probe.py", "dataset=xor,wine", "protocol.repeats=2")
    parts = [quick.run("-m", *shared, f"method.keep={n}").folder for n in (1, 2, 2)]
    merged = quick.run("report", *map(str, parts), "out=merged")
    whole = quick.run("-m", *shared, "method.keep=1,2")
    pd.testing.assert_frame_equal(merged.findings, whole.findings)


@pytest.mark.slow
def test_namesakes_with_different_data_are_not_merged(quick):
    folders = []
    for rows in (150, 170):
        load_wine(as_frame=True).frame[:rows].to_csv("wine.csv", index=False)
        words = ("dataset=file", "dataset.path=wine.csv", "dataset.target=target")
        folders.append(str(quick.run("method=probe.py", "protocol.repeats=1", *words).folder))
    assert "different data" in quick.run("report", *folders, status=2).err


COELHO = """problem,LASSOMOBJ,SVM all,SVM selected
PCIRC,0.995,0.999,0.999
XOR,0.992,0.997,0.999
ILPD,0.711,0.710,0.700
Sonar,0.740,0.802,0.846
Iono,0.858,0.902,0.946
Pen,0.999,0.999,0.999
Glass,0.652,0.782,0.711
House,0.894,0.855,0.861
Diabetes,0.700,0.754,0.689
Mfeat,1.000,0.995,0.996
Pop,0.955,0.927,0.920
"""


@pytest.mark.parametrize("text", [COELHO, COELHO.replace(",", ";").replace(".", ",")])
def test_compare_reproduces_coelhos_friedman_test(bench, text):
    (bench.folder / "a=b.csv").write_text(text)
    outcome = bench.run("compare", "a=b.csv", "out=compared")
    friedman = json.loads((outcome.folder / "summary.json").read_text())["friedman"]
    assert friedman["statistic"] == pytest.approx(0.1538, abs=5e-5)
    assert friedman["p_value"] == pytest.approx(0.92596, abs=5e-6)
    assert "No difference" in outcome.out
    assert "equivalent" not in outcome.out


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("set,a,b\nx,1,2\nx,2,3\ny,3,3\n", "several rows"),
        ("set,a,b\nx,1,2\ny,0.9 ± 0.1,3\nz,3,4\n", "a on y is '0.9 ± 0.1'"),
        ("set\nx\ny\n", "no scores"),
    ],
)
def test_compare_names_what_is_wrong_with_a_table(bench, text, cause):
    (bench.folder / "scores.csv").write_text(text, encoding="utf-8")
    assert cause in bench.run("compare", "scores.csv", status=2).err


def test_fetch_fills_the_cache_from_a_mirror(quick, shared_data):
    quick.run("fetch", "divorce", f"data_dir={shared_data}")
    assert quick.run("method=probe.py", "dataset=divorce").results["n_features"].eq(54).all()
