import shutil

import pytest

from benchbed.report.page import write_report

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
def show(browser, tmp_path):
    """Open a study's report, moved away from its folder, and check that it needs nothing else."""
    page = browser.new_page(viewport={"width": 1200, "height": 800})
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))

    def show(study):
        alone = write_report(study, tmp_path / "out").rename(tmp_path / "alone.html")
        page.goto(alone.as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [alone.as_uri()]
        assert not complaints
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 100)") == [
            True
        ] * len(list(tmp_path.glob("out/figures/*")))
        return page

    yield show
    page.close()


def test_an_analysts_names_are_shown_as_typed(make, show):
    names = [*make.awkward, "<script>document.title=1</script>"]
    page = show(make.table(make.info(names, target="<i>y</i>"), keep=[1] * len(names)))
    assert "columns matter for <i>y</i>" in page.locator(".headline").inner_text()
    shown = page.locator("table").first.locator("td:first-child").all_inner_texts()
    assert sorted(shown) == sorted(names)
    assert page.locator("script, b, i").count() == 0


def test_a_large_comparison_fits_the_window(make, show):
    scores = {f"a_method_{at}": 0.95 - at / 100 for at in range(15)}
    page = show(make.grid(scores, 20, make.info(5000)))
    assert page.locator(".headline").bounding_box()["y"] < 300
    overflows = "[...document.querySelectorAll('.scroll')].some(e => e.scrollWidth > e.clientWidth)"
    assert not page.evaluate(overflows)

    page.get_by_text("All 105 pairs").click()
    assert page.get_by_text("Equivalence p").is_visible()
    page.get_by_role("link", name="Selected features").click()
    assert page.get_by_role("heading", name="Selected features").bounding_box()["y"] < 800

    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
