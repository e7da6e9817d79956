"""Synthetic studies, so that the report is tested without fitting anything."""

import io
import json
from dataclasses import replace
from itertools import product
from types import SimpleNamespace
from zlib import crc32

import numpy as np
import pytest
from rich.console import Console

from benchbed.analysis.analyse import analyse
from benchbed.data.dataset import Roles
from benchbed.report.files import write_tables
from benchbed.report.page import write_report
from benchbed.report.terminal import print_summary
from benchbed.results.explanation import EffectCurve, Explanation, Finding, RegressionInfo
from benchbed.results.study import Cell, DatasetInfo, Job, Study, Variant

AWKWARD = [
    "=1+1",
    "<b>x</b>",
    "a_b$",
    "$x^$",
    "[bold]",
    "[/oops]",
    "a|b",
    "${oc.env:HOME}",
    ":smile:",
    "température",
    "年齢",
    "50% & \\more #1",
]


def make_info(features=6, task="binary", n_true=0, **extra):
    names = [f"x{at}" for at in range(features)] if isinstance(features, int) else features
    roles = Roles(names[:n_true]) if n_true else None
    return DatasetInfo(task, 200, names, roles=roles, **extra)


def make_job(method, dataset, info, score=0.9, keep=(1, 1, 0.2), splits=10, fail=(), **extra):
    """`keep` is the chance of selecting each leading feature; None is a method that does not."""
    method, dataset = (Variant(v) if isinstance(v, str) else v for v in (method, dataset))
    rng = np.random.default_rng(crc32(f"{method.label}/{dataset.label}".encode()))
    width = len(info.features)
    fixed = extra.pop("metrics", {})
    cells = []
    for split in range(splits):
        if split in fail:
            cells.append(Cell(split, "failed", f"Diverged at step {split + 7}."))
            continue
        metrics = {"n_features": width, "n_selected": width, "fit_seconds": rng.uniform(0.1, 0.2)}
        if score is not None:
            value = min(1.0, score + rng.normal(0, 0.02))
            metrics |= {"n_train": 140.0, "n_test": 60.0}
            if info.task == "regression":
                metrics |= {"r2": value, "rmse": 3 * (1 - value), "baseline": -0.01}
            else:
                metrics |= {"accuracy": value, "balanced_accuracy": value, "auc": value}
                metrics["baseline"] = 0.55
        selected = scores = None
        if keep is not None:
            chances = np.pad(np.array(keep[:width], float), (0, max(0, width - len(keep))))
            selected = rng.random(width) < chances
            scores = selected * (chances + rng.random(width) / 5)
            metrics["n_selected"] = float(selected.sum())
            if info.roles:
                true, noise = np.split(selected, [len(info.roles.true)])
                metrics |= {"recall": true.mean(), "top_p": true.mean()}
                metrics["fdr"] = noise.sum() / max(1, selected.sum())
                metrics |= {"null_rate": noise.mean()} if len(noise) else {}
        metrics |= fixed
        cells.append(Cell(split, "ok", metrics=metrics, selected=selected, scores=scores, **extra))
    return Job(method, dataset, cells)


def make_study(jobs, info, **extra):
    """`info` describes every data set, or is a mapping by label."""
    datasets = info if isinstance(info, dict) else {job.dataset.label: info for job in jobs}
    return Study(jobs, datasets, **extra)


def make_grid(scores, n_datasets, info=None, **extra):
    """Each method, with its typical score, on `n_datasets` data sets."""
    info = info or make_info()
    jobs = [
        make_job(method, f"set{at}", info, score - 0.02 * (at % 7))
        for at in range(n_datasets)
        for method, score in scores.items()
    ]
    return make_study(jobs, info, **extra)


def make_table(info, score=0.9, all_columns=0.9, **job):
    """An analyst's table."""
    reference = make_job("svm", "file", info, all_columns, keep=None)
    jobs = [make_job("picker", "file", info, score, **job)]
    return make_study(jobs, info, references={"file": reference})


def make_finding(features, points=(2, 5, 9), values=(0.1, 0.3, 0.6), direction="up", **curve):
    """With its curve. `values` has one, or one for each class. The band is 2% of their range."""
    curves = np.atleast_2d(values)
    half = 0.02 * np.ptp(curves[0])
    bands = (each.tolist() for each in (curves, curves - half, curves + half))
    curve = {"output": 0, "path": [0, len(points) - 1]} | curve
    shares = [1 / len(points)] * len(points)
    finding = Finding(features, 0.9, 0.2, 0.15, 0.25, direction)
    return finding, EffectCurve(list(points), shares, *bands, **curve)


def make_explained(study, found, outputs=("yes",), **extra):
    """The same table, with a fit on all rows for its last job."""
    curves = {finding.features[0]: curve for finding, curve in found}
    means = np.mean(found[0][1].values, axis=1).tolist() if found else [0.3] * len(outputs)
    extra = {"explained": 0.5, "regression": RegressionInfo(100, 0, False, 1.25)} | extra
    explanation = Explanation([each for each, _ in found], outputs, means, curves=curves, **extra)
    return replace(study, jobs=[*study.jobs[:-1], replace(study.jobs[-1], explanation=explanation)])


def make_calibration(rates, bases=("wine", "sonar"), shapes=("linear", "step"), fail=()):
    """`rates` gives each method's realised FDR as a multiple of the requested one."""
    info, jobs = make_info(fresh_draws=True, roles_vary=True), []
    for at, (base, shape) in enumerate(product(bases, shapes)):
        for (method, rate), fdr in product(rates.items(), (0.2, 0.05, 0.1)):
            metrics = {"set_fdr": rate * fdr * (0.85 + at % 4 / 10), "set_power": rate / 5 + fdr}
            variants = (
                Variant(method, {"fdr": fdr}),
                Variant("made", {"base": base, "shape": shape}),
            )
            failed = [0] * ((method, base, fdr) in fail)
            jobs.append(make_job(*variants, info, splits=3, metrics=metrics, fail=failed))
    return make_study(jobs, info)


def in_units(study, unit):
    """A regression study ranked by RMSE, with the target multiplied by `unit`."""

    def scaled(cell):
        metrics = {**cell.metrics, "rmse": cell.metrics["rmse"] * unit}
        return replace(cell, metrics=metrics, scores=cell.scores * unit)

    jobs = [replace(job, cells=[*map(scaled, job.cells)]) for job in study.jobs]
    return replace(study, jobs=jobs, config={"stats": {"metric": "rmse"}})


def summary(study, out):
    write_tables(analyse(study), out)
    return json.loads((out / "summary.json").read_text(), parse_constant=pytest.fail)


def printed(study, width=80):
    console = Console(file=io.StringIO(), width=width)
    print_summary(analyse(study), console)
    return console.file.getvalue()


@pytest.fixture(scope="session")
def make():
    return SimpleNamespace(
        info=make_info,
        job=make_job,
        study=make_study,
        grid=make_grid,
        table=make_table,
        finding=make_finding,
        explained=make_explained,
        calibration=make_calibration,
        in_units=in_units,
        summary=summary,
        report=lambda study, out: write_report(analyse(study), out),
        printed=printed,
        words=lambda study: " ".join(printed(study).split()),
        awkward=AWKWARD,
    )


@pytest.fixture(autouse=True)
def _pdf_only_for_a_paper(request, monkeypatch):
    """Embedding a font is most of a figure's time, and only test_latex.py reads the PDFs."""
    if request.path.name != "test_latex.py":
        monkeypatch.setattr("benchbed.report.charts.canvas.to_pdf", lambda figure: b"")
