"""What a fit costs, and `time_limit`. The plugins make their own costs, so no test is a race."""

import json
from pathlib import Path

import pytest

ONCE = ("dataset=wine", "protocol.repeats=1", "n_jobs=1")


def costly(name, statement):
    source = Path("probe.py").read_text()
    Path(name).write_text(
        source.replace("        count = ", f"        {statement}\n        count = ")
    )
    return f"method={name}"


def test_a_fit_past_the_limit_is_stopped_and_the_others_go_on(quick):
    # PyDLL keeps the interpreter's lock, as much compiled code does.
    method = costly("stuck.py", "self.keep == 1 and __import__('ctypes').PyDLL(None).sleep(600)")
    outcome = quick.run("-m", method, "method.keep=1,2", "time_limit=1", *ONCE, status=1)
    assert outcome.results["status"].tolist() == ["timeout", "ok"]
    assert "time_limit" in outcome.results["reason"][0]
    assert "1 fitted, 1 timed out" in outcome.err
    means = json.loads((outcome.folder / "summary.json").read_text())["means"]
    assert [each["n_timeout"] for each in means] == [1, 0]


def test_a_stored_fit_past_the_limit_is_a_timeout_too(quick):
    method = costly("slow.py", "self.borrowed_seconds_ = 100")
    assert quick.run(method, *ONCE, "time_limit=1000").results["status"].tolist() == ["ok"]
    again = quick.run(method, *ONCE, "time_limit=50", status=1)
    assert again.results["status"].tolist() == ["timeout"]
    assert len(quick.fits()) == 1


@pytest.mark.slow
def test_the_limit_holds_for_the_fit_on_all_rows(quick):
    method = costly("stuck.py", "len(X) == 178 and time.sleep(600)")
    words = ("dataset.explain=true", "time_limit=15")
    outcome = quick.run(method, *ONCE, *words, status=1)
    assert outcome.results["status"].tolist() == ["ok"]
    assert "all rows of wine. A fit ran past time_limit" in outcome.err


@pytest.mark.parametrize("value", ["0", "soon", "true", "1e9"])
def test_a_bad_limit_is_refused(quick, value):
    assert "time_limit is a number" in quick.run(f"time_limit={value}", status=2).err


def test_each_cell_has_its_own_cpu_time_and_peak_of_memory(quick):
    work = "np.ones(25_000_000); end = time.process_time() + 0.1; all(iter(lambda: time.process_time() < end, None))"  # noqa: E501
    method = costly("heavy.py", f"if self.keep == 1: {work}\n        else: time.sleep(0.3)")
    heavy, idle = quick.run("-m", method, "method.keep=1,2", *ONCE).results.to_dict("records")
    assert len(set(quick.fits())) == 1
    assert heavy["cpu_seconds"] >= 0.1
    assert idle["cpu_seconds"] < idle["fit_seconds"] - 0.2
    assert heavy["peak_memory_mb"] - idle["peak_memory_mb"] == pytest.approx(200, abs=40)


def test_the_cpu_time_of_tuning_counts(quick):
    work = "end = time.process_time() + 0.02; all(iter(lambda: time.process_time() < end, None))"
    words = ("method.search.keep=[1]", "tuning.budget=1")
    assert quick.run(costly("busy.py", work), *words, *ONCE).results["cpu_seconds"][0] >= 4 * 0.02
