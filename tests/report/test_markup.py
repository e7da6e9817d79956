import re
from xml.etree import ElementTree

from markdown_it import MarkdownIt

from benchbed.report.document import Entry, Table
from benchbed.report.render.markup import to_latex, to_markdown


def test_markdown_renders_back_to_the_names(make):
    names = [*make.awkward, "*a*", "_a_", "`a`", "![a](b)", "&amp;", "~~a~~", "a\\|b"]
    table = Table("t", "", ["A", "B"], [[name, Entry(name, strong=True)] for name in names])
    html = MarkdownIt("js-default", {"html": True}).render(to_markdown(table))
    rows = ElementTree.fromstring(f"<p>{html}</p>").findall(".//tbody/tr")
    assert [[row[0].text, row[1].findtext("strong")] for row in rows] == [[n, n] for n in names]


def test_latex_escapes_every_special_character():
    table = Table("t", "5% R²", ["A", "B"], [["[a]_$&#{}~^\\<|>--", Entry("1", "2", strong=True)]])
    latex = to_latex(table)
    assert r"\caption{5\% R$^2$}" in latex
    assert (
        r"{[}a{]}\_\$\&\#\{\}\textasciitilde{}\textasciicircum{}\textbackslash{}\textless{}"
        r"\textbar{}\textgreater{}-{}- & \textbf{1 $\pm$ 2} \\"
    ) in latex


def test_a_wide_table_continues_in_further_floats():
    methods = [f"method{at:02}" for at in range(15)]
    table = Table("t", "", ["Data", *methods], [["d", *[Entry("0.900", "0.010")] * 15]])
    latex = to_latex(table)
    assert latex.count(r"\begin{table}") == latex.count("Data &") == 3
    assert re.findall(r"method\d\d", latex) == methods


def test_a_long_table_continues_in_further_floats():
    names = [f"row{at}" for at in range(100)]
    latex = to_latex(Table("t", "", ["Name"], [[name] for name in names]))
    assert latex.count(r"\begin{table}") == 3
    assert re.findall(r"row\d+", latex) == names
