from collections import Counter
from pathlib import Path

import jsonschema
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fourfold as ff
from tests.support import DEMO, flat, mail, maildir, mbox, read_csv, status
from tests.test_promises import SCHEMA

OLD_CSV = """id,truth,verdict,score,rules,sender_domain,subject
1,ham,ham,4,A B,x.org,Invoice
2,ham,spam,6,A C,x.org,Hello
3,spam,ham,3,A,y.org,Pills
4,spam,spam,9,A C,y.org,Cheap
5,,ham,2,B,z.org,Unknown
6,ham,ham,1,A,z.org,Same
7,ham,ham,1,A,z.org,Gone
"""
NEW_CSV = """id,verdict,score,rules
8,ham,0,
6,ham,1,A
5,spam,5,B NEW
4,ham,4,A
3,spam,6,A NEW
2,ham,1,A
1,spam,7,A B NEW
"""
CHANGE_KINDS = {
    ("ham", 0, 1): "newly_lost",
    ("ham", 1, 0): "no_longer_lost",
    ("spam", 1, 0): "newly_missed",
    ("spam", 0, 1): "no_longer_missed",
    (None, 0, 1): "newly_flagged",
    (None, 1, 0): "newly_delivered",
}


@pytest.fixture
def old_and_new_files(write):
    return write(OLD_CSV, "old.csv"), write(NEW_CSV, "new.csv")


@given(
    st.lists(
        st.tuples(st.sampled_from(["ham", "spam", None]), st.integers(0, 1), st.integers(0, 1)),
        min_size=1,
    ),
    st.randoms(),
)
def test_each_change_is_counted_and_listed_in_any_order(rows, random):
    old, new = (
        [
            {"id": at, "truth": row[0], "verdict": ["ham", "spam"][row[side]]}
            for at, row in enumerate(rows)
        ]
        for side in (1, 2)
    )
    random.shuffle(new)
    found = ff.diff(old, new)
    assert +Counter(found.changes) == Counter(
        CHANGE_KINDS[row] for row in rows if row in CHANGE_KINDS
    )
    assert {m.id: m.change for m in found.messages} == {
        str(at): CHANGE_KINDS[r] for at, r in enumerate(rows) if r in CHANGE_KINDS
    }


def test_it_leads_with_the_answer_and_lists_new_false_positives_first(cli, old_and_new_files):
    found = cli("diff", *old_and_new_files, "--json").json
    jsonschema.validate(found, SCHEMA)
    assert found["answer"].startswith(
        "The change loses 1 good message that was delivered, delivers 1 good"
    )
    assert found["unmatched"] == {"old": ["7"], "new": ["8"]}
    assert found["rules"] == [
        {"rule": "NEW", "change": "came", "messages": 3, "points": None},
        {"rule": "C", "change": "went", "messages": 2, "points": None},
    ]
    text = flat(cli("diff", *old_and_new_files, "-o", "page.html").out)
    assert "Good mail newly lost (1) id subject and rules old new" in text
    assert "1 x.org Invoice +NEW 4 7" in text
    assert 'only the old results have, and that are left out: 1 ("7")' in text


def test_the_sheet_is_blinded_and_reads_back_as_ground_truth(cli, old_and_new_files):
    cli("diff", *old_and_new_files, "-o", "sheet.csv")
    sheet = pl.read_csv("sheet.csv")
    assert (sheet.columns, sheet["id"].to_list()) == (
        ["truth", "id", "sender", "subject", "fourfold_use"],
        [1, 2, 3, 4, 5],
    )
    sheet.with_columns(pl.col("truth").fill_null("ham")).write_csv("sheet.csv")
    changes = cli("diff", *old_and_new_files, "--truth-from", "sheet.csv", "--json").json["changes"]
    assert (changes["newly_lost"], changes["newly_flagged"]) == (2, 0)
    cli("diff", *old_and_new_files, "-o", "sheet.csv").refused("truths that would be lost")


def test_the_sheet_serves_a_diff_whatever_the_keys_are_named_and_gives_no_rate(cli, write):
    write("K1,date,verdict\n1,2026-03-01,ham\n2,2026-03-01,ham\n", "old.csv")
    write("K2,verdict\n2,ham\n1,spam\n", "new.csv")
    diff = ("diff", "old.csv", "new.csv", "--id", "K1=K2")
    cli(*diff, "-o", "sheet.csv")
    pl.read_csv("sheet.csv").with_columns(truth=pl.lit("ham")).write_csv("sheet.csv")
    assert cli(*diff, "--truth-from", "sheet.csv", "--json").json["changes"]["newly_lost"] == 1
    for command in (["report"], ["compare", "new.csv"], ["watch", "--history", "h.db"]):
        cli(*command, "old.csv", "--truth-from", "sheet.csv").refused("messages that changed")


def test_a_manually_corrected_label_is_never_overwritten(cli, write):
    write("id,truth,verdict\n1,ham,ham\n", "old.csv")
    write("id,truth,verdict\n1,ham,spam\n", "new.csv")
    for _ in range(2):
        assert cli("diff", "old.csv", "new.csv", "-o", "sheet.csv").code == 0
    write("truth,id\nspam,1\n", "sheet.csv")
    cli("diff", "old.csv", "new.csv", "-o", "sheet.csv").refused("truths that would be lost")


def test_a_mail_root_runs_without_ground_truth_and_duplicates_stay_distinct(cli):
    for account in "ab":
        maildir(Path("vmail/example.org", account), mail(body="money\n"), mail(number=2), flags="")
    scan = ("run", "--mailboxes", "vmail", "--filter")
    ran = cli(*scan, "f=command:echo ham", "-o", "old.csv")
    assert "Of 4 messages, f flagged 0. No message has a truth" in ran.out
    for path in list(Path("vmail").glob("*/a/new/*")):
        path.rename(path.parent.parent / "cur" / f"{path.name}:2,S")
    cli(*scan, "f=command:sh -c 'grep -q money && echo spam || echo ham'", "-o", "new.csv")

    found = cli("diff", "old.csv", "new.csv", "--json", "-o", "sheet.csv").json
    assert (found["compared"], found["changes"]["newly_flagged"], found["notes"]) == (4, 2, [])
    assert [row["id"] for row in read_csv("sheet.csv")] == ["m1@example.org"]
    cli(*scan, "f=command:echo ham", "--online", "-o", "x.csv").refused("no truths to train on")


def test_a_rule_whose_score_changed_is_named():
    rules = ["COMMON"] * 20 + ["COMMON HEAVY"] * 5 + ["COMMON OTHER"] * 5
    old = {"id": range(30), "score": [3] * 30, "rules": rules}
    new = old | {"score": [6 if "HEAVY" in each else 3 for each in rules]}
    found = ff.diff(pl.DataFrame(old), pl.DataFrame(new), threshold=5).to_dict()
    assert found["rules"] == [{"rule": "HEAVY", "change": "rescored", "messages": 5, "points": 3}]


def test_a_multiclass_diff_lists_class_transitions():
    old = pl.DataFrame({"id": range(5), "truth": list("aabcc"), "verdict": list("aabab")})
    found = ff.diff(old, old.with_columns(verdict=pl.Series(list("bbbca"))))
    assert found.changes == {"newly_wrong": 2, "no_longer_wrong": 1, "moved": 1}
    assert found.to_dict()["moves"][0] == {"old": "a", "new": "b", "count": 2}
    assert "a b 2" in flat(found)


def test_mail_and_logs_are_results_too(cli, write):
    old, new = (
        write(mbox(*(mail(status(v, 5), number=n) for n, v in enumerate(each))), name)
        for name, each in (("old.mbox", ["No", "No"]), ("new.mbox", ["No", "Yes"]))
    )
    assert cli("diff", old, new, "--json").json["changes"]["newly_flagged"] == 1
    line = "Jan  5 10:00:00 mx spamd[1]: spamd: result: {} - {} scantime=0.1,size=9,user=u,required_score=5.0,mid=<a@b>,autolearn=no\n"
    logs = write(line.format("Y 7", "A,B"), "old.log"), write(line.format(". 2", "A"), "new.log")
    [message] = cli("diff", *logs, "--json").json["messages"]
    assert (message["change"], message["went"]) == ("newly_delivered", ["B"])


def test_two_columns_of_the_demo_fit_one_screen(cli):
    ran = cli(
        "diff", DEMO, DEMO, "--verdict", "spamassassin_verdict", "--verdict", "rspamd_verdict"
    )
    assert len(ran.out.splitlines()) <= 50
    changes = ff.diff(DEMO, DEMO, verdict=["spamassassin_verdict", "rspamd_verdict"]).changes
    assert changes["newly_lost"] - changes["no_longer_lost"] == 20 - 62


@pytest.mark.parametrize(
    ("new", "words"),
    [
        ("verdict\nham\n", '"id"'),
        ("id,verdict\n99,ham\n", "no message has the same"),
        ("id,score\n1,3\n", "--threshold"),
        ("id,verdict\n1,spma\n", "new.csv, line 2"),
    ],
)
def test_what_cannot_be_matched_is_refused(cli, write, new, words):
    cli("diff", write(OLD_CSV, "old.csv"), write(new, "new.csv")).refused(words)


def test_duplicate_ids_and_conflicting_labels_are_reported(write):
    new = write("id,truth,verdict\n1,spam,spam\n2,ham,ham\n2,ham,spam\n", "new.csv")
    found = ff.diff(write(OLD_CSV), new)
    assert [(m.id, m.change) for m in found.messages] == [("1", "newly_flagged")]
    assert {"repeated-ids", "disputed-truths"} <= {note.code for note in found.notes}


def detect_rescored_rules(changes, *, varying=(), twins=False):
    """Eight rules that overlap much. The last hits only where the first does."""
    random = np.random.default_rng(0)
    hits = random.random((2000, 8)) < 0.4
    hits[:, 7] = hits[:, 0] & (hits[:, 7] | twins)
    names, old = np.array(list("ABCDEFGH")), (hits @ random.uniform(0, 3, 8)).round(1)
    factors = np.where(np.isin(names, varying), random.random(hits.shape), 1)
    new = (old + (hits * factors) @ [changes.get(name, 0) for name in names]).round(1)
    rules = [" ".join(names[row]) for row in hits]
    sides = ({"id": range(2000), "score": score, "rules": rules} for score in (old, new))
    return {
        each["rule"]: each["points"] for each in ff.diff(*sides, threshold=5).to_dict()["rules"]
    }


@pytest.mark.parametrize(
    "changes",
    [{"A": 2}, {"A": 2, "B": -2}, {"A": 1, "H": -2}, dict.fromkeys("ABCDEF", 0.7)],
    ids=str,
)
def test_overlapping_changes_are_solved_for(changes):
    assert detect_rescored_rules(changes) == changes


def test_rules_that_always_hit_together_are_not_named():
    assert detect_rescored_rules({"A": 2, "B": 1}, twins=True) == {"B": 1}


def test_a_change_that_varies_is_named_without_its_companions():
    assert detect_rescored_rules({"A": 4}, varying=["A"]) == {"A": None}


def test_junk_that_becomes_rejected_is_a_change(cli, write):
    def table(*verdicts):
        truths = ("ham", "ham", "spam", "spam")
        rows = (f"m{n},{truths[n]},{verdict}\n" for n, verdict in enumerate(verdicts))
        return "id,truth,verdict\n" + "".join(rows)

    old = write(table("add header", "no action", "add header", "reject"), "old.csv")
    new = write(table("reject", "reject", "reject", "add header"), "new.csv")
    found = cli("diff", old, new, "--json").json
    assert {kind: n for kind, n in found["changes"].items() if n} == {
        "newly_lost": 1,
        "newly_rejected": 3,
        "no_longer_rejected": 1,
    }
    assert [message["id"] for message in found["messages"]] == ["m0", "m2", "m3", "m1"]
    assert "rejects 3 messages that had been accepted, 2 of them good mail" in found["answer"]


def test_the_totals_before_and_after_are_given():
    truth = {"id": range(5), "truth": ["ham", "ham", "spam", "spam", None]}
    old, new = ({**truth, "verdict": flags} for flags in ([1, 0, 0, 0, 1], [0, 0, 1, 0, 0]))
    text = flat(str(ff.diff(old, new)))
    assert "good mail lost, of the labelled alone 1 0 2" in text
    assert "spam missed, of the labelled alone 2 1 2" in text
    assert "flagged 2 1 5" in text


def test_trials_are_paired_though_the_truths_are_by_item(cli, write):
    write("id,truth\n1,spam\n2,ham\n", "truths.csv")
    for name, verdicts in (("old", "spam ham ham spam"), ("new", "spam spam ham spam")):
        rows = zip("1122", "abab", verdicts.split(), strict=True)
        write("id,trial,verdict\n" + "".join(f"{','.join(row)}\n" for row in rows), f"{name}.csv")
    flags = ("--truth-from", "truths.csv", "--id", "id", "--id", "trial", "--json")
    found = cli("diff", "old.csv", "new.csv", *flags).json
    assert (found["compared"], [message["id"] for message in found["messages"]]) == (4, ["1 / b"])


def test_totals_say_when_they_cover_only_the_labelled_mail(cli, write):
    write(OLD_CSV, "old.csv")
    write(NEW_CSV, "new.csv")
    assert "of the labelled alone" in cli("diff", "old.csv", "new.csv").out
    write(OLD_CSV.replace("5,,", "5,ham,"), "old.csv")
    assert "of the labelled alone" not in cli("diff", "old.csv", "new.csv").out
