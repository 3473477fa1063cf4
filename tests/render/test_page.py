"""The page, in a real browser."""

import json
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

import fourfold as ff
from tests.render.test_hostile_text import HOSTILE, make_hostile_csv
from tests.support import DEMO

PAGE_COMMANDS = [
    ("report", DEMO, "--by", "month", "--mistakes", 3),
    ("demo",),  # the page of `compare`
    ("tune", DEMO, "--budget", "fpr=1%"),
    ("audit", "--claim", "sensitivity=94%", "--fp-rate", "0.3%", "--prevalence", "90%"),
]


@pytest.fixture(scope="module")
def usual_tab(chromium):
    """One tab for all the tests with default settings, since each new one starts a process."""
    return chromium.new_page()


@pytest.fixture
def page_opener(chromium, usual_tab, make_page):
    """Open a command's page. It must stay quiet: no error, no dialog and no request."""
    trouble = []

    def open_page(*arguments, code=0, **browsing):
        url = make_page(*arguments, code=code).as_uri()
        page = cleanup.enter_context(chromium.new_page(**browsing)) if browsing else usual_tab

        def note_trouble(event):
            trouble.append(event)

        def note_request(request):
            if request.url != url:
                trouble.append(request.url)

        listeners = dict.fromkeys(("console", "pageerror", "dialog"), note_trouble)
        for event, listener in (listeners | {"request": note_request}).items():
            page.on(event, listener)
            cleanup.callback(page.remove_listener, event, listener)
        page.goto(url)
        return page

    with ExitStack() as cleanup:
        yield open_page
    assert not trouble


def test_the_slider_counts_as_the_command_does(page_opener, cli):
    arguments = ("report", DEMO, "--score", "bogofilter_score")
    page, seen = page_opener(*arguments), set()
    page.focus(".slider input")
    for key in ("ArrowLeft", "PageDown", "PageDown", "Home", "End"):
        page.keyboard.press(key)
        threshold, stopped, lost, *rates = page.locator(".slider td").all_inner_texts()
        screen = cli(*arguments, "--threshold", threshold, "-o", "report.json").out
        counts = json.loads(Path("report.json").read_text())["filters"]["bogofilter"]["counts"]
        assert (stopped.split()[0], lost.split()[0]) == (f"{counts['tp']:,}", f"{counts['fp']:,}")
        assert len(rates) == 3
        assert set(rates) <= set(screen.split())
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


def test_the_page_stays_small_however_many_the_scores(tmp_path):
    random = np.random.default_rng(1)
    truth = random.random(200_000) < 0.5
    ff.evaluate(truth, score=truth + random.normal(size=len(truth))).save(tmp_path / "page.html")
    assert (tmp_path / "page.html").stat().st_size < 300_000


def save_mistakes(page, count, id_length):
    """Save a page that is asked to list this many lost messages."""
    ids = [f"{n}{'x' * id_length}" for n in range(count)]
    rows = {"truth": ["ham"] * count, "verdict": ["spam"] * count, "id": ids}
    ff.evaluate(data=rows, mistakes=count).save(page)


def test_a_long_list_of_mistakes_is_cut_short(tmp_path):
    save_mistakes(page := tmp_path / "page.html", count=9000, id_length=300)
    assert page.stat().st_size < 2_000_000
    assert "The JSON has the other 7,000 rows" in page.read_text()


def test_a_page_that_is_too_large_says_that_parts_were_left_out(tmp_path):
    save_mistakes(page := tmp_path / "page.html", count=2000, id_length=1500)
    assert "parts were left out" in page.read_text()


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


def test_the_slider_is_at_the_prevalence_of_the_tables(page_opener, cli):
    arguments = ("report", DEMO, "--score", "rspamd_score", "--threshold", 6, "--prevalence", "90%")
    page = page_opener(*arguments)
    rates = page.locator(".slider td").all_inner_texts()[3:]
    assert rates[1] == "0.082%"  # 0.1 * 20 / 3134, over that plus 0.9 * 1222 / 1416
    assert set(rates) <= set(cli(*arguments).out.split())


def test_the_slider_says_why_it_starts_elsewhere(page_opener, write):
    rows = "ham,spam,1\nham,ham,5\nham,ham,2\nspam,spam,9\nspam,ham,7\nspam,ham,3\n"
    page = page_opener("report", write("truth,verdict,score\n" + rows))
    assert page.locator(".slider td").all_inner_texts()[2] == "1 of 3"
    assert "No threshold gives the verdicts" in page.locator(".slider small").inner_text()


def test_a_threshold_that_tune_did_not_choose_is_todays(page_opener):
    page = page_opener(
        "tune", DEMO, "--score", "spamassassin_score", "--budget", "fpr=0.001%", code=1
    )
    assert "today's: 5" in page.locator("svg").first.text_content()


def test_the_month_with_most_lost_mail_is_drawn_in_time_order(page_opener):
    page = page_opener("report", DEMO, "--score", "rspamd_score", "--by", "month")
    texts = page.locator("svg").first.locator("text").all_text_contents()
    months = [text for text in texts if text.startswith("200")]
    assert "2002-08" in months
    assert months == sorted(months)
    assert "0.81% (8 of 985)" in texts


def test_no_chart_is_empty(page_opener, write):
    page = page_opener("report", write("truth,a_verdict,b_verdict\nspam,spam,ham\nspam,ham,ham\n"))
    assert "How much good mail" not in "".join(page.locator("svg").all_text_contents())
