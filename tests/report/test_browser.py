import re
import shutil
import subprocess
from base64 import b64decode
from dataclasses import replace

import pytest

from benchbed.report.answer.vocabulary import PROSE_WIDTH, short_labels
from benchbed.results.study import Variant

pytestmark = pytest.mark.slow
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
]


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def show(browser, make, tmp_path):
    """Open a study's report, moved away from its folder, and check that it needs nothing else."""
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))

    def show(study):
        alone = make.report(study, tmp_path / "out").rename(tmp_path / "alone.html")
        page.goto(alone.as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [alone.as_uri()]
        assert not complaints
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 100)") == [
            True
        ] * len(list(tmp_path.glob("out/figures/*.svg")))
        return page

    yield show
    page.close()


def test_an_analysts_names_are_shown_as_typed(make, show):
    names = [*make.awkward, "<script>document.title=1</script>"]
    study = make.table(make.info(names, target="<i>y</i>"), keep=[1] * len(names))
    page = show(make.explained(study, [make.finding([name], names[:3]) for name in names]))
    assert "columns matter for “<i>y</i>”" in page.locator(".headline").inner_text()
    shown = page.locator("table").first.locator("td:first-child").all_inner_texts()
    labels = short_labels(names, PROSE_WIDTH)
    assert shown == [f"{number}. {labels[name]}" for number, name in enumerate(names, 1)]
    assert page.locator("script, b, i").count() == 0


def test_a_phone_shows_the_direction_first_and_paper_has_no_configuration(make, show):
    page = show(users_table(make))
    page.set_viewport_size({"width": 390, "height": 800})
    first = page.locator(".finding p", has_text="1. Where").bounding_box()
    assert first["y"] + first["height"] <= 800
    page.emulate_media(media="print")
    assert not page.locator("details pre").is_visible()


def test_a_large_comparison_fits_the_window(make, show):
    scores = {f"a_method_{at}": 0.95 - at / 100 for at in range(15)}
    page = show(make.grid(scores, 20, make.info(5000)))
    assert page.locator(".headline").bounding_box()["y"] < 300
    overflows = "[...document.querySelectorAll('.scroll')].some(e => e.scrollWidth > e.clientWidth)"
    assert not page.evaluate(overflows)

    page.get_by_text("All 105 pairs").click()
    assert page.get_by_text("Equivalence p").first.is_visible()
    page.get_by_role("link", name="Selected features").click()
    assert page.get_by_role("heading", name="Selected features").bounding_box()["y"] < 800


def comparison(make):
    scores = {f"a_method[with_a_setting={at}]": 0.99 - at / 100 for at in range(9)}
    return make.grid(scores, 4, make.info(30, n_true=2))


def curves(make):
    info = make.info(3, n_true=2)
    datasets = [Variant(name, {"width": width}) for name in "def" for width in (2, 64, 2048)]
    return make.study([make.job(m, d, info, splits=3) for d in datasets for m in "ab"], info)


def users_table(make):
    info = make.info([f"a_rather_long_name_of_a_column_in_a_users_table_{at}" for at in range(8)])
    study = make.table(info, sets=[info.features[:2]], warnings=["A long warning. " * 20])
    study = make.explained(
        study,
        [make.finding(info.features[at : at + 2], [1e9, 2e9, None]) for at in (0, 2, 4)],
        others=dict.fromkeys(info.features[6:], "undecided"),
    )
    return replace(study, config={"dataset": {"path": "/a/long/path" * 20}})


def calibration(make):
    return make.calibration({"kept": 0.8, "broken": 3})


def label_sizes(page):
    """In pixels as shown, the smallest label of each figure."""
    images = "[...document.images].map(i => [i.currentSrc, i.getBoundingClientRect().width])"
    for source, shown in page.evaluate(images):
        svg = b64decode(source.partition(",")[2]).decode()
        points = float(re.search(r'width="([\d.]+)pt"', svg)[1])
        yield min(map(float, re.findall(r"font(?:-size)?: ([\d.]+)px", svg))) * shown / points


@pytest.mark.parametrize("study", [comparison, curves, users_table, calibration])
def test_the_report_reads_on_a_phone_on_a_desk_and_on_paper(make, show, tmp_path, study):
    page = show(study(make))
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 800})
        page.reload()
        page.evaluate("document.querySelectorAll('details').forEach(e => e.open = true)")
        page.evaluate("new Promise(r => requestAnimationFrame(() => requestAnimationFrame(r)))")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert min(label_sizes(page)) >= 10
        tables = page.evaluate(
            """[...document.querySelectorAll('.scroll')].map(e => [
                e.scrollWidth > e.clientWidth, getComputedStyle(e, '::before').height != '0px'])"""
        )
        assert all(scrolls == says_so for scrolls, says_so in tables)

    # A4 within its margins.
    page.set_viewport_size({"width": 703, "height": 800})
    page.emulate_media(media="print")
    page.reload()
    edges = "[...document.querySelectorAll('table, img, pre')].map(e => e.getBoundingClientRect())"
    assert max(box["right"] for box in page.evaluate(edges)) <= 703
    assert min(label_sizes(page)) >= 9


def test_folded_and_wide_tables_are_printed_whole(make, show, tmp_path):
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext on the PATH")
    page = show(comparison(make))
    assert not page.get_by_text("Equivalence p").first.is_visible()
    page.pdf(path=tmp_path / "report.pdf", format="A4")
    text = subprocess.check_output(["pdftotext", tmp_path / "report.pdf", "-"], text=True)
    for table in tmp_path.glob("out/tables/*.md"):
        rows = table.read_text().partition("Table:")[0]
        assert set(re.findall(r"\d\.\d{3,}", rows)) <= set(re.findall(r"\d\.\d{3,}", text))
