import errno
import os

import pandas as pd
import pytest


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("raise", "RuntimeError: the probe broke (probe.py, line"), ("exit", "SystemExit: 3")],
)
def test_a_failure_is_shown_and_the_others_go_on(bench, fault, cause):
    words = ("-m", "method=probe.py", f"method.fault={fault},null", "protocol.repeats=2")
    outcome = bench.run(*words, status=1)
    assert cause in outcome.err
    statuses = outcome.results.groupby("method")["status"].agg(set).to_dict()
    assert statuses == {f"probe[fault={fault}]": {"failed"}, "probe[fault=None]": {"ok"}}
    assert cause in (outcome.folder / "report.html").read_text()
    assert len(bench.records()) == 2


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_killed_worker_costs_only_its_cell(quick, n_jobs):
    results = quick.run("method=probe.py", "method.fault=die", f"n_jobs={n_jobs}", status=1).results
    assert len(results) == len(quick.fits()) == 10
    assert set(results["status"]) == {"ok", "failed"}
    assert results.query("status == 'failed'")["reason"].str.contains("was killed").all()
    assert len(quick.records()) == (results["status"] == "ok").sum()


def test_an_unsuitable_method_is_skipped_with_a_reason(quick):
    (quick.folder / "logit.yaml").write_text("_target_: sklearn.linear_model.LogisticRegression")
    words = ("-m", "method=logit.yaml,oracle", "dataset=nn,wine", "dataset.n_samples=60")
    results = quick.run(*words, "protocol.repeats=1").results.set_index(["method", "dataset"])
    assert "is a classifier" in results.loc[("logit", "nn"), "reason"]
    assert "not known" in results.loc[("oracle", "wine"), "reason"]
    assert results["status"].value_counts().to_dict() == {"ok": 2, "skipped": 2}
    assert results.loc[("oracle", "nn"), ["fdr", "recall"]].tolist() == [0, 1]


def test_a_full_disk_stops_the_sweep_and_loses_nothing(quick, monkeypatch):
    sync = os.fsync

    def sync_until_full(descriptor):
        if len(quick.records()) >= 4:
            os.ftruncate(descriptor, 10)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        sync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", sync_until_full)
        assert "No space left" in quick.run("method=probe.py", "n_jobs=1", status=2).err
    assert not list(quick.folder.rglob("*.tmp"))
    resumed = quick.run("method=probe.py")
    assert resumed.results["reused"].sum() == 4
    unbroken = quick.run("method=probe.py", "cache_dir=new")
    pd.testing.assert_frame_equal(resumed.findings, unbroken.findings)


def test_an_unusable_folder_is_refused_before_any_fit(quick):
    for key in ("out", "cache_dir"):
        assert f"Set {key}=" in quick.run("method=probe.py", f"{key}=probe.py/x", status=2).err
    assert not quick.fits()


def test_a_plugin_that_does_not_import_is_named(quick):
    (quick.folder / "bad.py").write_text("import absent_package")
    assert "absent_package" in quick.run("method=bad.py", status=2).err
    (quick.folder / "bad.py").write_text("def table():\n    return 1 / 0")
    assert "ZeroDivisionError" in quick.run("dataset=bad.py", status=2).err
    (quick.folder / "bad.py").write_text("def table():\n    return 1")
    assert "must return a benchbed.data.Dataset" in quick.run("dataset=bad.py", status=2).err


@pytest.mark.slow
def test_a_terminal_without_unicode_still_gets_the_summary(bench, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    process = bench.start("method=probe.py", "dataset=wine", "protocol.repeats=2")
    out, err = process.communicate()
    assert process.returncode == 0, err
    assert "Report:" in out
