"""Stored scores, a new method beside them, and the walk in docs/leaderboard.md."""

import importlib
import json
import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from benchbed.analysis.analyse import analyse
from benchbed.report.charts.canvas import drawing
from benchbed.report.charts.curves import curve_charts
from benchbed.results import leaderboard
from benchbed.results.archive import load_study
from benchbed.results.merge import merge_studies

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "leaderboard.md").read_text()
STORED = sorted(leaderboard.built_in_folder().glob("*.csv"))
SMALL = ("dataset=wine,wdbc", "protocol.repeats=1", "downstream=knn", "n_jobs=1")
SWEEP = ("-m", *SMALL, "method.top_k=1,3")
TABLE = """
import pathlib
from sklearn.datasets import load_iris
from benchbed.data import Dataset

def table():
    X, y = load_iris(return_X_y=True, as_frame=True)
    return Dataset(X * float(pathlib.Path("factor").read_text()), y, "multiclass")
"""


def summary(folder):
    return json.loads(Path(folder, "summary.json").read_text())


def store(bench, *words):
    bench.run(*words, "out=rivals")
    bench.run("report", "rivals", "store=board.csv")


@pytest.mark.slow
def test_placing_a_method_is_as_running_all_together_but_fits_nothing(quick):
    rivals = "method=probe.py,random", "method.size_from=null"
    store(quick, *SWEEP, *rivals)
    quick.run(*SWEEP, "method=mutual_info", "out=mine")
    quick.run("report", "rivals", "mine", "out=together")
    for folder in "rivals", "outputs":
        shutil.rmtree(folder)
    fits = quick.fits()
    outcome = quick.run("report", "mine", "leaderboard=board.csv", "out=placed")
    assert quick.fits() == fits
    placed, together = summary("placed"), summary("together")
    ranks = together["friedman"]["mean_ranks"]
    assert placed["friedman"]["mean_ranks"] == ranks
    areas = [
        {(s["method"], s["dataset"]): s["mean"] for s in each["pooled_scores"]}
        for each in (placed, together)
    ]
    assert areas[0] == pytest.approx(areas[1], abs=1e-6)
    (place,) = placed["places"]
    assert place["place"] == 1 + sum(rank < ranks["mutual_info"] for rank in ranks.values())
    assert f"mutual_info takes place {place['place']} of 3" in outcome.out
    assert outcome.table("features.csv")["method"].str.startswith("mutual_info").all()
    assert "stored scores" in quick.run("report", "placed", "mine", status=2).err
    assert (
        "replace" in quick.run("report", "mine", "leaderboard=board.csv", "out=mine", status=2).err
    )


def test_a_table_keeps_stability_and_holds_a_new_method_to_its_time_limit(quick):
    words = "-m", *SMALL, "protocol.repeats=3", "method=probe.py", "method.keep=4"
    store(quick, *words, "time_limit=50")
    quick.run("report", "leaderboard=board.csv", "stats.metric=stability", "out=alone")
    own, stored = ([m["stability"] for m in summary(f)["means"]] for f in ("rivals", "alone"))
    assert stored == pytest.approx(own, abs=1e-5)
    assert min(own) < 1
    board, mine = leaderboard.load_leaderboard("board.csv"), load_study(Path("rivals"))
    cells = mine.jobs[0].cells
    cells[0] = replace(cells[0], metrics={**cells[0].metrics, "cpu_seconds": 51})
    placed = leaderboard.place(mine, board).jobs[0]
    assert [cell.status for cell in placed.cells] == ["timeout", "ok", "ok"]


@pytest.mark.slow
def test_the_page_of_results_is_that_of_the_stored_tables(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    script = importlib.import_module("leaderboard")
    page = script.PAGE.read_text("utf-8")
    assert set(script.PARTS) == {table.stem for table in STORED}
    assert script.with_results(page, script.stored_parts()) == page


def test_a_stored_method_run_again_ties_with_itself_on_the_data_sets_run(quick):
    store(quick, *SWEEP, "method=probe.py")
    quick.run(*SWEEP, "method=probe.py", "dataset=wine", "out=mine")
    outcome = quick.run("compare", "mine", "leaderboard=board.csv", "out=placed")
    assert summary("placed")["friedman"]["mean_ranks"] == {"probe (new)": 1.5, "probe": 1.5}
    assert "1 of the leaderboard's 2" in outcome.out


@pytest.mark.slow
def test_stored_rivals_take_no_data_set_away_and_bring_no_warning(quick):
    quick.run("-m", *SMALL, "method=probe.py", "method.keep=1,2", "out=fast")
    quick.run("-m", *SMALL, "method=lasso", "dataset=wine", "out=slow")
    quick.run("report", "fast", "slow", "store=board.csv")
    quick.run("-m", *SMALL, "method=probe.py", "method.name=mine", "out=mine")
    quick.run("report", "mine", "leaderboard=board.csv", "out=placed")
    placed = summary("placed")
    assert sorted(placed["friedman"]["datasets"]) == ["wdbc", "wine"]
    assert placed["friedman"]["dropped_methods"] == ["lasso"]
    assert "lasso" in placed["subsets"][0]["friedman"]["mean_ranks"]
    assert placed["decision"]["optimistic"] == {}


def test_a_method_that_is_left_out_takes_no_variant_away(quick):
    planted = "-m", "dataset=planted", "protocol=full", "method.top_k=3", "n_jobs=1"
    both = "dataset.base=wine,wdbc,xor", "dataset.shape=linear,product"
    quick.run(*planted, *both, "method=probe.py", "method.keep=1,2", "out=fast")
    one = "dataset.base=wine,wdbc", "dataset.shape=linear,product"
    quick.run(*planted, *one, "method=products", "out=slow")
    study = merge_studies([load_study(Path(folder)) for folder in ("fast", "slow")])
    kept = [
        job
        for job in study.jobs
        if job.method.name == "probe" or job.dataset.swept == {"base": "wine", "shape": "linear"}
    ]
    alone = analyse(load_study(Path("fast"))).ranking.source_scores
    beside = analyse(replace(study, jobs=kept)).ranking.source_scores
    assert len(kept) == 13
    pd.testing.assert_frame_equal(beside[alone.columns], alone)


@pytest.mark.slow
def test_other_splits_sizes_or_models_are_refused(quick):
    base = *SWEEP, "method=probe.py", "dataset=wine"
    store(quick, *base)
    for word, cause in {
        "seed=1": "seed is 1, not 0",
        "protocol.repeats=2": "protocol.repeats is 2, not 1",
        "protocol.test_size=0.5": "splits differ",
        "dataset=wdbc": "does not have the data set wdbc",
        "method.top_k=1,4": "top_k=1; top_k=4",
        "method.top_k=3": "one size",
        "downstream.cv=2": "downstream.cv is 2, not 3",
    }.items():
        quick.run(*base, word, "out=mine")
        assert cause in quick.run("report", "mine", "leaderboard=board.csv", status=2).err


def test_other_data_are_refused_but_not_their_last_bits(quick):
    Path("table.py").write_text(TABLE)
    Path("factor").write_text("1")
    words = "-m", *SMALL, "method=probe.py", "dataset=table.py"
    store(quick, *words)
    for factor, status in (1 + 2**-52, 0), (1.001, 2):
        Path("factor").write_text(repr(factor))
        quick.run(*words, "out=mine")
        outcome = quick.run("report", "mine", "leaderboard=board.csv", status=status)
    assert "The data of table" in outcome.err


def test_bad_words_and_files_get_a_message(quick):
    store(quick, "-m", *SMALL, "method=probe.py", "dataset=wine")
    [command] = json.loads(Path("board.json").read_text())["commands"]
    assert "method=probe.py" in command
    assert "out=rivals" not in command
    Path("data.csv").write_text("mine")
    shutil.copy("board.json", "cut.json")
    Path("cut.csv").write_text(Path("board.csv").read_text().splitlines()[0] + "\nprobe,wine,0\n")
    for words, cause in {
        "rivals store=data.csv": "is no leaderboard",
        "rivals store=board.txt": ".csv file",
        "rivals store=board.csv out=x": "only the table",
        "rivals leaderboard=nothing": "Unknown leaderboard",
        "rivals leaderboard=data.csv": "Cannot read",
        "leaderboard=cut.csv": "Cannot read",
        "rivals names.prob=x": "Did you mean 'probe'",
        "rivals text_width=wide": "such as 8.5cm",
        "rivals textwidth=8cm": "Did you mean 'text_width'",
    }.items():
        assert cause in quick.run("report", *words.split(), status=2).err
    assert Path("data.csv").read_text() == "mine"


@pytest.mark.slow
def test_the_walk_from_one_file_to_a_compiled_table(bench, monkeypatch, pdflatex):
    """On three data sets, beside two rivals that are stored as the page says."""
    small = "dataset=wdbc,wine,progression", "n_jobs=1"
    Path("stored").mkdir()
    monkeypatch.setattr(leaderboard, "built_in_folder", lambda: Path("stored"))
    with monkeypatch.context() as undrawn:
        undrawn.setattr("benchbed.report.page.write_report", lambda analysis, out: None)
        bench.run("experiment=leaderboard_matched", "method=mutual_info,random", *small, "out=all")
        bench.run("report", "all", "store=stored/matched.csv")
        for name, text in re.findall(r"<!-- file: (\S+) -->\n```\w+\n(.*?)```", PAGE, re.DOTALL):
            Path(name).write_text(text)
        run, report = (shlex.split(line) for line in re.findall(r"^benchbed (.*)", PAGE, re.M))
        bench.run(*run, *small)
    assert re.search(r"rank_screen takes place \d of 3", bench.run(*report).out)
    assert "Ours &" in Path("placed/tables/ranks-by-top_k.tex").read_text()
    assert pdflatex(bench.folder / "paper.tex", passes=2) == []


@pytest.mark.slow
@pytest.mark.parametrize("table", STORED, ids=lambda path: path.stem)
def test_a_stored_part_accepts_its_experiment_as_it_runs_today(quick, shared_data, table):
    """With a method that always fails, since only the data, splits and settings matter."""
    words = f"experiment=leaderboard_{table.stem}", "method=probe.py", "method.fault=raise"
    quick.run(*words, f"data_dir={shared_data}", "n_jobs=1", "out=mine", status=1)
    outcome = quick.run("report", "mine", f"leaderboard={table.stem}", "out=placed")
    assert set(outcome.results["dataset"]) == set(pd.read_csv(table)["dataset"])


def test_knockoffs_have_problems_on_which_they_can_select():
    table = pd.read_csv(leaderboard.built_in_folder() / "error_control.csv")
    rows = table[(table["method"] == "knockoffs[fdr=0.2]") & table["dataset"].str.contains("=20")]
    assert (rows["n_selected"] >= 5).sum() >= 10


@pytest.mark.slow
def test_the_stored_curves_over_sizes_have_a_line_for_sieve_and_for_random():
    with drawing(pdf=False):
        chart = next(curve_charts(analyse(leaderboard.load_leaderboard("matched"))))
    assert chart.svg.index(b">sieve<") < chart.svg.index(b">random<")
