"""The page, in a real browser."""

import io

import numpy as np
import polars as pl
import pypdf
import pytest
from playwright.sync_api import sync_playwright

import fourfold as ff
from tests.render.test_hostile_text import HOSTILE, make_hostile_csv
from tests.support import DEMO, program

PAGE_COMMANDS = [
    ("report", DEMO, "--by", "month", "--mistakes", 3),
    ("compare", DEMO),
    ("tune", DEMO, "--budget", "fpr=1%"),
    ("audit", "--claim", "sensitivity=94%", "--fp-rate", "0.3%", "--prevalence", "90%"),
]


@pytest.fixture(scope="module")
def browser():
    offline = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=offline)


@pytest.fixture
def page_opener(browser, cli, tmp_path):
    """Open a command's page. It must stay quiet: no error, no dialog and no request."""
    trouble, url = [], (tmp_path / "page.html").as_uri()

    def open_page(*arguments, **browsing):
        assert cli(*arguments, "-o", "page.html").code == 0
        page = browser.new_page(**browsing)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, trouble.append)
        page.on("request", lambda request: request.url == url or trouble.append(request.url))
        page.goto(url)
        return page

    yield open_page
    assert not trouble


def test_the_slider_counts_as_the_command_does(page_opener, cli):
    arguments = ("report", DEMO, "--score", "bogofilter_score")
    page, seen = page_opener(*arguments), set()
    page.focus(".slider input")
    for key in ("ArrowLeft", "PageDown", "PageDown", "Home", "End"):
        page.keyboard.press(key)
        threshold, stopped, lost, *rates = page.locator(".slider td").all_inner_texts()
        counts = cli(*arguments, "--threshold", threshold, "--json").json["filters"]["bogofilter"][
            "counts"
        ]
        assert (stopped.split()[0], lost.split()[0]) == (f"{counts['tp']:,}", f"{counts['fp']:,}")
        assert len(rates) == 3
        assert set(rates) <= set(cli(*arguments, "--threshold", threshold).out.split())
        seen.add(threshold)
    assert len(seen) == 5


@pytest.mark.parametrize("arguments", PAGE_COMMANDS, ids=lambda arguments: arguments[0])
def test_each_page_fits_a_phone_without_javascript(page_opener, arguments):
    page = page_opener(
        *arguments, viewport={"width": 360, "height": 700}, java_script_enabled=False
    )
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator(".lead").first.bounding_box()["y"] < 400
    assert page.locator("h2").last.inner_text() == "Settings and method"
    assert page.locator("figure").first.bounding_box()["y"] < 1100
    assert not page.locator("input:visible").count()


def test_charts_follow_a_dark_theme(page_opener):
    page = page_opener("report", "--tp", 9, "--fp", 1, "--fn", 1, "--tn", 9, color_scheme="dark")
    ink = page.evaluate("getComputedStyle(document.querySelector('svg text')).fill")
    assert ink == "rgb(228, 231, 235)"


def test_hostile_text_stays_text(page_opener, write):
    page = page_opener("report", write(make_hostile_csv()), "--by", "group", "--mistakes", 20)
    assert page.locator("script").count() == 1
    assert not page.locator("img, a").count()
    assert "<b>$x^$" in "".join(page.locator("svg").all_text_contents())
    for text in HOSTILE[:6]:
        assert text in page.inner_text("body")


def test_subjects_are_there_only_on_request(cli, write, tmp_path):
    path = write("truth,verdict,subject\nham,spam,private matter\n")
    cli("report", path, "-o", "page.html")
    assert "private matter" not in (tmp_path / "page.html").read_text()
    cli("report", path, "--mistakes", 1, "-o", "page.html")
    assert "private matter" in (tmp_path / "page.html").read_text()


def test_the_page_stays_small_however_large_the_data(cli, write, tmp_path):
    random = np.random.default_rng(1)
    truth = random.random(200_000) < 0.5
    ff.evaluate(truth, score=truth + random.normal(size=len(truth))).save(tmp_path / "scores.html")
    rows = "".join(f"ham,spam,{n}{'x' * 300}\n" for n in range(9000))
    cli("report", write("truth,verdict,id\n" + rows), "--mistakes", 9000, "-o", "long.html")
    assert (tmp_path / "scores.html").stat().st_size < 300_000
    assert (tmp_path / "long.html").stat().st_size < 2_000_000
    assert "The JSON has the other 7,000 rows" in (tmp_path / "long.html").read_text()
    rows = "".join(f"ham,spam,{n}{'x' * 1500}\n" for n in range(2000))
    cli("report", write("truth,verdict,id\n" + rows), "--mistakes", 2000, "-o", "wide.html")
    assert "parts were left out" in (tmp_path / "wide.html").read_text()


SIMILAR_NAMES = {
    "spamassassin": "spamassassin_3.4.6",
    "rspamd": "spamassassin_4.0.1",
    "bogofilter": "spamassassin_4.0.1_bayes",
    "spamprobe": "microsoft_defender_for_office_365_standard_preset",
}
NON_LATIN_AND_WIDE_NAMES = {
    "spamassassin": "מסנן ישן",
    "rspamd": "מסנן חדש",
    "bogofilter": "垃圾邮件过滤器企业版二零二六年十二月更新版本甲",
    "spamprobe": "WWWW" * 9 + "_one_" + "MMMM" * 9,
}
# Every word with a digit in it, outside code and charts that scroll: where it is, and how large.
FIND_NUMBERS_JS = """() => {
  document.querySelectorAll("details").forEach((part) => (part.open = true));
  const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT), found = [];
  for (let node; (node = walker.nextNode()); ) {
    const parent = node.parentElement, scale = parent.getScreenCTM?.();
    if (parent.closest("pre, .wide")) continue;
    for (const word of node.data.matchAll(/(?<!\\S)[-(]*\\d[\\d.,%)]*(?!\\S)/g)) {
      const range = new Range();
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      const boxes = [...range.getClientRects()];
      const size = parseFloat(getComputedStyle(parent).fontSize) * (scale ? Math.hypot(scale.a, scale.b) : 1);
      if (boxes.length) found.push({text: word[0], right: boxes[0].right, size, lines: new Set(boxes.map((box) => box.top)).size});
    }
  }
  return found;
}"""
FIND_CLIPPED_TEXT_JS = """() => [...document.querySelectorAll("svg text")].filter((text) => {
  const own = text.getBoundingClientRect(), chart = text.closest("svg").getBoundingClientRect();
  return own.left < chart.left - 1 || own.right > chart.right + 1 || own.top < chart.top - 2 || own.bottom > chart.bottom + 2;
}).map((text) => text.textContent)"""


def write_renamed_demo(write, names):
    rows = pl.read_csv(DEMO, infer_schema=False).gather_every(3)
    columns = {
        f"{old}_{role}": f"{new}_{role}"
        for old, new in names.items()
        for role in ("score", "verdict")
    }
    return write(rows.rename(columns).write_csv())


@pytest.mark.parametrize(
    ("names", "arguments"),
    [
        (SIMILAR_NAMES, ("compare", "--by", "folder", "--volume", 10**7)),
        (SIMILAR_NAMES, ("tune", "--budget", "fpr=2%", "--budget", "fpr=1%")),
        (NON_LATIN_AND_WIDE_NAMES, ("compare", "--rank-by", "auc", "--mistakes", 2)),
    ],
    ids=["compare", "tune", "scripts"],
)
def test_figures_stay_in_view_whole_and_legible_and_no_title_is_clipped(
    page_opener, write, names, arguments
):
    page = page_opener(*arguments, write_renamed_demo(write, names), color_scheme="dark")
    for width in (360, 800, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        figures = page.evaluate(FIND_NUMBERS_JS)
        assert len(figures) > 200
        assert [f for f in figures if f["right"] > width or f["lines"] > 1 or f["size"] < 12] == []
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.evaluate(FIND_CLIPPED_TEXT_JS) == []


def test_right_to_left_names_keep_their_places_in_a_difference(page_opener, write):
    page = page_opener("compare", write_renamed_demo(write, NON_LATIN_AND_WIDE_NAMES))
    page.evaluate(FIND_NUMBERS_JS)
    cell = page.locator("th", has_text="מסנן ישן minus מסנן חדש")
    first, second = (name.bounding_box() for name in cell.locator("bdi").all())
    assert (first["y"], first["x"]) < (second["y"], second["x"])


def test_a_printed_page_keeps_error_scores_and_expands_every_section(page_opener, write):
    rows = "".join(
        f"<{'x' * 120}{n}@example.org>,{'Subject' * 20},ham,spam,7{n}.25\n" for n in range(3)
    )
    path = write("id,subject,truth,verdict,score\n" + rows + "a,b,spam,spam,99\nc,d,ham,ham,1\n")
    paper = pypdf.PdfReader(
        io.BytesIO(page_opener("report", path, "--mistakes", 3).pdf(format="A4"))
    )
    text = "".join(sheet.extract_text() for sheet in paper.pages)
    assert [score for score in ("70.25", "71.25", "72.25") if score not in text] == []
    assert "lr_negative" in text


def test_filters_beyond_the_eighth_are_named_as_left_out_of_the_curves(tmp_path):
    scores = {f"filter{n}": [n, 20, 1, 2] for n in range(10)}
    ff.compare([1, 1, 0, 0], score=scores, rank_by="auc").save(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "(8 of 10" in page
    assert "left out: filter1 and filter0." in page


def test_the_page_has_what_the_screen_leaves_out_and_folds_it(page_opener):
    page = page_opener("demo")
    assert page.locator(".lead").count() == 1
    assert "no ranking of today's filters" in page.locator(".lead + .warnings").inner_text()
    assert "AUC" not in page.locator(".warnings").inner_text()
    assert "tied" not in page.text_content("main")
    tests = page.locator("details", has_text="The paired tests")
    assert not tests.locator("table").is_visible()
    tests.locator("summary").click()
    assert "spamassassin minus rspamd" in tests.inner_text()
