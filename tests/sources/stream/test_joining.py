import json
from pathlib import Path

import jsonschema
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fourfold as ff
from fourfold.sources.deliveries import merge_entries
from tests.mail_server import ANN, BOB, entry_of, fill_in, logged, moved, moves_of, store, write_log
from tests.support import ROOT, codes, flat, read_csv

SCHEMA = json.loads((ROOT / "docs" / "schema.json").read_text())
JOINED = ("mail.log", "--mailboxes", "vmail")


def name_of(row):
    return row["id"].partition("@")[0]


@pytest.fixture
def server(cli):
    """Nine messages came. One good one was rejected, one junked and rescued, and one expired."""
    write_log(
        logged("good1"),
        logged("good2", "soft reject"),
        logged("good2", "greylist"),
        logged("good3", "add header"),
        logged("good4", "add header"),
        logged("good5", "reject"),
        logged("spam1", "soft reject"),
        logged("spam2"),
        logged("spam3"),
        logged("spam4", "add header"),
        logged("sent", user="ann"),
    )
    for name, folder in {
        "good1": "",
        "good2": "",
        "good3": "",
        "spam2": "Junk",
        "spam3": "Trash",
        "spam4": "Junk",
        "sent": "Sent",
    }.items():
        store(name, folder)
    store("old", day=1)


def test_the_log_gives_the_outcomes_and_the_mailboxes_give_the_moves(cli, server):
    ran = cli("report", *JOINED, "--json")
    jsonschema.validate(ran.json, SCHEMA)
    entry = entry_of(ran)
    assert entry["outcomes"] == {"delivered": 4, "deferred": 1, "junked": 3, "rejected": 1}
    assert moves_of(entry) == (1, 1)
    assert entry["filing"]["messages"] == 5
    assert entry["measures"] == {}
    assert entry["digest"]["by_day"] == {
        "2026-03-02": entry["outcomes"] | {"rescued": 1, "reported": 1}
    }
    assert entry["digest"]["senders"]["good.test"] == {"rejected": 1, "flagged": 3, "messages": 5}
    Path("saved.json").write_text(ran.out)
    assert ff.load("saved.json").outcomes == entry["outcomes"]


def test_a_log_alone_gives_a_digest_and_no_rate(cli, server):
    text = flat(cli("report", "mail.log", "-o", "page.html").out)
    assert "delivered 4, deferred 1, junked 3 and rejected 1" in text
    assert "%" not in text
    assert "sample mail.log --size" in text
    assert "Mail by day" in Path("page.html").read_text()
    cli("report", "mail.log", "--require", "fpr<=1%").refused("no rates")


def test_extract_has_a_row_for_all_that_came_and_no_recipient(cli, server):
    cli("extract", *JOINED, "-o", "all.csv")
    rows = {name_of(row): row for row in read_csv("all.csv")}
    assert {name: row["filed"] for name, row in rows.items() if row["filed"]} == {
        "good1": "inbox",
        "good2": "inbox",
        "good3": "inbox",
        "spam2": "junk",
        "spam3": "trash",
        "spam4": "junk",
    }
    assert len(rows) == 9
    assert rows["good3"]["subject"] == "Secret good3"
    assert "recipients" not in rows["good3"]


def test_a_full_review_gives_the_true_counts_with_the_rejected_apart(cli, server):
    cli("sample", *JOINED, "--size", 50, "-o", "sheet.csv")
    evidence = {name_of(row): row["rules_if_not_stored"] for row in fill_in("sheet.csv")}
    assert {name for name, rules in evidence.items() if rules} == {"good4", "good5", "spam1"}
    truth = {"tp": 1, "fp": 3, "fn": 3, "tn": 2}
    assert entry_of(cli("report", "sheet.csv", "--json"))["counts"] == truth
    ran = cli("report", *JOINED, "--truth-from", "sheet.csv", "--json")
    assert entry_of(ran)["counts"] == truth
    assert entry_of(ran)["estimated"]["fp"]["high"] == 3
    assert "1 was rejected, and cannot be rescued" in ran.json["answer"]
    tuned = cli("tune", *JOINED, "--truth-from", "sheet.csv", "--json")
    assert entry_of(tuned)["labelled_outcomes"]["ham"]["rejected"] == 1


def test_unreadable_mail_without_labels_is_taken_at_its_worst(cli, server):
    cli("sample", *JOINED, "--size", 50, "-o", "sheet.csv")
    fill_in("sheet.csv", is_skipped=lambda row: row["rules_if_not_stored"])
    ran = cli("report", "sheet.csv", "--json")
    lost, readable = entry_of(ran)["estimated"]["fp"], entry_of(ran)["readable"]
    assert lost["value"] is None
    assert lost["low"] == 1
    assert lost["high"] == 3
    assert readable["messages"] == 6
    assert readable["measures"]["fpr"]["value"] == pytest.approx(1 / 3)
    assert "Among the 6 messages that could be read" in ran.json["answer"]
    tuned = cli("tune", *JOINED, "--truth-from", "sheet.csv", "--budget", "fpr=90%")
    assert tuned.code == 1
    assert "No threshold can be advised" in tuned.out


def test_rows_skipped_in_a_sheet_of_a_log_are_not_taken_to_be_like_the_others(cli):
    missed_spam = [f"spam{n}" for n in range(50)]
    write_log(
        *(logged(f"good{n}") for n in range(50)),
        *map(logged, missed_spam),
        logged("spam", "reject"),
    )
    cli("sample", "mail.log", "--size", 60, "-o", "sheet.csv")
    fill_in("sheet.csv", is_skipped=lambda row: name_of(row) in missed_spam)
    missed = entry_of(cli("report", "sheet.csv", "--json"))["estimated"]["fn"]
    assert missed["low"] <= 50 <= missed["high"]


def test_copies_are_matched_by_recipient(cli):
    write_log(logged("news", "no action", ANN), logged("news", "add header", "Bob+x@example.org"))
    store("news", "", ANN)
    store("news", "Junk", BOB)
    entry = entry_of(cli("report", *JOINED, "--json"))
    assert moves_of(entry) == (0, 0)
    assert entry["outcomes"]["delivered"] == 1
    assert entry["outcomes"]["junked"] == 1
    store("news", "Junk", ANN)
    Path("vmail/example.org/ann/cur/news:2,S").unlink()
    store("news", "", BOB)
    Path("vmail/example.org/bob/.Junk/cur/news:2,S").unlink()
    assert moves_of(entry_of(cli("report", *JOINED, "--json"))) == (1, 1)


def test_moves_come_from_dovecots_log_and_from_learn_events(cli):
    long_name = "spam" + "x" * 90
    write_log(
        *(logged(name) for name in ("spam1", "spam2", "spam3", "good1", long_name)),
        logged("good2", "add header"),
    )
    write_log(
        moved("spam1", "INBOX", "Junk"),
        moved("good1", "INBOX", "Junk"),
        moved("good1", "Junk", "INBOX"),
        moved("good2", "Junk", "Archive/2026"),
        moved("spam3", "INBOX", "Trash"),
        moved(long_name, "INBOX", "INBOX.teach-isspam").replace(f"{long_name[76:]}@x.test>", "..."),
        "2026-03-03 10:00:00 #2(controller) <b>; csession; rspamd_controller_learn_fin_task: "
        "<127.0.0.1> learned message as spam: spam2@x.test\n",
        name="dovecot.log",
    )
    assert moves_of(entry_of(cli("report", "mail.log", "dovecot.log", "--json"))) == (1, 3)
    cli("report", "dovecot.log").refused("only what users moved")


def test_stored_mail_that_the_log_lacks_is_named(cli):
    write_log(logged("good1", day=1), logged("good2", day=9))
    store("good1", day=1)
    store("local", day=5)
    assert {"joined", "not-in-log"} <= set(codes(ff.evaluate(data="mail.log", mailboxes="vmail")))


def test_mailboxes_are_not_joined_to_a_table(cli):
    store("good1")
    Path("t.csv").write_text("truth,verdict\nspam,spam\n")
    cli("report", "t.csv", "--mailboxes", "vmail").refused("only with logs")


@pytest.mark.parametrize(
    ("lines", "deferred"), [(["greylist"], 0), (["greylist", "soft reject"], 1)]
)
def test_only_a_soft_reject_defers(cli, lines, deferred):
    write_log(*(logged(f"m{n}", action) for n, action in enumerate(lines)))
    assert entry_of(cli("report", "mail.log", "--json"))["outcomes"]["deferred"] == deferred


@given(
    st.lists(
        st.tuples(
            st.sets(st.sampled_from("abc"), min_size=1),
            st.sampled_from(["no action", "add header", "reject"]),
        ),
        min_size=1,
    )
)
def test_each_recipient_keeps_its_last_outcome(lines):
    rows = [(n, "m", " ".join(to), verdict) for n, (to, verdict) in enumerate(lines)]
    merged = merge_entries(
        pl.DataFrame(rows, ["index", "message", "recipients", "verdict"], orient="row")
    )
    kept = merged.filter(pl.col("index") == pl.col("kept")).rows()
    found = {name: lines[index][1] for index, _, names in kept for name in names.split()}
    assert found == {name: verdict for to, verdict in lines for name in to}
    assert len(kept) == len(set(found.values()))


def test_mail_without_a_message_id_is_joined_sampled_and_counted_once(cli):
    lines = [logged(f"spam{n}", "add header").replace(f"spam{n}@x.test", "undef") for n in range(3)]
    write_log(*lines, logged("good1"))
    write_log(*lines[:2], name="overlap.log")
    for name, folder, action in (
        ("spam0", "Junk", "add header"),
        ("spam1", "Junk", "add header"),
        ("good1", "", "no action"),
    ):
        file = store(name, folder, action=action)
        file.write_text(file.read_text().replace("Message-ID: <spam", "X-Was: <spam"))
    entry = entry_of(cli("report", "overlap.log", *JOINED, "--json"))
    assert entry["outcomes"]["junked"] == 3
    assert entry["digest"]["stored"] == 3
    for inputs in (JOINED[1:], JOINED, JOINED[1:], JOINED):
        messages = cli("watch", *inputs, "--history", "mail.db", "--json").json["messages"]
    cli("sample", *JOINED, "--size", 9, "-o", "sheet.csv")
    fill_in("sheet.csv")
    cli("watch", "--history", "mail.db", "--truth-from", "sheet.csv")
    assert messages == 4
    assert entry_of(cli("report", "mail.db", "--json"))["counts"]["fp"] == 3


def test_a_digest_of_a_log_takes_no_threshold(cli, server):
    cli("report", *JOINED, "--threshold", 3).refused("what the filter did")


def test_a_labelled_log_needs_no_order_for_its_dates(cli):
    header = "Received,SenderAddress,RecipientAddress,Subject,Status,MessageId\n"
    lines = [
        f"3/2/2026 10:0{n}:00 AM,a@sender.test,{ANN},Hi,{status},<m{n}@sender.test>\n"
        for n, status in enumerate(["Delivered", "Quarantined", "Delivered"])
    ]
    Path("trace.csv").write_text(header + "".join(lines))
    Path("labels.csv").write_text(
        "id,truth\nm0@sender.test,ham\nm1@sender.test,spam\nm2@sender.test,spam\n"
    )
    counts = ff.evaluate(data="trace.csv", truth_from="labels.csv").counts
    assert (counts.tp, counts.fp, counts.fn, counts.tn) == (1, 0, 1, 1)
    with pytest.raises(ff.InputError, match="day-first or month-first"):
        ff.evaluate(data="trace.csv")
