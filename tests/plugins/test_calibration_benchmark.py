import importlib
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
ONE_PROBLEM = ["--tables=wine", "--seeds=0", "--shapes=linear", "--tasks=binary", "--parts=planted"]


@pytest.fixture
def calibration(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module("calibration")


def row(part, sets, probabilities=(), **more):
    """Columns 0 and 1 are true, and column 2 is a copy of column 0."""
    found = {"0.1": {"sets": sets, "probabilities": list(probabilities)}}
    known = {"columns": 6, "true": [[0, 0], [1, 1], [2, 0]], "seconds": 1, "warnings": []}
    return {"case": [part, "table", "linear", "binary", 0], "levels": found, **known, **more}


def figures(text):
    lines = [line.strip("|").split("|") for line in text.splitlines()]
    return {name.strip(): [cell.strip() for cell in cells] for name, *cells in lines}


def test_the_summary_of_results_worked_out_by_hand(calibration):
    rows = [
        row("planted", [[3, 2], [4]], [0.9, 0.8]),
        row("planted", [[0], [1]], [1.0, 0.85]),
        row("noise", []),
        row("noise", [[5]]),
        row("hiv", [[0], [2], [3, 1], [4]], positions=[7, 8, 7, 9, 9, 10], ranking=[2, 0, 5]),
    ]
    shown = figures(calibration.summarise({"all": rows, "lacks one": rows[1:]}))
    assert shown["set_fdr"] == ["0.250 ± 0.250", ""]
    assert shown["set_recall"][0] == "0.750 ± 0.250"
    assert shown["set_power"][0] == "0.625 ± 0.375"
    band = "Sets with a probability of 0.8 to 0.95: its mean, share true"
    assert shown[band][0] == "0.850, 0.667 ± 0.333 (3 sets)"
    assert shown["Draws with no finding"] == ["1", "1"]
    assert shown["Listed positions among the first 20 ranked"][0] == "1.0"
    assert shown["Positions of the leads: listed"][0] == "1.0"
    assert shown["Positions of the leads: others"][0] == "1.0"


def test_a_run_resumes_after_a_kill_and_refits_after_a_change_of_code(
    calibration, tmp_path, monkeypatch, capsys
):
    pytest.importorskip("hidimstat")
    words, stored = (
        ["knockoffs", *ONE_PROBLEM, "--out", str(tmp_path)],
        tmp_path / "knockoffs.jsonl",
    )
    calibration.main(words)
    stored.write_text(first := stored.read_text() + '\n{"case": ["plan')
    printed = capsys.readouterr().out
    calibration.main(words)
    assert (stored.read_text(), capsys.readouterr().out) == (first, printed)
    monkeypatch.setattr(calibration, "fingerprint", lambda targets: "other")
    calibration.main(words)
    assert [each["code"] for each in calibration.read(stored).values()] == ["other"]
