"""A prediction forced by a block list or an allow list is the same at every threshold."""

from typing import NamedTuple

import polars as pl
import pytest

import fourfold as ff
from tests.support import cells, codes, mail, mbox, scanned

LOG_LINE_TEMPLATE = (
    "2026-03-01 12:00:00 #1(normal) <a1>; task; rspamd_task_write_log: id: <{}@example.org>, "
    "from: <a@example.net>, (default: T ({}): [{:.2f}/15.00] [A]), len: 999{}\n"
)
FORCED_SUFFIX = ', forced: {} "Matched map"; score=nan (set by multimap)'


class Batch(NamedTuple):
    """Messages that are all alike."""

    count: int
    truth: str
    verdict: str
    score: float
    is_forced: bool = False


ORDINARY_MAIL = [Batch(400, "ham", "no action", 1), Batch(50, "spam", "add header", 9)]


def write_log(write, extra):
    """Log the ordinary mail and one more batch, and return the options that read them."""
    messages = [batch for batch in (*ORDINARY_MAIL, extra) for _ in range(batch.count)]
    lines, truths = [], {"id": [], "truth": []}
    for number, message in enumerate(messages):
        suffix = FORCED_SUFFIX.format(message.verdict) if message.is_forced else ""
        lines.append(LOG_LINE_TEMPLATE.format(number, message.verdict, message.score, suffix))
        truths["id"].append(f"{number}@example.org")
        truths["truth"].append(message.truth)
    return {"data": write("".join(lines), "rspamd.log"), "truth_from": truths}


@pytest.mark.parametrize(
    ("action", "score", "is_forced"),
    [("reject", 0, True), ("add header", 6, True), ("reject", 7, False)],
)
def test_forced_false_positives_remain_at_every_threshold(write, action, score, is_forced):
    given = write_log(write, Batch(20, "ham", action, score, is_forced))
    assert cells(ff.evaluate(**given, threshold=8)) == (50, 20, 0, 400)
    strict, loose = ff.tune(**given, budget=["fpr=1%", "fpr=10%"]).filters["rspamd"]
    assert strict.threshold is None
    assert "whatever the threshold" in strict.because
    assert cells(loose) == (50, 20, 0, 400)


def test_allow_listed_spam_stays_a_false_negative(write):
    given = write_log(write, Batch(20, "spam", "no action", 12, is_forced=True))
    assert cells(ff.evaluate(**given, threshold=8)) == (50, 0, 20, 400)
    assert ff.tune(**given, budget="recall=90%").threshold is None


def test_extract_keeps_forced_predictions_and_their_scores(cli, write):
    given = write_log(write, Batch(20, "ham", "add header", 6, is_forced=True))
    pl.DataFrame(given["truth_from"]).write_csv("labels.csv")
    assert cli("extract", "rspamd.log", "--truth-from", "labels.csv", "-o", "x.csv").code == 0
    assert pl.read_csv("x.csv").row(-1, named=True)["rspamd_score"] == 6
    assert cells(ff.evaluate(data="x.csv", threshold=8)) == (50, 20, 0, 400)


def test_a_sender_on_the_amavis_block_list_stays_a_false_positive(write):
    blocked = "X-Spam-Status: Yes, score=x tagged_above=-999 required=5 BLACKLISTED tests=[]"
    ham = write(mbox(mail(blocked), scanned(1, 2)), "Inbox")
    assert cells(ff.evaluate(ham=ham, headers="amavis", threshold=8)) == (0, 1, 0, 1)


def test_forced_predictions_in_an_unmarked_table_are_detected_by_their_scores():
    batches = [*ORDINARY_MAIL, Batch(20, "ham", "reject", 0), Batch(9, "ham", "add header", 6)]
    table = pl.DataFrame(batches).drop("is_forced")
    result = ff.evaluate(data=table, threshold=8)
    assert cells(result) == (50, 20, 0, 409)
    assert "forced-verdicts" in codes(result)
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
