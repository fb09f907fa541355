import io
import os
import re
import shutil

import pytest
from playwright.sync_api import sync_playwright
from pypdf import PdfReader

from tests.active.report.models import CASES, HOSTILE, page_of

pytestmark = pytest.mark.browser

PHONE, DESKTOP = 375, 1280
A4_TEXT_WIDTH = 688  # pixels between the page's margins
CHARTS = {"hostile binary": 6, "hostile multiclass": 3, "long regression": 3, "100 classes": 3, "4,000 columns": 0}

MEASURE = """() => {
  const box = element => element.getBoundingClientRect();
  const within = (a, b) =>
    a.left >= b.left - 1 && a.right <= b.right + 1 && a.top >= b.top - 1 && a.bottom <= b.bottom + 1;
  return {
    width: document.documentElement.scrollWidth,
    spilling: [...document.querySelectorAll("td, th, pre, p")].filter(e => e.scrollWidth > e.clientWidth + 1).length,
    charts: [...document.querySelectorAll("svg")].map(svg => {
      const texts = [...svg.querySelectorAll("text")];
      return {
        width: box(svg).width,
        height: box(svg).height,
        font: Math.min(...texts.map(text => parseFloat(getComputedStyle(text).fontSize))) * svg.getScreenCTM().a,
        clipped: texts.filter(text => !within(box(text), box(svg))).map(text => text.textContent),
      };
    }),
  };
}"""


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("chromium is not on PATH; install it to test the report in a browser")
    with sync_playwright() as playwright:
        # Playwright passes --no-sandbox unless told otherwise, and only root needs it.
        yield playwright.chromium.launch(executable_path=path, chromium_sandbox=os.geteuid() != 0)


@pytest.fixture(scope="module", params=CASES)
def opened(request, browser, tmp_path_factory):
    """The case, its page in a tab, and every request, dialog and console message (such as a CSP's) that followed."""
    file = tmp_path_factory.mktemp("report") / "report.html"
    file.write_text(page_of(request.param), encoding="utf-8")
    with browser.new_context(offline=True) as context:
        tab, events = context.new_page(), []
        tab.on("request", lambda sent: sent.url == file.as_uri() or sent.url.startswith("data:") or events.append(sent))
        for kind in ("dialog", "console", "pageerror"):
            tab.on(kind, lambda event: events.append(event))
        tab.goto(file.as_uri())
        yield request.param, tab, events


@pytest.mark.parametrize(
    ("media", "width", "least_font"), [("screen", PHONE, 11), ("screen", DESKTOP, 11), ("print", A4_TEXT_WIDTH, 8)]
)
def test_everything_fits_and_charts_are_legible(opened, media, width, least_font):
    case, tab, _ = opened
    tab.emulate_media(media=media)
    tab.set_viewport_size({"width": width, "height": 800})
    measured = tab.evaluate(MEASURE)
    assert measured["width"] <= width and not measured["spilling"]
    assert len(measured["charts"]) == CHARTS[case]
    for chart in measured["charts"]:
        assert chart["width"] >= 200 and chart["height"] >= 60
        assert chart["font"] >= least_font and not chart["clipped"]


def test_nothing_runs_or_loads_and_text_stays_text(opened):
    case, tab, events = opened
    assert not events
    assert tab.locator("script, img, a, link, iframe").count() == 0
    assert (HOSTILE in tab.inner_text("#top-columns")) == case.startswith("hostile")


def test_the_command_is_copied_as_one_line(opened):
    _, tab, _ = opened
    tab.locator("#command").select_text()
    assert tab.evaluate("getSelection().toString()").rstrip("\n") == tab.text_content("#command")


def test_the_policy_would_stop_a_script(browser):
    with browser.new_context(offline=True) as context:
        tab = context.new_page()
        tab.set_content(page_of("100 classes").replace("<main>", "<main><script>document.title = 'ran'</script>"))
        assert tab.title() == "Model report: credit@1"


def test_no_chart_is_cut_by_the_end_of_a_printed_page(opened):
    """Each chart gets a mark at its top and at its bottom, and the PDF must have both on one page, once."""
    case, tab, _ = opened
    tab.emulate_media(media="print")
    tab.evaluate("""() => document.querySelectorAll(".chart").forEach((chart, number) => {
      const mark = (word, edge) => `<div class="mark" style="position: absolute; ${edge}: 0">${word}${number}</div>`;
      chart.style.position = "relative";
      chart.insertAdjacentHTML("beforeend", mark("TOPMARK", "top") + mark("ENDMARK", "bottom"));
    })""")
    pages = [page.extract_text() for page in PdfReader(io.BytesIO(tab.pdf(format="A4"))).pages]
    tab.evaluate("document.querySelectorAll('.mark').forEach(mark => mark.remove())")
    tops, ends = ([re.findall(rf"{word}(\d)", page) for page in pages] for word in ("TOPMARK", "ENDMARK"))
    assert tops == ends and sum(map(len, tops)) == CHARTS[case]
    assert len(pages) <= 12
