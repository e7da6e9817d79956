"""Tables and figures for a paper."""

import re
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from benchbed.analysis.analyse import analyse
from benchbed.errors import UserError
from benchbed.report import page
from benchbed.report.document import Entry, Table
from benchbed.report.render.html import write_page
from benchbed.report.render.latex import Paper, to_latex
from benchbed.report.render.latex_text import width, wrap
from benchbed.results.study import Variant


def test_every_special_character_is_escaped():
    rows = [["[a]_$&#{}~^\\<|>--β", Entry("-1", "2", strong=True, mark="†")]]
    latex = to_latex(Table("t", "5% R²", ["A", "B"], rows), Paper())
    assert "\\caption{5\\% R$^2$}\n\\label{tab:t}" in latex
    assert (
        r"{[}a{]}\_\$\&\#\{\}\textasciitilde{}\textasciicircum{}\textbackslash{}\textless{}"
        r"\textbar{}\textgreater{}-{}-$\beta$ & \textbf{$-$1 $\pm$ 2$^\dagger$} \\"
    ) in latex


@pytest.mark.parametrize(("text_width", "floats"), [("8.5cm", 4), ("345pt", 3), ("14in", 1)])
def test_a_wide_table_continues_in_further_floats(text_width, floats):
    methods = [f"method{at:02}" for at in range(12)]
    table = Table("t", "", ["Data", *methods], [["d", *[Entry("0.900", "0.010")] * 12]])
    latex = to_latex(table, Paper(text_width, "tab:own-"))
    assert latex.count("Data &") == floats
    labels = ["tab:own-t", "tab:own-t:2", "tab:own-t:3", "tab:own-t:4"]
    assert re.findall(r"\\label\{(.*)\}", latex) == labels[:floats]
    assert re.findall(r"method\d\d", latex) == methods


def test_a_long_table_continues_in_further_floats():
    names = [f"row{at}" for at in range(100)]
    latex = to_latex(Table("t", "", ["Name"], [[name] for name in names]), Paper())
    assert latex.count(r"\begin{table}") == 3
    assert re.findall(r"row\d+", latex) == names


def test_wrapping_keeps_every_character_within_the_room():
    rng = np.random.default_rng(0)
    for _ in range(200):
        text = "".join(rng.choice(list("aiWm_,=[] /é"), rng.integers(0, 60)))
        lines = wrap(text, room := rng.uniform(2, 12))
        assert "".join(lines).replace(" ", "") == text.replace(" ", "")
        assert max(width(line.strip()) for line in lines) <= room + 1e-6


@pytest.mark.parametrize(
    "settings",
    [{"text_width": "8.5"}, {"text_width": "1cm"}, {"label_prefix": "a}"}, {"names": {"a": " "}}],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(UserError, match=next(iter(settings))):
        Paper(**settings)


@pytest.mark.slow
def test_marks_follow_the_named_tests(make, tmp_path):
    study = make.grid({"a": 0.9, "twin": 0.899, "c": 0.7}, 9)
    decision = make.summary(study, tmp_path)["decision"]
    make.report(study, tmp_path)
    ranks = (tmp_path / "tables" / "ranks.md").read_text()
    marks = dict(re.findall(r"\| (\w+) \| \**[\d.]+([†‡]*)", ranks))
    assert marks == {"a": "", "twin": "", "c": "†‡"}
    assert decision["beaten"] == ["c"]
    assert "by Wilcoxon's signed-rank test with Holm's correction" in ranks
    scores = (tmp_path / "tables" / "scores.md").read_text()
    rows = [line.split("|") for line in scores.splitlines() if line.startswith("| set")]
    assert [["†" in cell for cell in row[2:5]] for row in rows] == [[False, False, True]] * 9
    assert "by the corrected paired t-test" in scores


def test_display_names_change_the_page_and_not_the_data_files(make, tmp_path):
    study = make.grid({"a": 0.9, "b": 0.8, "c": 0.7}, 2)
    study = replace(study, config={"paper": {"names": {"a": "Ours", "set0": "First"}}})
    make.report(study, tmp_path)
    for name in ("tables/scores.tex", "figures/critical-difference.svg", "report.html"):
        assert "Ours" in (tmp_path / name).read_text()
    assert "First &" in (tmp_path / "tables/scores.tex").read_text()
    assert make.summary(study, tmp_path)["decision"]["leaders"] == ["a"]
    pdf = (tmp_path / "figures/critical-difference.pdf").read_bytes()
    assert pdf.startswith(b"%PDF")
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf


@pytest.fixture(scope="module")
def sections(make):
    """Many methods over sizes, with long names, parameters, failures and warnings."""
    names = [name for name in make.awkward if name != "年齢"]
    info = make.info([*names, "W" * 70, "a column whose name is a whole question of a survey"])
    methods = [Variant(f"WIDE_METHOD_NAME_{at}") for at in range(9)]
    methods += [Variant("M" * 60), Variant("β-net ≥ 2"), *map(Variant, names[:4])]
    methods += [Variant("adaptive_group_lasso", {"hidden": f"[{n},32]"}) for n in (16, 64)]
    datasets = [Variant(f"gene_expression_of_cohort_{at}", {"noise_var": 0.25}) for at in range(4)]
    extra = {"warnings": ["/a/long/path" * 40], "tuned": {"learning_rate": 0.00123, "depth": 12}}
    jobs = [
        make.job(
            Variant(method.name, {**method.swept, "top_k": k}),
            dataset,
            info,
            0.9 - at / 40,
            keep=[0.7] * 14,
            splits=3,
            fail=[1] * (at == 3 and dataset is datasets[0]),
            **extra if at == 2 else {},
        )
        for dataset, (at, method), k in product(datasets, enumerate(methods), (2, 8))
    ]
    return page._sections(analyse(make.study(jobs, info)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text_width", "options"), [("345pt", "12pt"), ("6cm", "10pt"), ("6.5in", "11pt")]
)
def test_everything_compiles_with_no_overfull_box(
    sections, tmp_path, pdflatex, text_width, options
):
    write_page("", "", sections, tmp_path, Paper(text_width))
    tables = [f"\\input{{tables/{path.name}}}" for path in sorted(tmp_path.glob("tables/*.tex"))]
    size = r"width=\linewidth,height=0.9\textheight,keepaspectratio"
    figures = [
        f"\\noindent\\includegraphics[{size}]{{figures/{path.name}}}"
        for path in sorted(tmp_path.glob("figures/*.pdf"))
    ]
    assert len(tables) > 15
    assert len(figures) == len(list(tmp_path.glob("figures/*.svg"))) > 4
    (tmp_path / "paper.tex").write_text(
        f"\\documentclass[{options}]{{article}}\\usepackage{{booktabs,graphicx}}"
        f"\\setlength{{\\textwidth}}{{{text_width}}}\\begin{{document}}\n"
        + "\n\\clearpage\n".join([*tables, *figures])
        + "\n\\end{document}\n"
    )
    assert pdflatex(tmp_path / "paper.tex") == []


@pytest.mark.slow
def test_a_table_for_a_wider_page_does_overflow(tmp_path, pdflatex):
    table = to_latex(Table("t", "", ["Method"] * 14, [["0.900"] * 14]), Paper("20cm"))
    (tmp_path / "paper.tex").write_text(
        f"\\documentclass{{article}}\\usepackage{{booktabs}}\\begin{{document}}\n{table}"
        "\\end{document}\n"
    )
    assert pdflatex(tmp_path / "paper.tex")[0].startswith("Overfull \\hbox")
