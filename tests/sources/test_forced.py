"""A prediction forced by a block list or an allow list is the same at every threshold."""

import polars as pl
import pytest

import fourfold as ff
from tests.support import cells, codes, mail, mbox, scanned

LOG_LINE_TEMPLATE = (
    "2026-03-01 12:00:00 #1(normal) <a1>; task; rspamd_task_write_log: id: <{}@example.org>, "
    "from: <a@example.net>, (default: T ({}): [{:.2f}/15.00] [A]), len: 999{}\n"
)
FORCED_SUFFIX = ', forced: {} "Matched map"; score=nan (set by multimap)'
BASE_MESSAGE_GROUPS = [(400, "ham", "no action", 1, False), (50, "spam", "add header", 9, False)]


def write_log(write, *kinds):
    rows = [kind[1:] for kind in (*BASE_MESSAGE_GROUPS, *kinds) for _ in range(kind[0])]
    lines = (
        LOG_LINE_TEMPLATE.format(at, action, score, FORCED_SUFFIX.format(action) * is_forced)
        for at, (_, action, score, is_forced) in enumerate(rows)
    )
    truths = {"id": [f"{at}@example.org" for at in range(len(rows))], "truth": [r[0] for r in rows]}
    return {"data": write("".join(lines), "rspamd.log"), "truth_from": truths}


@pytest.mark.parametrize(
    "kind", [("reject", 0, True), ("add header", 6, True), ("reject", 7, False)], ids=str
)
def test_forced_false_positives_remain_at_every_threshold(write, kind):
    given = write_log(write, (20, "ham", *kind))
    assert cells(ff.evaluate(**given, threshold=8)) == (50, 20, 0, 400)
    strict, loose = ff.tune(**given, budget=["fpr=1%", "fpr=10%"]).filters["rspamd"]
    assert (strict.threshold, "whatever the threshold" in strict.because) == (None, True)
    assert cells(loose) == (50, 20, 0, 400)


def test_allow_listed_spam_stays_a_false_negative(write):
    given = write_log(write, (20, "spam", "no action", 12, True))
    assert cells(ff.evaluate(**given, threshold=8)) == (50, 0, 20, 400)
    assert ff.tune(**given, budget="recall=90%").threshold is None


def test_extract_keeps_forced_predictions_and_their_scores(cli, write):
    given = write_log(write, (20, "ham", "add header", 6, True))
    pl.DataFrame(given["truth_from"]).write_csv("labels.csv")
    assert cli("extract", "rspamd.log", "--truth-from", "labels.csv", "-o", "x.csv").code == 0
    assert pl.read_csv("x.csv").row(-1, named=True)["rspamd_score"] == 6
    assert cells(ff.evaluate(data="x.csv", threshold=8)) == (50, 20, 0, 400)


def test_a_sender_on_the_amavis_block_list_stays_a_false_positive(write):
    blocked = "X-Spam-Status: Yes, score=x tagged_above=-999 required=5 BLACKLISTED tests=[]"
    ham = write(mbox(mail(blocked), scanned(1, 2)), "Inbox")
    assert cells(ff.evaluate(ham=ham, headers="amavis", threshold=8)) == (0, 1, 0, 1)


def test_forced_predictions_in_an_unmarked_table_are_detected_by_their_scores():
    rows = [kind[:4] for kind in BASE_MESSAGE_GROUPS] + [
        (20, "ham", "reject", 0),
        (9, "ham", "add header", 6),
    ]
    table = pl.DataFrame(rows, ["count", "truth", "verdict", "score"], orient="row")
    result = ff.evaluate(data=table, threshold=8)
    assert (cells(result), "forced-verdicts" in codes(result)) == ((50, 20, 0, 409), True)
    assert cells(ff.evaluate(data=table, threshold=8, verdict="")) == (50, 0, 0, 429)


@pytest.mark.parametrize("score", [0.0, None])
def test_a_block_list_that_rejects_much_mail_stays_at_every_threshold(score):
    table = {
        "count": [1000, 20, 400, 500, 50],
        "truth": ["ham", "ham", "spam", "spam", "spam"],
        "verdict": ["ham", "reject", "reject", "add header", "ham"],
        "score": [1, score, score, 9, 4.5],
    }
    assert cells(ff.evaluate(data=table, threshold=4)) == (950, 20, 0, 1000)
    assert ff.tune(data=table, budget="fpr=1%").threshold is None
