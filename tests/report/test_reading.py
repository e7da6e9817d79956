"""A comparison can be read at a glance, and a glance does not mislead."""

import re
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

from benchbed.analysis.analyse import analyse
from benchbed.report.charts.canvas import drawing
from benchbed.report.charts.curves import curve_charts
from benchbed.report.sections.messages import messages_table
from benchbed.report.sections.scores import metric_table
from benchbed.results.study import Cell, Variant


def first_figure(page):
    return re.search(r"figures/(\S+?)\.svg", page.read_text())[1]


def losing(job, status):
    """With no result on every other split."""
    cells = [Cell(c.split, status, "It stopped.") if c.split % 2 else c for c in job.cells]
    return replace(job, cells=cells)


def sizes_study(make, n_methods, n_datasets):
    """The later a method, the better."""
    info = make.info()
    jobs = [
        make.job(
            Variant(f"m{at}", {"top_k": k, "downstream": model}),
            f"set{dataset}",
            info,
            splits=1,
            metrics={"accuracy": 0.5 + at / 100 + k / 50 + (model == "svm") / 10},
        )
        for dataset, at, k, model in product(
            range(n_datasets), range(n_methods), (2, 5), ("linear", "svm")
        )
    ]
    return make.study(jobs, info)


def shapes_study(make, fresh_draws=True, seconds=lambda n: 1.0):
    info = make.info(fresh_draws=fresh_draws)
    jobs = [
        make.job(
            method,
            Variant("syn", {"n_samples": n, "n_features": p}),
            info,
            score,
            keep=None,
            metrics={"fit_seconds": seconds(n)},
        )
        for n, p in product((200, 2000), (11, 50))
        for method, score in {"a": 0.8, "b": 0.79}.items()
    ]
    return make.study(jobs, info)


@pytest.fixture
def figures(monkeypatch):
    """The figures that would be saved."""
    seen = {}
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: seen.setdefault(figure))
    return seen


@pytest.mark.slow
@pytest.mark.parametrize(("status", "n_datasets"), [("failed", 1), ("timeout", 4)])
def test_a_method_that_lost_splits_is_marked_in_every_chart(make, tmp_path, status, n_datasets):
    study = make.grid({"flaky": 0.95, "b": 0.8, "c": 0.7}, n_datasets)
    study.jobs[0] = losing(study.jobs[0], status)
    make.report(study, tmp_path)
    charts = [path.read_text() for path in tmp_path.glob("figures/*.svg")]
    assert sum(">flaky*" in chart for chart in charts) >= 3
    # A chart of one data set on which it lost nothing needs no mark.
    plain = {
        p.stem for p in tmp_path.glob("figures/*.svg") if re.search(">flaky[ <]", p.read_text())
    }
    assert plain <= {"frequency-set1", "frequency-set2", "frequency-set3"}
    summary = make.summary(study, tmp_path)
    assert "The scores of flaky are marked *" in summary["conclusion"]
    assert [each["method"] for each in summary["scores"] if not each["complete"]] == ["flaky"]
    assert sum(each.get(f"n_{status}", 0) for each in summary["means"]) == 5
    assert f"{status}: flaky on set0 (5 splits): It stopped." in make.words(study)


def test_a_curve_that_lost_splits_is_marked(make):
    study = shapes_study(make)
    study.jobs[0] = losing(study.jobs[0], "failed")
    with drawing(pdf=False):
        chart = next(curve_charts(analyse(study)))
    assert b">a*<" in chart.svg
    assert b">b<" in chart.svg
    assert "* Some splits" in chart.caption


def test_splits_that_score_alike_get_no_narrow_interval(make):
    info = make.info()
    job = make.job("m", "d", info, splits=3, metrics={"accuracy": 0.73, "auc": 0.8})
    [result] = analyse(make.study([job], info)).results
    low, high = result.interval("accuracy", 0.05)
    # The table's 200 rows could not give a narrower one.
    assert high - low > 2 * 1.96 * (0.73 * 0.27 / 200) ** 0.5
    assert low < 0.73 < high
    assert result.interval("auc", 0.05) is None


@pytest.mark.slow
def test_pooled_curves_have_a_line_for_each_method_and_the_best_first(make, figures):
    with drawing(pdf=False):
        next(curve_charts(analyse(sizes_study(make, 23, 3))))
    [(axes,)] = (figure.axes for figure in figures)
    assert [text.get_text() for text in axes.texts] == [f"m{at}" for at in range(22, -1, -1)]
    assert len(axes.lines) == 23
    assert axes.lines[0].get_xydata() == pytest.approx(np.array([[2, 0.81], [5, 0.87]]))


def test_a_method_that_takes_its_sources_size_has_one_curve(make):
    info = make.info()
    methods = [Variant("random", {"top_k": k, "source.top_k": k}) for k in (2, 5)]
    [curves] = analyse(make.study([make.job(m, "d", info) for m in methods], info)).curves
    assert (curves.key, curves.lines) == ("top_k", ["random"])


@pytest.mark.slow
def test_a_method_keeps_its_colour_and_marker(make, tmp_path, figures):
    make.report(sizes_study(make, 4, 3), tmp_path)
    looks, charts = {}, 0
    for figure in figures:
        for legend in figure.legends:
            charts += 1
            for text, line in zip(legend.get_texts(), legend.legend_handles, strict=True):
                if text.get_text().startswith("m"):
                    looks.setdefault(text.get_text(), set()).add(
                        (line.get_color(), line.get_marker())
                    )
    assert charts >= 3
    assert [len(each) for each in looks.values()] == [1] * 4
    assert len(set.union(*looks.values())) == 4


@pytest.mark.slow
def test_a_report_opens_on_the_chart_of_its_question(make, tmp_path, figures):
    studies = {
        "standings": make.grid({"a": 0.9, "b": 0.8}, 6),
        "splits": make.grid({"a": 0.9, "b": 0.8}, 1),
        "accuracy-by-n_samples": shapes_study(make),
        "calibration": make.calibration({"kept": 0.5, "broken": 3}, bases="abcdefgh"),
    }
    for name, study in studies.items():
        page = make.report(study, tmp_path / name)
        assert first_figure(page) == name
        assert page.read_text().index("<figure") < page.read_text().index("<nav")


def test_many_methods_on_many_bases_all_stand_and_get_no_curve_over_the_bases(make):
    info = make.info()
    datasets = [Variant("planted", {"base": b, "task": t}) for b, t in product("abcde", "xy")]
    jobs = [make.job(f"m{at}", each, info, splits=1) for at in range(9) for each in datasets]
    analysis = analyse(make.study([*jobs, make.job("slow", datasets[0], info, splits=1)], info))
    assert sorted(each.datasets for each in analysis.standings) == [1] + [5] * 9
    with drawing(pdf=False):
        assert next(curve_charts(analysis)).name == "accuracy-by-task"


def test_swept_parameters_of_the_data_are_columns(make):
    table = metric_table(analyse(shapes_study(make)), None)
    assert table.header[:4] == ["Data set", "n_samples", "n_features", "a"]
    assert table.rows[1][:3] == ["syn", "200", "50"]


def test_times_get_a_log_axis(make, figures):
    with drawing(pdf=False):
        list(curve_charts(analyse(shapes_study(make, seconds=lambda n: n / 100))))
    scales = {f.get_supylabel(): f.axes[0].get_yscale() for f in figures}
    assert (scales["Seconds per fit"], scales["Accuracy"]) == ("log", "linear")


def test_variants_are_tested_together_over_fresh_draws_only(make):
    study = shapes_study(make)
    a, b = (
        np.mean([[c.metrics["accuracy"] for c in job.cells] for job in study.jobs[at::2]], axis=0)
        for at in (0, 1)
    )
    assert analyse(study).decision.p_value == pytest.approx(stats.ttest_rel(a, b).pvalue)
    assert "each draw's mean over the variants" in make.words(study)
    assert analyse(shapes_study(make, fresh_draws=False)).decision.test is None


def test_a_warning_is_shown_once_whoever_gives_it(make):
    study = sizes_study(make, 3, 2)
    for at, job in enumerate(study.jobs):
        job.cells[0] = replace(job.cells[0], warnings=[f"The gap is {at}."])
    [(where, text)] = messages_table(analyse(study).messages, {}).rows
    assert where.text == "warning: m0, m1 and m2 on set0 and set1 (2 splits)"
    assert text == "The gap is 0. (The numbers vary.)"
