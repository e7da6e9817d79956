from xml.etree import ElementTree

from markdown_it import MarkdownIt

from benchbed.report.document import Entry, Table
from benchbed.report.render.markup import to_markdown


def test_markdown_renders_back_to_the_names(make):
    names = [*make.awkward, "*a*", "_a_", "`a`", "![a](b)", "&amp;", "~~a~~", "a\\|b"]
    table = Table("t", "", ["A", "B"], [[name, Entry(name, strong=True)] for name in names])
    html = MarkdownIt("js-default", {"html": True}).render(to_markdown(table))
    rows = ElementTree.fromstring(f"<p>{html}</p>").findall(".//tbody/tr")
    assert [[row[0].text, row[1].findtext("strong")] for row in rows] == [[n, n] for n in names]
