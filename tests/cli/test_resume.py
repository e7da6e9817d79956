import os
import signal

import pandas as pd
import pytest
from sklearn.datasets import load_wine

SWEEP = ("-m", "method=probe.py", "method.keep=1,2", "dataset=xor,wine", "protocol.repeats=3")


def test_a_finished_sweep_fits_nothing(quick):
    first, again = quick.run(*SWEEP), quick.run(*SWEEP)
    assert len(quick.fits()) == 12
    assert again.results["reused"].all()
    pd.testing.assert_frame_equal(first.findings, again.findings)


def test_adding_and_reordering_recompute_no_others(quick):
    quick.run(*SWEEP)
    results = quick.run(
        "-m", "dataset=wine,xor", "method=probe.py", "method.keep=3,2,1", "protocol.repeats=4"
    ).results
    is_new = (results["method"] == "probe[keep=3]") | (results["split"] == 3)
    assert (results["reused"] == ~is_new).all()


@pytest.mark.parametrize("change", ["seed=1", "method.keep=3", "protocol.test_size=0.5"])
def test_a_changed_setting_is_recomputed(quick, change):
    words = ("method=probe.py", "dataset=wine", "protocol.repeats=2")
    quick.run(*words)
    assert not quick.run(*words, change).results["reused"].any()


def test_an_edited_plugin_is_recomputed(quick):
    plugin = quick.folder / "probe.py"
    assert quick.run("method=probe.py").results["n_selected"].eq(2).all()
    before = plugin.stat()
    plugin.write_text(plugin.read_text().replace("keep - 1", "keep - 2"))
    os.utime(plugin, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert quick.run("method=probe.py").results["n_selected"].eq(3).all()


@pytest.mark.slow
def test_an_edited_file_is_recomputed_and_a_moved_one_is_not(quick):
    table = load_wine(as_frame=True).frame
    words = ("method=probe.py", "dataset=file", "dataset.target=target", "protocol.repeats=2")
    for name in ("a.csv", "b.csv"):
        table.to_csv(name, index=False)
    quick.run(*words, "dataset.path=a.csv")
    assert quick.run(*words, "dataset.path=b.csv").results["reused"].all()
    table.iloc[5, 0] += 0.01
    table.to_csv("a.csv", index=False)
    assert not quick.run(*words, "dataset.path=a.csv").results["reused"].any()


def test_a_damaged_record_is_recomputed(quick):
    first = quick.run(*SWEEP)
    cut, flipped, *_ = quick.records()
    cut.write_bytes(cut.read_bytes()[:100])
    flipped.write_bytes(flipped.read_bytes()[:99] + b"\xff\x00\xff" + flipped.read_bytes()[102:])
    again = quick.run(*SWEEP)
    assert (~again.results["reused"]).sum() == 2
    pd.testing.assert_frame_equal(first.findings, again.findings)


@pytest.mark.slow
def test_one_seed_gives_one_result_whatever_n_jobs_is(quick):
    words = ("-m", "method=agl,svm", "dataset=wine,nn", "dataset.n_samples=150")
    for protocol in ("protocol.repeats=2", "protocol.repeats=1"):
        one, two = (
            quick.run(*words, protocol, f"n_jobs={n}", f"cache_dir={protocol}-{n}") for n in (1, 2)
        )
        pd.testing.assert_frame_equal(one.findings, two.findings, check_exact=True)
        pd.testing.assert_frame_equal(one.table("features.csv"), two.table("features.csv"))
        # Next a single cell, which is given both cores.
        words = ("method=agl", "dataset=wine")


def is_running(pid):
    try:
        with open(f"/proc/{pid}/stat") as stat:  # noqa: PTH123
            return stat.read().split()[2] != "Z"
    except FileNotFoundError:
        return False


@pytest.mark.parametrize("stop", ["ctrl-c", "terminate", "kill"])
@pytest.mark.slow
def test_a_stopped_sweep_resumes_to_the_same_results(quick, stop):
    (quick.folder / "stall").touch()
    process = quick.start(*SWEEP)
    quick.wait_for(lambda: len(quick.fits()) > 4 and len(quick.records()) >= 3)
    if stop == "ctrl-c":
        os.killpg(process.pid, signal.SIGINT)
    else:
        process.send_signal(signal.SIGKILL if stop == "kill" else signal.SIGTERM)
    _, err = process.communicate(timeout=60)  # The stalled fits would take twice that.
    if stop != "kill":
        assert process.returncode == 130
        assert "run the same command again" in err
    assert "Traceback" not in err
    quick.wait_for(lambda: not any(is_running(pid) for pid in quick.fits()), seconds=30)

    (quick.folder / "stall").unlink()
    finished = len(quick.records())
    resumed = quick.run(*SWEEP)
    assert resumed.results["reused"].sum() == finished < 12
    pd.testing.assert_frame_equal(resumed.findings, quick.run(*SWEEP, "cache_dir=new").findings)


Q_VALUES = """
import numpy as np
from sklearn.base import BaseEstimator

class Cut(BaseEstimator):
    selects_by_q_values = True

    def __init__(self, fdr=0.1):
        self.fdr = fdr

    def fit(self, X, y):
        with open("fits.log", "a") as log:
            log.write("fit\\n")
        self.q_values_ = (1 + np.arange(X.shape[1])) / 100
        return self

    def get_support(self):
        return self.q_values_ <= self.fdr
"""


def test_one_fit_serves_every_level_of_a_method_that_selects_by_q_values(quick):
    (quick.folder / "cut.py").write_text(Q_VALUES)
    words = "-m", "method=cut.py", "dataset=wine", "protocol.repeats=2", "downstream=knn"
    results = quick.run(*words, "method.fdr=0.01,0.03,0.1").results.groupby("method")
    assert results["n_selected"].mean().tolist() == [1, 3, 10]
    assert results["accuracy"].mean().nunique() == 3
    assert set(quick.run(*words, "method.fdr=0.05").results["n_selected"]) == {5}
    assert len(quick.fits()) == 2
    assert "between 0 and 1" in quick.run(*words, "method.fdr=5", status=1).err


def test_the_bases_of_a_generator_share_no_draw(quick):
    (quick.folder / "made.py").write_text(
        "import numpy as np\nfrom benchbed.data import Dataset\n"
        "def made(seed, base='a', size=1):\n"
        "    X = np.random.default_rng(seed).normal(size=(40, 3))\n"
        "    return Dataset(X, size * X.sum(axis=1) ** 2, 'regression')\n"
    )
    words = "-m", "method=probe.py", "dataset=made.py", "protocol.repeats=1"
    guesses = quick.run(*words, "dataset.base=a,b", "dataset.size=1,2").results["baseline"]
    assert guesses[0] == pytest.approx(guesses[1])
    assert guesses[0] != pytest.approx(guesses[2])
