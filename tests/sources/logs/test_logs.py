import gzip
import json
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
# Predictions and scores for the messages 01 to 08.
REAL_LOG_RESULTS = {
    "spamassassin/spamd.log": ("No|No|Yes|Yes|Yes|Yes|No|No", [1.3, 0.4, 18.3, 20.6, 1001.3, 18.3, 1.3, 1.9]),
    "spamassassin/mass-check-*.log": ("No|No|Yes|Yes|Yes|Yes|No|No", [1, 0, 18, 20, 1001, 18, 1, 1]),
    "rspamd/rspamd.log": (ACTIONS, [-2.48, 0.18, 12.87, 19.72, 15, 12.87, 2.51, 4.5]),
    "rspamd/rspamc-compact.jsonl": (ACTIONS, SCORES),
    "rspamd/json/*.json": (ACTIONS, SCORES),
    "rspamd/corpustest-results.log": (ACTIONS, SCORES),
    "rspamd/history-without-redis.json": ("no action|no action|add header|reject|reject|add header|add header|greylist", [1, 1.19, 6.775, 16.825, 15, 6.775, 6, 4.5]),
    # It keeps no GTUBE, and message 01 was sent with a login.
    "rspamd/history.json": ("no action|add header|reject|add header|add header|greylist", [1.19, 6.775, 16.825, 6.775, 6, 4.5]),
    "spampd/mail.log": ("No|No|Yes|Yes|Yes|Yes|No|No", [1.3, 0.4, 18.25, 20.58, 1001.3, 18.25, 1.3, 1.85]),
    "amavis/mail.log": ("ham|ham|spam|spam|spam|spam|ham|ham", [2.3, 1.401, 21.254, 22.577, 1002.3, 21.254, 2.3, 2.852]),
}  # fmt: skip
AMAVIS_LOG = "".join(
    f"2024-05-0{n}T10:00:00+02:00 mx amavis[7]: (00007-0{n}) {what} {{Relayed}}, [192.0.2.1] "
    f"<a@example.org> -> <b@example.org>, Message-ID: <m{n}@x>, mail_id: q, Hits: {hits}, size: 9, 5 ms\n"
    for n, (what, hits) in enumerate(
        [("Passed CLEAN", -1.2), ("Passed SPAM", 9), ("Blocked INFECTED (X)", "-"), ("Passed SPAMMY", "5..7")], 1
    )
)  # fmt: skip


def make_syslog(program, *lines):
    return "".join(
        f"Mar  2 10:00:{at:02} mx {program}[7]: {line}\n" for at, line in enumerate(lines)
    )


def rspamd_line(identity, action, score, time="10:00:00", sender="a@example.org"):
    return (
        f"2026-03-02 {time} #8(normal) <a>; task; rspamd_task_write_log: id: <{identity}>, from: <{sender}>, "
        f"(default: T ({action}): [{score}/15.00] [A({score}){{}}]), len: 7\n"
    )


MILTER_PREFIX = "END-OF-MESSAGE from a.example.org[192.0.2.7]"
POSTFIX_LOG = make_syslog(
    "postfix/cleanup",
    "AAAA1: message-id=<sent@x>",
    "4XyZ1234abcd5678: message-id=<rejected@x>",
    "AAAA1: resent-message-id=<other@x>",
    f"4XyZ1234abcd5678: milter-reject: {MILTER_PREFIX}: 5.7.1 Spam; from=<a@b.org> to=<c@d>",
    "AAAA1: to=<c@d>, relay=r, dsn=2.0.0, status=sent (250 Saved)",
    "AAAA1: to=<e@d>, relay=r, dsn=2.0.0, status=sent (250 Saved)",
    "AAAA1: message-id=<retried@x>",
    f"AAAA1: milter-reject: {MILTER_PREFIX}: 4.7.1 Try again later; from=<a@b.org> to=<c@d>",
    "BBBB2: message-id=<retried@x>",
    "BBBB2: from=<a@b.org>, size=7, nrcpt=1 (queue active)",
    "BBBB2: to=<c@d>, relay=r, dsn=2.0.0, status=sent (250 Saved)",
    "CCCC3: message-id=<held@x>",
    f"CCCC3: milter-hold: {MILTER_PREFIX}: milter triggers HOLD action; from=<a@b.org>",
    "CCCC3: to=<c@d>, relay=r, dsn=2.0.0, status=sent (250 Saved)",
    "DDDD4: message-id=<deferred@x>",
    f"DDDD4: milter-reject: {MILTER_PREFIX}: 4.7.1 Try again later; from=<a@b.org> to=<c@d>",
    "EEEE5: message-id=<discarded@x>",
    f"EEEE5: milter-discard: {MILTER_PREFIX}: milter triggers DISCARD action; from=<a@b.org>",
    "FFFF6: message-id=<queued@x>",
)
TRUNCATED_AMAVIS_LOG = make_syslog(
    "amavis",
    "(07-01) Passed SPAMMY {RelayedTagged}, <a@b.org> -> <c@d>,<e@d>, Messa...",
    "(08-01) Passed CLEAN {Relayed}, <a@b.org> -> <c@d>, Message-ID: <two@x>, Hits: 1, size: 7",
    "(07-01) ...ge-ID: <one@x>, mail_id: q, Hits: 7....",
    "(07-01) ...25, size: 7",
    "(07-01) Passed SPAMMY, <a@b.org> -> <c@d>, Hits: 7.25, tag=2, tag2=6.31, kill=20, L/Y/Y/0",
    "(07-01) Passed SPAMMY, <a@b.org> -> <e@d>, Hits: 7.25, tag=2, tag2=6.31, kill=20, L/Y/Y/0",
)
PROXMOX_LOG = make_syslog(
    "pmg-smtp-filter",
    "A1B2C3D4: new mail message-id=<one@x>#012",
    "B1B2C3D4: new mail message-id=<two@x>#012",
    "B1B2C3D4: SA score=0/5 time=0.9 bayes=undefined autolearn=disabled hits=AWL(-0.3)",
    "A1B2C3D4: SA score=12/5 time=0.9 bayes=undefined autolearn=disabled hits=A(0.1),B(12.4)",
    "A1B2C3D4: moved mail for <c@d> to spam quarantine - 2042C (rule: Quarantine/Mark Spam)",
    "A1B2C3D4: accept mail to <e@d> (4C1D2) (rule: default-accept)",
    "A1B2C3D4: processing time: 1.1 seconds (0.9, 0.1, 0)",
    "B1B2C3D4: accept mail to <c@d> (4C1D3) (rule: default-accept)",
    "C1B2C3D4: new mail message-id=<three@x>#012",
    "C1B2C3D4: block mail to <c@d> (rule: Blocklist)",
)


def convert_to_json_log(line):
    start, _, message = line.partition("rspamd_task_write_log: ")
    seconds = datetime.fromisoformat(f"{start[:19]}Z").timestamp()
    entry = {"ts": seconds + 0.5, "function": "rspamd_task_write_log", "message": message.strip()}
    return json.dumps(entry) + "\n"


# A piece of each kind of log, which tests/products/test_any_bytes.py damages.
SAMPLES = [
    *(sorted(FORMATS.glob(files))[0].read_text()[:3000] for files in REAL_LOG_RESULTS),
    convert_to_json_log(rspamd_line("a@x", "reject", 16)),
    AMAVIS_LOG,
    POSTFIX_LOG,
    PROXMOX_LOG,
    TRUNCATED_AMAVIS_LOG,
    "file=a judge=spam class=ham score=-1e-3 user=u\n",
]


def run_extract(cli, *files):
    """Return each message's id, prediction and score (if any), ordered by id."""
    assert cli("extract", *files, "-o", "out.csv").code == 0
    rows = read_csv("out.csv")
    own = [name for name in rows[0] if name.endswith(("_verdict", "_score"))]
    return sorted(" ".join(row[name] for name in ("id", *own)).strip() for row in rows)


def test_postfix_is_joined_by_queue_id(cli, write):
    assert run_extract(cli, write(POSTFIX_LOG, "mail.log")) == [
        "deferred@x soft reject",
        "discarded@x discard",
        "held@x quarantined",
        "queued@x",
        "rejected@x rejected",
        "retried@x delivered",
        "sent@x delivered",
    ]


def test_the_filters_own_lines_take_precedence_over_postfix(cli, write):
    assert run_extract(cli, write(POSTFIX_LOG + TRUNCATED_AMAVIS_LOG, "mail.log")) == [
        "one@x spam 7.25",
        "two@x ham 1",
    ]


def test_a_message_counts_once_with_its_last_outcome_whatever_the_order_of_files(cli, write):
    old = (
        rspamd_line("a", "soft reject", 7)
        + rspamd_line("b", "soft reject", 5) * 2
        + rspamd_line("c", "no action", 1)
        + rspamd_line("d", "reject", 20, sender="x@other.org")
    )
    new = (
        rspamd_line("a", "add header", 8, "10:09:00")
        + rspamd_line("c", "add header", 6, "10:09:01")
        + rspamd_line("d", "no action", 0, "10:09:02")
    )
    assert run_extract(cli, write(new, "rspamd.log"), write(old, "rspamd.log.1")) == [
        "a add header 8",
        "b soft reject 5",
        "c add header 6",
        "d no action 0",
        "d reject 20",  # another sender's, under the same id
    ]


def test_a_custom_action_is_named_and_keeps_its_score(write):
    spam = write(rspamd_line("a", "phishing", 9.8) + rspamd_line("b", "reject", 20), "log")
    result = ff.evaluate(spam=spam)
    assert result.counts.tp == 1
    assert result.unsure == 1
    assert warned(result)["own-action"]
    assert '"phishing"' in flat(result)
    assert ff.evaluate(spam=spam, threshold=6).counts.tp == 2


def test_a_timed_out_scan_gives_a_warning(write):
    line = "spamd: result: .  2 - A,TIME_LIMIT_EXCEEDED scantime=300.1,mid=<a@x>,autolearn=no"
    assert warned(ff.evaluate(spam=write(make_syslog("spamd", line), "log")))["partial-scans"]


@pytest.mark.parametrize("separator", ",;")
def test_a_microsoft_message_trace_is_read(cli, write, separator):
    outcomes = (
        "a Expanded|a Delivered|b Quarantined|b Delivered|c FilteredAsSpam|d Pending|e Failed"
    )
    lines = ["Received,SenderAddress,RecipientAddress,Subject,Status,MessageId"]
    for identity, outcome in map(str.split, outcomes.split("|")):
        lines.append(f"3/14/2026 10:00:00 AM,a@b.org,c@d,Hello,{outcome},<{identity}>")
    trace = write("#TYPE Deserialized.MessageTrace\n" + "\n".join(lines).replace(",", separator))
    assert run_extract(cli, trace, "--since", "2026-03-14") == [
        "a ham",
        "b spam",
        "c spam",
        "d",
        "e",
    ]


@pytest.mark.parametrize("files", REAL_LOG_RESULTS)
def test_real_logs_give_the_expected_predictions_and_scores(cli, files):
    name = files.split("/")[0]
    assert cli("extract", *FORMATS.glob(files), "-o", "out.csv").code == 0
    found = sorted((float(r[f"{name}_score"]), r[f"{name}_verdict"]) for r in read_csv("out.csv"))
    verdicts, scores = REAL_LOG_RESULTS[files]
    expected = sorted(zip(scores, verdicts.split("|"), strict=True))
    assert found == [(pytest.approx(score, abs=0.0051), verdict) for score, verdict in expected]


def test_logs_that_include_ground_truth_are_read(write):
    assert cells(ff.evaluate(data=list(FORMATS.glob("spamassassin/mass-check-*")))) == (4, 0, 0, 4)
    assert cells(ff.evaluate(data=FORMATS / "rspamd/corpustest-results.log")) == (4, 0, 0, 4)
    trec = "file=a judge=spam class=ham score=-1e-3 user=u\nb judge=ham class=ham score=-2\n"
    result = ff.evaluate(data=write(trec, "results"))
    assert cells(result) == (0, 0, 1, 1)
    assert result["auc"].value == 1


def test_a_gzipped_amavis_log_is_read(cli, write):
    cli("extract", write(gzip.compress(AMAVIS_LOG.encode()), "mail.log.1.gz"), "-o", "out.csv")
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
    os.utime(path, (0, datetime(2025, 1, 2).timestamp()))  # syslog's lines have no year
    cli("extract", path, "-o", "out.csv")
    rows = [(row["id"], row["date"], row["spamassassin_score"]) for row in read_csv("out.csv")]
    assert rows == [("a@x", "2024-12-31", "1.9"), ("b@x", "2024-12-31", "7.5")]


def test_ground_truth_comes_from_folders_by_message_id():
    ham = list(FORMATS.glob("messages/??-ham-*"))
    spam = list(FORMATS.glob("messages/??-spam-*"))
    result = ff.evaluate(data=RSPAMD, ham=ham, spam=spam)
    assert cells(result) == (4, 0, 0, 3)
    assert result.unlabelled == 1  # 08 has no Message-ID
    assert "unmatched-labels" in codes(result)
    both = ff.compare(data=[SPAMD, RSPAMD], ham=ham, spam=spam)
    assert {name: cells(r) for name, r in both.filters.items()} == dict.fromkeys(
        ("spamassassin", "rspamd"), (4, 0, 0, 3)
    )


def test_ground_truth_comes_from_a_table(cli, write):
    labels = write("Message-ID;Label\n<sample03.7f3a@example.org>;ham\nother;spam\n")
    found = cli("report", SPAMD, "--truth-from", labels, "--json").json
    assert found["unlabelled"] == 7
    assert found["filters"]["spamassassin"]["counts"]["fp"] == 1
    cli("tune", SPAMD).refused("none of the 8 rows has a truth")
    cli("report", SPAMD, "--truth-from", write("id,truth\nx,ham\n")).refused("none of the 1")


def test_a_result_that_cannot_be_read_is_counted(cli, write):
    path = write(RSPAMD.read_text().replace("(add header): [", "(add header) ", 1), "log")
    assert "first on line 3" in cli("extract", path, "-o", "out.csv").err


@given(
    st.sampled_from(
        [path for files in REAL_LOG_RESULTS for path in sorted(FORMATS.glob(files))[:1]]
    ),
    st.lists(
        st.tuples(st.integers(0, 3000), st.binary(max_size=9), st.sampled_from([1, 9000])),
        max_size=4,
    ),
)
def test_damaged_logs_give_a_result_or_an_input_error(cli, write, path, edits):
    text = path.read_bytes()
    for at, noise, times in edits:
        text = text[:at] + noise * times + text[at + 3 :]
    Path("out.csv").unlink(missing_ok=True)
    ran = cli("extract", write(text, "log"), "-o", "out.csv")
    if edits and ran.code:
        ran.refused("log")
    else:
        assert ran.code == 0
        assert read_csv("out.csv")


def test_a_filters_lines_among_postfixs_are_read(cli, write):
    found = run_extract(cli, write(POSTFIX_LOG + PROXMOX_LOG, "mail.log"))
    assert found == ["one@x quarantined 12", "three@x blocked", "two@x delivered 0"]
    with_spampd = write(POSTFIX_LOG + (FORMATS / "spampd/mail.log").read_text(), "mail.log")
    assert "sample05.7f3a@example.org Yes 1001.30" in run_extract(cli, with_spampd)
    assert read_csv("out.csv")[4]["spampd_rules"] == "GTUBE RCVD_ILLEGAL_IP"


def test_postfix_is_not_taken_for_a_filter_that_it_only_hands_mail_to(cli, write):
    unknown = make_syslog("MailScanner", "Message A1.B2 from 192.0.2.7 (a@b.org) to d is spam, SBL")
    cli("report", write(POSTFIX_LOG + unknown, "mail.log")).refused(
        '"MailScanner" filters this mail'
    )
    only_sent = "".join(line for line in POSTFIX_LOG.splitlines(True) if "BBBB2" in line)
    labels = write("id,truth\nretried@x,spam\n", "labels.csv")
    cli("report", write(only_sent, "mail.log"), "--truth-from", labels).refused("holds no verdict")


@pytest.mark.parametrize(
    "wrapped",
    [
        lambda line: f"mailcowdockerized-rspamd-mailcow-1  | {line}",
        lambda line: f"\x1b[36mrspamd-mailcow-1  |\x1b[0m 2026-03-01T23:00:00.000000001Z {line}",
        lambda line: f"/var/log/old/2026-03-09/rspamd.log:{line}",
        lambda line: json.dumps({"log": line}).replace("<", "\\u003c") + "\n",
        convert_to_json_log,
        lambda line: json.dumps({"log": convert_to_json_log(line)}) + "\n",
        lambda line: f"rspamd-1  | {convert_to_json_log(line)}",
    ],
    ids=[
        "compose",
        "colour and time",
        "grep",
        "docker's file",
        "json",
        "json in docker",
        "json in compose",
    ],
)
def test_a_line_keeps_its_id_and_date_however_it_is_wrapped(cli, write, wrapped):
    log = write(wrapped(rspamd_line("2020-01-01@x", "reject", 16)), "rspamd.log")
    assert run_extract(cli, log) == ["2020-01-01@x reject 16"]
    assert read_csv("out.csv")[0]["date"] == "2026-03-02"


def test_spamds_own_file_gives_the_year(cli, write):
    line = "Mon Mar  2 10:00:00 2020 [9] info: spamd: result: Y  7 - A mid=<a@x>,bayes=1\n"
    run_extract(cli, write(line, "spamd.log"))
    assert read_csv("out.csv")[0]["date"] == "2020-03-02"


@pytest.mark.parametrize("end", ["{a;b", "{x])y", "{},BAYES_SP", "{},C(1.", ""])
def test_a_truncated_line_keeps_the_rules_before_the_cut(cli, write, end):
    start = rspamd_line("a@x", "reject", 16).partition("[A(")[0]
    log = write(f"{start}[A(9.00){{f(x);}},B(2.00){end}\n", "rspamd.log")
    assert run_extract(cli, log) == ["a@x reject 16"]
    assert read_csv("out.csv")[0]["rspamd_rules"] == "A B"
    assert "cut-lines" in codes(ff.evaluate(spam=log))


OUTGOING_MAIL_LOGS = {
    "rspamd": rspamd_line("in@x", "reject", 16)
    + rspamd_line("in2@x", "no action", 1, sender='"x, user: y"@example.org')
    + rspamd_line("out@x", "no action", 0).replace(", from:", ", user: ann, from:"),
    "amavis": make_syslog(
        "amavis",
        *(
            f"(07-0{at}) {what}, <a@b.org> -> <c@d>, Message-ID: <{name}@x>, Hits: 1, size: 7"
            for at, (what, name) in enumerate(
                [
                    ("Blocked SPAM {DiscardedInbound,Quarantined}", "in"),
                    ("Passed CLEAN {RelayedOpenRelay}", "in2"),
                    ("Passed CLEAN {RelayedOutbound}", "away"),
                    ("Passed CLEAN {RelayedInternal}", "out"),
                    ("Passed CLEAN {RelayedInbound}", "out"),  # again, once it is signed
                ]
            )
        ),
    ),
    "postfix": make_syslog(
        "postfix/smtpd",
        "AAAA1: message-id=<in@x>",
        f"AAAA1: milter-reject: {MILTER_PREFIX}: 5.7.1 Spam; from=<a@b.org> to=<c@d>",
        "AAAA2: client=a[192.0.2.7], sasl_method=PLAIN, sasl_username=ann",
        "AAAA2: message-id=<out@x>",
        "AAAA2: to=<c@d>, relay=r, dsn=2.0.0, status=sent (250 Saved)",
        "AAAA2: message-id=<in2@x>",
        "AAAA2: to=<c@d>, relay=r, dsn=2.0.0, status=sent (250 Saved)",
    ),
}


@pytest.mark.parametrize("name", OUTGOING_MAIL_LOGS)
def test_outgoing_mail_is_excluded_and_its_labels_are_not_reported_as_unmatched(write, name):
    truths = {"id": ["in@x", "in2@x", "out@x"], "truth": ["spam", "ham", "ham"]}
    result = ff.evaluate(data=write(OUTGOING_MAIL_LOGS[name], "mail.log"), truth_from=truths)
    assert cells(result) == (1, 0, 0, 1)
    assert result.unscanned == 0
    assert "outgoing-mail" in codes(result)
    assert "unmatched-labels" not in codes(result)


def test_a_log_of_outgoing_mail_alone_is_read_and_says_so(write):
    result = ff.evaluate(ham=write(OUTGOING_MAIL_LOGS["rspamd"].splitlines()[-1], "rspamd.log"))
    assert cells(result) == (0, 0, 0, 1)
    assert "outgoing-mail" in warned(result)


def test_rspamds_history_is_read_however_it_was_saved(cli, write):
    history = json.loads((FORMATS / "rspamd/history.json").read_text())
    expected, rows = run_extract(cli, FORMATS / "rspamd/history.json"), history["rows"]
    assert read_csv("out.csv")[1]["sender_domain"] == "example.org"
    for text in (json.dumps(history, indent=2), json.dumps(rows), "\n".join(map(json.dumps, rows))):
        found = run_extract(cli, write(text, "saved.json"))
        assert len(found) == 6
        assert found[1:] == expected[1:]  # the first has its place for an id
