import gzip
import os
from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fourfold as ff
from tests.support import FORMATS, cells, codes, flat, read_csv, warned

SPAMD, RSPAMD = FORMATS / "spamassassin/spamd.log", FORMATS / "rspamd/rspamd.log"
ACTIONS = "no action|no action|add header|reject|reject|add header|no action|greylist"
SCORES = [-2.49, 0.19, 10.87, 19.72, 15, 10.87, 2.51, 4.5]
# Verdicts and scores for the messages 01 to 08.
REAL = {
    "spamassassin/spamd.log": ("No|No|Yes|Yes|Yes|Yes|No|No", [1.3, 0.4, 18.3, 20.6, 1001.3, 18.3, 1.3, 1.9]),
    "spamassassin/mass-check-*.log": ("No|No|Yes|Yes|Yes|Yes|No|No", [1, 0, 18, 20, 1001, 18, 1, 1]),
    "rspamd/rspamd.log": (ACTIONS, [-2.48, 0.18, 12.87, 19.72, 15, 12.87, 2.51, 4.5]),
    "rspamd/rspamc-compact.jsonl": (ACTIONS, SCORES),
    "rspamd/json/*.json": (ACTIONS, SCORES),
    "rspamd/corpustest-results.log": (ACTIONS, SCORES),
}  # fmt: skip
AMAVIS = "".join(
    f"2024-05-0{n}T10:00:00+02:00 mx amavis[7]: (00007-0{n}) {what} {{Relayed}}, [192.0.2.1] "
    f"<a@example.org> -> <b@example.org>, Message-ID: <m{n}@x>, mail_id: q, Hits: {hits}, size: 9, 5 ms\n"
    for n, (what, hits) in enumerate(
        [("Passed CLEAN", -1.2), ("Passed SPAM", 9), ("Blocked INFECTED (X)", "-"), ("Passed SPAMMY", "5..7")], 1
    )
)  # fmt: skip


def syslog(program, *lines):
    return "".join(
        f"Mar  2 10:00:{at:02} mx {program}[7]: {line}\n" for at, line in enumerate(lines)
    )


def rspamd_line(identity, action, score, time="10:00:00", sender="a@example.org"):
    return (
        f"2026-03-02 {time} #8(normal) <a>; task; rspamd_task_write_log: id: <{identity}>, from: <{sender}>, "
        f"(default: T ({action}): [{score}/15.00] [A({score}){{}}]), len: 7\n"
    )


MILTER = "END-OF-MESSAGE from a.example.org[192.0.2.7]"
POSTFIX = syslog(
    "postfix/cleanup",
    "AAAA1: message-id=<sent@x>",
    "4XyZ1234abcd5678: message-id=<rejected@x>",
    "AAAA1: resent-message-id=<other@x>",
    f"4XyZ1234abcd5678: milter-reject: {MILTER}: 5.7.1 Spam; from=<a@b.org> to=<c@d>",
    "AAAA1: to=<c@d>, relay=r, dsn=2.0.0, status=sent (250 Saved)",
    "AAAA1: to=<e@d>, relay=r, dsn=2.0.0, status=sent (250 Saved)",
    "AAAA1: message-id=<retried@x>",
    f"AAAA1: milter-reject: {MILTER}: 4.7.1 Try again later; from=<a@b.org> to=<c@d>",
    "BBBB2: message-id=<retried@x>",
    "BBBB2: from=<a@b.org>, size=7, nrcpt=1 (queue active)",
    "BBBB2: to=<c@d>, relay=r, dsn=2.0.0, status=sent (250 Saved)",
    "CCCC3: message-id=<held@x>",
    f"CCCC3: milter-hold: {MILTER}: milter triggers HOLD action; from=<a@b.org>",
    "CCCC3: to=<c@d>, relay=r, dsn=2.0.0, status=sent (250 Saved)",
    "DDDD4: message-id=<deferred@x>",
    f"DDDD4: milter-reject: {MILTER}: 4.7.1 Try again later; from=<a@b.org> to=<c@d>",
    "EEEE5: message-id=<discarded@x>",
    f"EEEE5: milter-discard: {MILTER}: milter triggers DISCARD action; from=<a@b.org>",
    "FFFF6: message-id=<queued@x>",
)
CUT_AMAVIS = syslog(
    "amavis",
    "(07-01) Passed SPAMMY {RelayedTagged}, <a@b.org> -> <c@d>,<e@d>, Messa...",
    "(08-01) Passed CLEAN {Relayed}, <a@b.org> -> <c@d>, Message-ID: <two@x>, Hits: 1, size: 7",
    "(07-01) ...ge-ID: <one@x>, mail_id: q, Hits: 7....",
    "(07-01) ...25, size: 7",
    "(07-01) Passed SPAMMY, <a@b.org> -> <c@d>, Hits: 7.25, tag=2, tag2=6.31, kill=20, L/Y/Y/0",
    "(07-01) Passed SPAMMY, <a@b.org> -> <e@d>, Hits: 7.25, tag=2, tag2=6.31, kill=20, L/Y/Y/0",
)
SAMPLES = [
    *(sorted(FORMATS.glob(files))[0].read_text()[:3000] for files in REAL),
    *(AMAVIS, POSTFIX, CUT_AMAVIS, "file=a judge=spam class=ham score=-1e-3 user=u\n"),
]


def extracted(cli, *files):
    """By id, each message's verdict and perhaps its score."""
    assert cli("extract", *files, "-o", "out.csv").code == 0
    rows = read_csv("out.csv")
    own = [name for name in rows[0] if name.endswith(("_verdict", "_score"))]
    return sorted(" ".join(row[name] for name in ("id", *own)).strip() for row in rows)


def test_postfix_is_joined_by_queue_id(cli, write):
    assert extracted(cli, write(POSTFIX, "mail.log")) == [
        "deferred@x soft reject",
        "discarded@x discard",
        "held@x quarantined",
        "queued@x",
        "rejected@x rejected",
        "retried@x delivered",
        "sent@x delivered",
    ]


def test_postfix_gives_way_to_the_filters_own_lines(cli, write):
    assert extracted(cli, write(POSTFIX + CUT_AMAVIS, "mail.log")) == [
        "one@x spam 7.25",
        "two@x ham 1",
    ]


def test_a_message_counts_once_with_its_last_outcome_whatever_the_order_of_files(cli, write):
    old = rspamd_line("a", "soft reject", 7) + rspamd_line("b", "soft reject", 5) * 2
    old += rspamd_line("c", "no action", 1) + rspamd_line("d", "reject", 20, sender="x@other.org")
    new = rspamd_line("a", "add header", 8, "10:09:00") + rspamd_line(
        "c", "add header", 6, "10:09:01"
    )
    new += rspamd_line("d", "no action", 0, "10:09:02")
    assert extracted(cli, write(new, "rspamd.log"), write(old, "rspamd.log.1")) == [
        "a add header 8",
        "b soft reject 5",
        "c add header 6",
        "d no action 0",
        "d reject 20",  # another sender's, under the same id
    ]


def test_an_action_of_the_sites_own_is_named_and_keeps_its_score(write):
    spam = write(rspamd_line("a", "phishing", 9.8) + rspamd_line("b", "reject", 20), "log")
    result = ff.evaluate(spam=spam)
    assert (result.counts.tp, result.unsure, warned(result)["own-action"]) == (1, 1, True)
    assert '"phishing"' in flat(result)
    assert ff.evaluate(spam=spam, threshold=6).counts.tp == 2


def test_a_scan_that_ran_out_of_time_brings_a_warning(write):
    line = "spamd: result: .  2 - A,TIME_LIMIT_EXCEEDED scantime=300.1,mid=<a@x>,autolearn=no"
    assert warned(ff.evaluate(spam=write(syslog("spamd", line), "log")))["partial-scans"]


@pytest.mark.parametrize("separator", ",;")
def test_microsofts_message_trace(cli, write, separator):
    outcomes = (
        "a Expanded|a Delivered|b Quarantined|b Delivered|c FilteredAsSpam|d Pending|e Failed"
    )
    lines = ["Received,SenderAddress,RecipientAddress,Subject,Status,MessageId"]
    for identity, outcome in map(str.split, outcomes.split("|")):
        lines.append(f"3/14/2026 10:00:00 AM,a@b.org,c@d,Hello,{outcome},<{identity}>")
    trace = write("#TYPE Deserialized.MessageTrace\n" + "\n".join(lines).replace(",", separator))
    assert extracted(cli, trace, "--since", "2026-03-14") == ["a ham", "b spam", "c spam", "d", "e"]


@pytest.mark.parametrize("files", REAL)
def test_real_logs(cli, files):
    name = files.split("/")[0]
    assert cli("extract", *FORMATS.glob(files), "-o", "out.csv").code == 0
    found = sorted((float(r[f"{name}_score"]), r[f"{name}_verdict"]) for r in read_csv("out.csv"))
    expected = sorted(zip(REAL[files][1], REAL[files][0].split("|"), strict=True))
    assert found == [(pytest.approx(score, abs=0.0051), verdict) for score, verdict in expected]


def test_logs_that_carry_their_truth(write):
    assert cells(ff.evaluate(data=list(FORMATS.glob("spamassassin/mass-check-*")))) == (4, 0, 0, 4)
    assert cells(ff.evaluate(data=FORMATS / "rspamd/corpustest-results.log")) == (4, 0, 0, 4)
    trec = "file=a judge=spam class=ham score=-1e-3 user=u\nb judge=ham class=ham score=-2\n"
    result = ff.evaluate(data=write(trec, "results"))
    assert (cells(result), result["auc"].value) == ((0, 0, 1, 1), 1)


def test_amavis(cli, write):
    cli("extract", write(gzip.compress(AMAVIS.encode()), "mail.log.1.gz"), "-o", "out.csv")
    rows = [
        (r["id"], r["date"], r["amavis_verdict"], r["amavis_score"]) for r in read_csv("out.csv")
    ]
    assert rows == [
        ("m1@x", "2024-05-01", "ham", "-1.2"),
        ("m2@x", "2024-05-02", "spam", "9"),
        ("m3@x", "2024-05-03", "", ""),
        ("m4@x", "2024-05-04", "spam", ""),
    ]


def test_spamds_children_do_not_swap_scores(cli, write):
    lines = [
        (1, "clean message (1.9/5.0) for u:1 in 1 seconds"),
        (2, "identified spam (7.5/5.0) for u:1 in 1 seconds"),
        (1, "result: .  1 -  scantime=1,mid=<a@x>,autolearn=no"),
        (2, "result: Y 7 - A,B scantime=1,mid=<b@x>,autolearn=no"),
    ]
    path = write("".join(f"Dec 31 10:00:00 mx spamd[{p}]: spamd: {s}\n" for p, s in lines), "log")
    os.utime(path, (0, datetime(2025, 1, 2).timestamp()))
    cli("extract", path, "-o", "out.csv")
    rows = [(row["id"], row["date"], row["spamassassin_score"]) for row in read_csv("out.csv")]
    assert rows == [("a@x", "2024-12-31", "1.9"), ("b@x", "2024-12-31", "7.5")]


def test_truth_comes_from_folders_by_message_id():
    ham, spam = (list(FORMATS.glob(f"messages/*-{truth}-*")) for truth in ("ham", "spam"))
    ham = [path for path in ham if path.name[3:6] == "ham"]
    spam = [path for path in spam if path.name[3:7] == "spam"]
    result = ff.evaluate(data=RSPAMD, ham=ham, spam=spam)
    assert (cells(result), result.unlabelled) == ((4, 0, 0, 3), 1)  # 08 has no Message-ID
    assert "unmatched-labels" in codes(result)
    both = ff.compare(data=[SPAMD, RSPAMD], ham=ham, spam=spam)
    assert {name: cells(r) for name, r in both.filters.items()} == dict.fromkeys(
        ("spamassassin", "rspamd"), (4, 0, 0, 3)
    )


def test_truth_comes_from_a_table(cli, write):
    labels = write("Message-ID;Label\n<sample03.7f3a@example.org>;ham\nother;spam\n")
    found = cli("report", SPAMD, "--truth-from", labels, "--json").json
    assert (found["unlabelled"], found["filters"]["spamassassin"]["counts"]["fp"]) == (7, 1)
    cli("report", SPAMD).refused("none of the 8 rows has a truth")
    cli("report", SPAMD, "--truth-from", write("id,truth\nx,ham\n")).refused("none of the 1")


def test_a_result_that_cannot_be_read_is_counted(cli, write):
    path = write(RSPAMD.read_text().replace("(add header): [", "(add header) ", 1), "log")
    assert "first on line 3" in cli("extract", path, "-o", "out.csv").err


@given(
    st.sampled_from([path for files in REAL for path in sorted(FORMATS.glob(files))[:1]]),
    st.lists(
        st.tuples(st.integers(0, 3000), st.binary(max_size=9), st.sampled_from([1, 9000])),
        max_size=4,
    ),
)
def test_damaged_logs_give_a_result_or_a_message(cli, write, path, edits):
    text = path.read_bytes()
    for at, noise, times in edits:
        text = text[:at] + noise * times + text[at + 3 :]
    Path("out.csv").unlink(missing_ok=True)
    ran = cli("extract", write(text, "log"), "-o", "out.csv")
    if edits and ran.code:
        ran.refused("log")
    else:
        assert (ran.code, bool(read_csv("out.csv"))) == (0, True)
