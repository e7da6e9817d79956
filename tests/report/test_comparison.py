import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from rich.console import Console

from benchbed.report.comparison import write_comparison

# Accuracies from Tables 1 and 2 of Coelho et al.
COELHO = {
    "LASSO": [0.995, 0.992, 0.711, 0.740, 0.858, 0.999, 0.652, 0.894, 0.700, 1.000, 0.955],
    "SVMa": [0.999, 0.997, 0.710, 0.802, 0.902, 0.999, 0.782, 0.855, 0.754, 0.995, 0.927],
    "SVMs": [0.999, 0.999, 0.700, 0.846, 0.946, 0.999, 0.711, 0.861, 0.689, 0.996, 0.920],
}
BASE = np.linspace(0.6, 0.9, 10)


def said(scores, out, **options):
    console = Console(file=io.StringIO(), width=80)
    write_comparison(pd.DataFrame(scores), out, console, **options)
    return " ".join(console.file.getvalue().split())


def test_coelhos_tables_show_no_difference_and_no_equivalence(tmp_path):
    text = said(COELHO, tmp_path)
    friedman = json.loads((tmp_path / "summary.json").read_text())["friedman"]
    assert round(friedman["statistic"], 4) == 0.1538
    assert round(friedman["p_value"], 5) == 0.92596
    for output in (text, (tmp_path / "report.html").read_text()):
        assert "No difference in score was shown" in output
        assert re.search(r"Friedman test: p = 0.9\d+ \(exact\)\.", output)
        assert "0.1538" in output
        assert "0.92596" in output
        assert "equivalent" not in output
    assert (tmp_path / "figures" / "critical-difference.svg").exists()
    assert (tmp_path / "tables" / "pairs.tex").exists()


@pytest.mark.parametrize(
    ("scores", "options", "words"),
    [
        ({"a": BASE, "b": BASE - 0.1}, {}, "a is better than b"),
        ({"a": BASE, "b": BASE - 0.1}, {"lower_is_better": True}, "b is better than a"),
        ({"a": BASE, "b": BASE - 0.1}, {"alpha": 0.001}, "too few for Wilcoxon's test"),
        ({"a": BASE, "b": BASE}, {}, "equivalent within ±0.01: a with b"),
        ({"a": BASE, "b": BASE}, {"margin": 0}, "no pair passed the equivalence test"),
        ({"a": BASE, "b": BASE - 0.1, "c": BASE - 0.2}, {}, "a ahead of b and c; b ahead of c"),
        ({"a": [3, 3], "b": [2, 2], "c": [1, 1]}, {}, "no result could reach 0.05"),
        ({"a": [3], "b": [2], "c": [1]}, {}, "too few methods or data sets"),
        ({"a": BASE}, {}, "too few methods or data sets"),
        ({"a": [np.nan], "b": [np.nan]}, {}, "too few methods or data sets"),
        ({"a": [np.nan, *BASE], "b": [1, *BASE]}, {}, "not every method has a score there: 0"),
    ],
)
def test_the_words_follow_the_tests(tmp_path, scores, options, words):
    assert words in said(scores, tmp_path, **options)


def test_a_printed_tie_that_counts_as_a_loss_is_explained(make, tmp_path):
    info = make.info()
    jobs = [
        make.job(method, dataset, info, metrics={"accuracy": accuracy})
        for dataset, scores in {"d": (0.9, 0.8), "e": (0.9, 0.8), "f": (0.9001, 0.9002)}.items()
        for method, accuracy in zip("ab", scores, strict=True)
    ]
    make.report(make.study(jobs, info), tmp_path)
    pairs = (tmp_path / "tables" / "pairs.md").read_text()
    assert "2/0/1" in pairs
    assert "scores that print alike can still be a win or a loss" in pairs


@pytest.mark.parametrize(
    ("rows", "words", "cause"),
    [
        ("x,1,2", ["stats.alpha=5"], "alpha"),
        ("x,1,2", ["stats.margin=-1"], "margin"),
        ("x,inf,2", [], "Give a number"),
        ("x,1,2\nx,2,1", [], "several rows"),
    ],
)
def test_bad_input_is_refused_before_any_file(bench, rows, words, cause):
    (bench.folder / "scores.csv").write_text(f"data,a,b\n{rows}\n")
    outcome = bench.run("compare", "scores.csv", "out=out", *words, status=2)
    assert cause in outcome.err
    assert not list(bench.folder.glob("out/*"))
