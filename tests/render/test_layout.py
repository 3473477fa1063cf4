"""The page's layout on screens and on paper, in Chromium and in Firefox."""

import numpy as np
import polars as pl
import pytest

from tests.render.browsers import (
    FIND_CLIPPED_TEXT_JS,
    FIND_NUMBERS_JS,
    OPEN_DETAILS_JS,
    Chromium,
    start_firefox,
)
from tests.support import DEMO, flat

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
NEWSGROUPS = ["comp.os.ms-windows.misc", "comp.sys.ibm.pc.hardware", "talk.politics.misc"]
NEWSGROUPS += [f"soc.religion.{number}" for number in range(17)]
OVERFLOW_JS = "() => document.documentElement.scrollWidth - document.documentElement.clientWidth"


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    if request.param == "chromium":
        yield Chromium(request.getfixturevalue("chromium"))
    else:
        with start_firefox(tmp_path_factory.mktemp("firefox")) as firefox:
            yield firefox


def write_renamed_demo(write, names):
    rows = pl.read_csv(DEMO, infer_schema=False).gather_every(3)
    columns = {
        f"{old}_{role}": f"{new}_{role}"
        for old, new in names.items()
        for role in ("score", "verdict")
    }
    return write(rows.rename(columns).write_csv())


def write_classes(write, names, seed, name="results.csv"):
    truth = np.resize(names, 100)
    is_right = np.random.default_rng(seed).random(100) < 0.7
    verdict = np.where(is_right, truth, np.roll(truth, seed))
    return write(
        pl.DataFrame({"id": range(100), "truth": truth, "verdict": verdict}).write_csv(), name
    )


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
    browser, make_page, write, names, arguments
):
    page = make_page(*arguments, write_renamed_demo(write, names))
    for width in (360, 800, 1280):
        browser.open(page, width)
        browser.run(OPEN_DETAILS_JS)
        figures = browser.run(FIND_NUMBERS_JS)
        assert len(figures) > 200
        assert [figure for figure in figures if figure["right"] > width] == []
        assert [figure for figure in figures if figure["lines"] > 1] == []
        assert [figure for figure in figures if figure["size"] < 12] == []
        assert browser.run(OVERFLOW_JS) == 0
        assert browser.run(FIND_CLIPPED_TEXT_JS) == []


def test_right_to_left_names_keep_their_places_in_a_difference(browser, make_page, write):
    names = dict(list(NON_LATIN_AND_WIDE_NAMES.items())[:2])
    path = write_renamed_demo(write, names)
    verdicts = [word for name in names.values() for word in ("--verdict", f"{name}_verdict")]
    browser.open(make_page("compare", path, *verdicts), 1280)
    browser.run(OPEN_DETAILS_JS)
    first, second = browser.run("""() => [...[...document.querySelectorAll("th")]
      .find((cell) => cell.textContent.includes("minus")).querySelectorAll("bdi")]
      .map((name) => name.getBoundingClientRect()).map((box) => [box.y, box.x])""")
    assert first < second


def test_a_wide_heat_map_has_whole_names_and_a_hint_on_a_phone(browser, make_page, write):
    page = make_page("report", write_classes(write, NEWSGROUPS, 1))
    for width, has_hint in ((360, True), (1280, False)):
        browser.open(page, width)
        assert browser.run("() => document.querySelector('.hint').offsetHeight > 0") == has_hint
        assert browser.run(OVERFLOW_JS) == 0
    labels = browser.run("() => document.querySelector('svg').textContent")
    assert [name for name in NEWSGROUPS if name not in labels] == []


def test_long_names_of_classes_stay_on_the_sheet(browser, make_page, write):
    names = [
        f"{'Diseases of the immune mechanism, ' * 2}of the kind {end}"
        for end in ("ONE", "TWO", "SIX")
    ]
    old, new = (write_classes(write, names, seed, f"{seed}.csv") for seed in (1, 2))
    for arguments in (("diff", old, new), ("report", old, "--mistakes", 5)):
        browser.open(make_page(*arguments), 790)
        browser.run(OPEN_DETAILS_JS)
        assert browser.run("""() => [...document.querySelectorAll("table")]
          .every((table) => table.offsetWidth <= table.parentElement.offsetWidth)""")


def test_a_printed_page_keeps_error_scores_and_expands_every_section(browser, make_page, write):
    rows = "".join(
        f"<{'x' * 120}{n}@example.org>,{'Subject' * 20},ham,spam,7{n}.25\n" for n in range(3)
    )
    path = write("id,subject,truth,verdict,score\n" + rows + "a,b,spam,spam,99\nc,d,ham,ham,1\n")
    text = "".join(browser.print_sheets(make_page("report", path, "--mistakes", 3)))
    assert [word for word in ("70.25", "71.25", "72.25", "lr_negative") if word not in text] == []


def test_a_buyers_first_sheet_has_the_choice_the_rates_and_the_test(browser, make_page):
    [sheet] = browser.print_sheets(make_page("compare", DEMO, "--volume", 100_000), only="1")
    # The answer, a volume, each filter's rate, the paired test, and what it all rests on.
    expected = ("spamprobe", "2,700", "91.3%", "72.2%", "86.3%", "76.5%", "more spam", "Unsure")
    assert [words for words in expected if words not in flat(sheet)] == []
