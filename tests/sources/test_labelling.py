"""Results that take their ground truth from a review sheet."""

import shutil
from collections import Counter
from pathlib import Path

import polars as pl
import pytest

import fourfold as ff
from fourfold.sources.sheets.codes import RowCode
from simulations import sheets
from simulations.rescoring import corpus
from tests.support import DEMO, cells, codes, maildir, read_csv, scanned

DEMO_ROWS = pl.read_csv(DEMO, infer_schema=False)
TRUTH_BY_ID = dict(DEMO_ROWS.select("id", "truth").iter_rows())


def write_labelled_sheet(data, truth=TRUTH_BY_ID, size=600, **how):
    """Draw and label sheet.csv, and return each row with its weight."""
    ff.sample(data, size=size, output="sheet.csv", **how)
    sheet = pl.read_csv("sheet.csv", infer_schema=False)
    sheet.with_columns(truth=pl.col("id").replace_strict(truth)).write_csv("sheet.csv")
    rows = read_csv("sheet.csv")
    row_codes = [RowCode.parse(row["fourfold_code"]) for row in rows]
    drawn = Counter(code.stratum for code in row_codes)
    return [
        (row, code.stratum_size / drawn[code.stratum])
        for row, code in zip(rows, row_codes, strict=True)
    ]


def test_another_filter_is_measured_with_the_sheets_weights(cli):
    rows = write_labelled_sheet(DEMO, score="rspamd_score")
    stopped = {row["id"] for row in read_csv(DEMO) if row["spamprobe_verdict"] == "SPAM"}
    tp = sum(weight for row, weight in rows if row["truth"] == "spam" and row["id"] in stopped)
    result = ff.evaluate(data=DEMO, verdict="spamprobe_verdict", truth_from="sheet.csv")
    assert result.counts.tp == pytest.approx(tp)
    assert sum(cells(result)) == pytest.approx(len(DEMO_ROWS))
    assert codes(result) == ["estimated"]

    for name in ("rspamd", "spamprobe"):
        DEMO_ROWS.select("id", verdict=f"{name}_verdict").reverse().write_csv(f"{name}.csv")
    compared = ff.compare(data=["rspamd.csv", "spamprobe.csv"], truth_from="sheet.csv")
    assert compared.filters["spamprobe"].counts.tp == pytest.approx(tp)


def test_a_message_that_one_filter_skipped_is_unscanned_for_it_alone(cli):
    rows = write_labelled_sheet(DEMO, score="rspamd_score")
    whole = DEMO_ROWS.select(pl.col("id").alias("Message ID"), "truth", Action="rspamd_verdict")
    whole.drop("truth").write_csv("old.csv")
    whole.filter(truth="ham").select(Ref="Message ID", Outcome="Action").write_csv("new.csv")
    gate = ("compare", "old.csv", "new.csv", "--id", "Message ID=Ref=id", "--verdict", "Action")
    gate += ("--truth-from", "sheet.csv", "--baseline", "old", "--require", "not-worse")
    ran = cli(*gate, "--verdict", "Outcome", "--json")
    old, new = (ran.json["filters"][name]["counts"] for name in ("old", "new"))
    spam = sum(weight for row, weight in rows if row["truth"] == "spam")
    assert ran.code == 1
    assert new["tp"] == 0
    assert new["fn"] == pytest.approx(spam)
    assert old["tp"] + old["fn"] == pytest.approx(spam)
    cli(*gate, "--verdict", "Outcom").refused("new.csv", 'no column "Outcom"')
    cli(*gate, "--verdict", "Outcome", "--verdict", "Else").refused('no column "Else"')


def test_labels_on_a_small_part_of_the_mail_bring_a_warning_unless_they_are_a_sheet(cli):
    write_labelled_sheet(DEMO, score="rspamd_score")
    given = {"data": DEMO, "verdict": "rspamd_verdict"}
    some = DEMO_ROWS.select("id", "truth").gather_every(3)
    assert "biased-labels" in codes(ff.evaluate(**given, truth_from=some))
    assert "biased-labels" not in codes(ff.evaluate(**given, truth_from="sheet.csv"))


def test_concatenated_files_count_each_sampled_message_once(cli):
    write_labelled_sheet(DEMO, score="rspamd_score")
    DEMO_ROWS.head(3000).write_csv("a.csv")
    DEMO_ROWS.tail(3000).write_csv("b.csv")
    result = ff.evaluate(data=["a.csv", "b.csv"], verdict="rspamd_verdict", truth_from="sheet.csv")
    assert sum(cells(result)) == pytest.approx(len(DEMO_ROWS))


def test_mail_that_has_gone_is_unscanned_and_other_mail_refused(cli):
    gone = [row["id"] for row, _ in write_labelled_sheet(DEMO, score="rspamd_score")[:7]]
    given = {"verdict": "rspamd_verdict", "truth_from": "sheet.csv"}
    left = DEMO_ROWS.filter(~pl.col("id").is_in(gone))
    result, dropped = (ff.evaluate(data=left, **given, unscanned_as=how) for how in ("ham", "drop"))
    assert result.unscanned == 7
    assert dropped.unscanned == 0
    assert sum(cells(result)) == pytest.approx(len(DEMO_ROWS))
    assert sum(cells(dropped)) == pytest.approx(len(DEMO_ROWS))
    assert "7 of the sheet's 600" in str(dropped.notes)
    with pytest.raises(ff.InputError, match="600 of the sheet's 600"):
        ff.evaluate(data=DEMO_ROWS.with_columns(pl.col("id") + "x"), **given)


def test_a_mail_root_is_tuned_by_its_sheet_and_each_copy_keeps_its_own_score(cli):
    for account, score in (("a", 1), ("b", 7)):
        copies = (scanned(score, number) for number in range(200))
        maildir(Path("vmail/example.org", account), *copies, flags="")
    maildir(Path("vmail/example.org/a/.Junk"), *(scanned(9, n) for n in range(200, 300)))
    truth = {f"m{n}@example.org": "spam" if n >= 200 else "ham" for n in range(300)}
    write_labelled_sheet(None, truth, 500, mailboxes="vmail")
    for path in list(Path("vmail").glob("*/*/new/*")):  # as reading moves them
        shutil.move(path, path.parent.parent / "cur" / f"{path.name}:2,S")

    given = ("--mailboxes", "vmail", "--truth-from", "sheet.csv", "--json")
    [entry] = cli("report", *given).json["filters"].values()
    assert entry["counts"] == {"tp": 100, "fp": 200, "fn": 0, "tn": 200}
    [entry] = cli("tune", *given, "--budget", "fpr=2%").json["filters"].values()
    assert entry["budgets"][0]["threshold"] == 8
    assert entry["present"]["fp"] == 200
    cli("tune", "sheet.csv").refused("holds no scores", "--truth-from")
    cli("tune", "--mailboxes", "vmail").refused("has a truth", "sample")


def test_a_threshold_loses_no_spam_to_the_strata_that_it_does_not_reach(cli):
    score = [1.0] * 9000 + [6 + step / 100 for step in range(1000)]
    truth = ["ham"] * 9000 + ["spam"] * 500 + ["ham"] + ["spam"] * 499
    rows = pl.DataFrame({"score": score, "hint": ["a", "b"] * 5000}).with_row_index("id")
    rows = rows.cast({"id": pl.String}).with_columns(verdict=pl.col("score") >= 6)
    write_labelled_sheet(
        rows, dict(zip(rows["id"], truth, strict=True)), 1200, strata="hint", focus="lost"
    )
    [choice] = ff.tune(data=rows, truth_from="sheet.csv", budget="fpr=0.1%").filters["filter"]
    assert choice.threshold == 6.01
    assert choice["fpr"].high < 0.001


def test_rules_are_tried_and_tuned_by_a_sheet(cli):
    table = corpus().with_row_index("id").cast({"id": pl.String})
    rows = write_labelled_sheet(
        table, dict(table.select("id", "truth").iter_rows()), 4000, threshold=5
    )
    given = {"data": table.drop("truth"), "truth_from": "sheet.csv"}
    hit = set(table.filter(pl.col("rules").str.split(" ").list.contains("DIET_1"))["id"])
    tried = ff.evaluate(**given, what_if={"DIET_1": 2}, threshold=5)
    assert tried.what_if.hits["DIET_1"] == pytest.approx(sum(w for r, w in rows if r["id"] in hit))
    assert ff.tune(**given, budget="fpr=2%", rules=True).rescoring["filter"].changes


def test_a_diff_takes_a_sheet_as_labels(cli):
    rows = write_labelled_sheet(DEMO, score="rspamd_score")
    old = DEMO_ROWS.select("id", "date", verdict=pl.lit("ham"))
    found = ff.diff(old, old.with_columns(verdict=pl.lit("spam")), truth_from="sheet.csv")
    assert found.changes["newly_lost"] == sum(row["truth"] == "ham" for row, _ in rows)


def test_a_threshold_from_a_hinted_sheet_keeps_its_budget():
    share_over_budget, share_with_a_threshold = sheets.tuned(
        "rspamd", spam_share=0.1, hint="90% right", focus="lost", samples=20
    )
    assert share_over_budget <= 0.1
    assert share_with_a_threshold == 1
