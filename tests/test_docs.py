import re
from pathlib import Path

import pytest

from benchbed import methods

ROOT = Path(__file__).resolve().parents[1]
FOLDERS = "docs", "benchbed", "plugins"
PAGES = sorted([*ROOT.glob("*.md"), *(p for each in FOLDERS for p in (ROOT / each).rglob("*.md"))])


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor


def test_every_method_and_public_class_is_in_the_manual():
    text = (ROOT / "docs" / "methods.md").read_text()
    names = [path.stem for path in (ROOT / "conf" / "method").glob("*.yaml")]
    assert not [name for name in [*names, *methods.__all__] if f"`{name}`" not in text]


@pytest.mark.parametrize(("page", "printed"), [("methods", "proline"), ("sparse", "[7]")])
def test_the_python_example_of_a_page(capsys, page, printed):
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / f"{page}.md").read_text(), re.S)
    exec(code, {})
    assert printed in capsys.readouterr().out
