"""`run` against real spamd, rspamd and bogofilter, held to their own clients."""

import json
import os
import shutil
import signal
import subprocess

import pytest

import fourfold as ff
from fourfold.filters.journal import Journal
from fourfold.products.cleaning import strip_filter_marks
from tests import daemons
from tests.support import FORMATS, cells, codes, mail, maildir, mbox, program, read_csv

MESSAGE_PATHS = sorted((FORMATS / "messages").iterdir())
PATHS_BY_CLASS = {
    truth: [p for p in MESSAGE_PATHS if p.name[3:].startswith(truth)] for truth in ("ham", "spam")
}

AS_RECEIVED = (
    "--rcpt",
    "robin@example.org",
    "--helo",
    "out.example.org",
    "--hostname",
    "out.example.org",
)


def run_native_client(command):
    """Run the filter's own client on each message, in the order of a run's table."""
    return [
        subprocess.run(
            command, input=strip_filter_marks(path.read_bytes()), capture_output=True
        ).stdout.decode()
        for path in PATHS_BY_CLASS["ham"] + PATHS_BY_CLASS["spam"]
    ]


def test_spamd_over_tcp_and_a_socket_agrees_with_spamc(tmp_path):
    with daemons.spamd() as (port, path):
        spamc = [program("spamc"), "-c", "-d", "127.0.0.1", "-p", str(port)]
        filters = {"tcp": f"spamd:127.0.0.1:{port}", "unix": f"spamd:{path}"}
        ff.run(
            **PATHS_BY_CLASS,
            filter=filters | {"c": "command:" + " ".join(spamc)},
            output=tmp_path / "r.csv",
        )
        (tmp_path / "open.eml").write_text(mail(body="No line end"))
        unterminated = ff.run(ham=tmp_path / "open.eml", filter=filters, timeout=10)
        assert unterminated.filters["tcp"].unscanned == 0
        expected = [answer.partition("/")[0] for answer in run_native_client(spamc)]
    rows = read_csv(tmp_path / "r.csv")
    for name in ("tcp", "unix", "c"):
        assert [row[f"{name}_score"] for row in rows] == expected
    assert [row["tcp_verdict"] for row in rows] == ["No"] * 4 + ["Yes"] * 4
    assert "GTUBE" in rows[6]["tcp_rules"].split()
    with pytest.raises(ff.InputError, match="0/0"):  # spamc's exit code still says ham
        ff.run(**PATHS_BY_CLASS, filter={"c": "command:" + " ".join(spamc)})


def test_rspamd_agrees_with_rspamc_and_its_death_stops_the_run(tmp_path, monkeypatch):
    with daemons.rspamd(detects_language=True) as (port, process):
        replies = run_native_client(
            [program("rspamc"), "--json", "-h", f"127.0.0.1:{port}", *AS_RECEIVED]
        )
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{daemons.free_port()}")
        filters = {"r": f"rspamd:http://127.0.0.1:{port}"}
        ff.run(**PATHS_BY_CLASS, filter=filters, output=tmp_path / "r.csv")

        def killer(_):
            os.killpg(process.pid, signal.SIGKILL)
            return 0

        with pytest.raises(ff.InputError, match='"r" is not working: cannot connect'):
            ff.run(**PATHS_BY_CLASS, filter={"first": killer} | filters)
    rows = read_csv(tmp_path / "r.csv")
    for row, reply in zip(rows, map(json.loads, replies), strict=True):
        assert row["r_verdict"] == reply["action"]
        assert float(row["r_score"]) == reply["score"]
        assert row["r_rules"].split() == sorted(reply["symbols"])
        assert row["r_version"][0].isdigit()
    assert any(row["r_rules"] for row in rows[:4])
    assert "SPAM_FLAG" not in rows[2]["r_rules"]  # the upstream header did not leak


def test_bogofilter_agrees_with_itself_and_its_database_is_never_trained(tmp_path):
    own = [program("bogofilter"), "-d", tmp_path / "own"]
    for flag, path in (("-n", MESSAGE_PATHS[0]), ("-s", MESSAGE_PATHS[2])):
        subprocess.run([*own, flag], input=path.read_bytes(), check=True)
    before = (tmp_path / "own" / "wordlist.db").read_bytes()
    filters = f"b=bogofilter:{tmp_path}/own"
    ff.run(**PATHS_BY_CLASS, filter=filters, output=tmp_path / "r.csv")
    scores = [row["b_score"] for row in read_csv(tmp_path / "r.csv")]
    assert scores == [answer.strip() for answer in run_native_client([*own, "-TT"])]
    assert "repeats-training" in codes(ff.run(**PATHS_BY_CLASS, filter=filters, train="50%"))
    assert (tmp_path / "own" / "wordlist.db").read_bytes() == before


@pytest.mark.parametrize("how", [{"online": True}, {"train": 0.5}])
def test_training_resumes_to_the_same_table(tmp_path, write, monkeypatch, how):
    program("bogofilter")

    def write_mailbox(truth, words, days):
        texts = (
            mail(f"Date: {n} Aug 2002 10:00 +0000", number=n, body=f"{words} w{n}\n") for n in days
        )
        return write(mbox(*texts), truth)

    folders = {
        "ham": write_mailbox("ham", "patch build", range(1, 13, 2)),
        "spam": write_mailbox("spam", "cheap pills", range(2, 13, 2)),
    }

    def scores(name):
        ff.run(**folders, filter="b=bogofilter:", output=tmp_path / name, jobs=1, **how)
        return [(row["id"], row["b_score"]) for row in read_csv(tmp_path / name)]

    whole = scores("whole.csv")
    (_, last_ham), (_, last_spam) = whole[-2:]
    assert float(last_ham) < 0.1
    assert float(last_spam) > 0.9
    record = Journal.record

    def interrupted(self, name, outcomes):
        record(self, name, dict(list(outcomes.items())[:3]))
        if len(self.outcomes(name)) >= 3:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Journal, "record", interrupted)
        scores("resumed.csv")
    shutil.rmtree(tmp_path / "resumed.csv.run" / "filter-0")  # whatever became of its database
    assert scores("resumed.csv") == whole


def test_rspamds_controller_wants_its_password(monkeypatch):
    with daemons.rspamd(worker="controller", more='password = "w0rd";') as (port, _):
        filters = f"r=rspamd:127.0.0.1:{port}"
        with pytest.raises(ff.InputError, match=r"controller.*FOURFOLD_RSPAMD_PASSWORD"):
            ff.run(**PATHS_BY_CLASS, filter=filters)
        monkeypatch.setenv("FOURFOLD_RSPAMD_PASSWORD", "w0rd")
        assert ff.run(**PATHS_BY_CLASS, filter=filters).filters["r"].unscanned == 0


def make_delivered_message(number, recipient, *fields):
    return mail(
        "Return-Path: <bob@example.net>",
        "Received: from mx.example.org ([127.0.0.1]) by store with LMTP",
        f"Received: from helo.example.net (out.example.net [203.0.113.5]) by mx with ESMTP for <{recipient}>",
        "Received: from forged (forged [198.51.100.1]) by out.example.net with ESMTP",
        *fields,
        number=number,
    )


RULES_WORTH_7_AND_5 = (
    'SEVEN { re = "X-Seven=/yes/H"; score = 7; } FIVE { re = "X-Five=/yes/H"; score = 5; }'
)


def test_a_replay_is_not_greylisted_and_leaves_no_trace(write, tmp_path):
    log = tmp_path / "log"
    files = {
        "logging.inc": f'type = "file"; filename = "{log}"; level = "info"; log_format = "$mid";'
    }
    spam = write(
        mbox(*(make_delivered_message(n, "ann@example.org", "X-Seven: yes") for n in range(9))),
        "spam",
    )
    with (
        daemons.redis() as (sections, keys),
        daemons.rspamd(
            rules=RULES_WORTH_7_AND_5, stock_rules=False, sections=sections, files=files
        ) as (port, _),
    ):
        for _ in range(2):
            result = ff.run(spam=spam, filter=f"r=rspamd:127.0.0.1:{port}")
            assert result.filters["r"].counts.tp == 9
        assert keys() == []
        assert "rspamd_task_write_log" not in log.read_text()

        # The same message from a mail server shows that this rspamd does greylist and log.
        message = make_delivered_message(1, "a@example.org", "X-Seven: yes")
        envelope = {"IP": "203.0.113.5", "From": "bob@example.net", "Rcpt": "ann@example.org"}
        assert daemons.post(port, "/checkv2", message, **envelope)["action"] == "soft reject"
        assert keys()
        assert "rspamd_task_write_log" in log.read_text()


@pytest.mark.parametrize(
    "condition",
    [
        'rcpt = "@example.org";',
        'rcpt = "@example.org"; from = "@example.net"; ip = "203.0.113.5"; hostname = "out.example.net";',
    ],
    ids=["recipient", "all of it"],
)
def test_rspamds_settings_for_one_domain_apply(tmp_path, condition):
    for domain in ("example.org", "example.com"):
        maildir(
            tmp_path / "vmail" / domain / "ann",
            make_delivered_message(domain, f"ann@{domain}", "X-Five: yes"),
        )
    sections = f"""modules {{ path = "$PLUGINSDIR/settings.lua"; }}
        settings {{ strict {{ {condition} apply {{ actions {{ "add header" = 4.5; }} }} }} }}"""
    with daemons.rspamd(rules=RULES_WORTH_7_AND_5, stock_rules=False, sections=sections) as (
        port,
        _,
    ):
        filters = f"r=rspamd:127.0.0.1:{port}"
        ff.run(mailboxes=tmp_path / "vmail", filter=filters, output=tmp_path / "r.csv")
    assert [row["r_verdict"] for row in read_csv(tmp_path / "r.csv")] == ["greylist", "add header"]


def test_spamd_scans_as_the_mailboxs_owner_unless_another_user_is_named(tmp_path):
    for user in ("ann", "bob"):
        maildir(
            tmp_path / "vmail/example.org" / user,
            make_delivered_message(user, "info@example.org", "X-Three: yes"),
        )

    def verdicts(user):
        filters = f"s=spamd:{user}127.0.0.1:{port}"
        ff.run(mailboxes=tmp_path / "vmail", filter=filters, output=tmp_path / "r.csv")
        return [row["s_verdict"] for row in read_csv(tmp_path / "r.csv")]

    with daemons.shared_folder() as users:
        (users / "ann@example.org").mkdir()
        (users / "ann@example.org/user_prefs").write_text("required_score 2\n")
        rule = "header THREE X-Three =~ /yes/\nscore THREE 3\n"
        with daemons.spamd(rule, stock_rules=False, users=users) as (port, _):
            assert verdicts("") == ["Yes", "No"]
            assert verdicts("ann@example.org@") == ["Yes", "Yes"]
            assert verdicts("@") == ["No", "No"]


@pytest.mark.parametrize(("learns", "rule"), [(0, "BAYES_50"), (1, "BAYES_50"), (1, "UNTRAINED")])
def test_a_spamd_whose_bayes_would_learn_from_the_replay_is_refused(write, learns, rule):
    ham = write(mbox(*(mail(number=n) for n in range(20))), "ham")
    with daemons.shared_folder() as folder:
        lines = f"""use_bayes 1\nbayes_auto_learn {learns}\nbayes_path {folder}/bayes
            add_header all Status "_YESNO_, autolearn=_AUTOLEARN_"
            header {rule} exists:From\nscore {rule} {0.8 if "BAYES" in rule else -1}\n"""
        with daemons.spamd(lines, stock_rules=False) as (port, _):
            filters = f"s=spamd:127.0.0.1:{port}"
            if learns:
                with pytest.raises(ff.InputError, match="bayes_auto_learn 0"):
                    ff.run(ham=ham, filter=filters)
            else:
                assert ff.run(ham=ham, filter=filters).filters["s"].counts.tn == 20


def test_a_command_finds_the_envelope_in_its_environment(write):
    is_ours = 'test "$FOURFOLD_RECIPIENT $FOURFOLD_CLIENT_ADDRESS" = "a@example.org 203.0.113.5"'
    spam = write(
        mbox(
            make_delivered_message(1, "a@example.org"), make_delivered_message(2, "b@example.org")
        ),
        "spam",
    )
    result = ff.run(spam=spam, filter=f"c=command:sh -c '{is_ours} && echo spam || echo ham'")
    assert cells(result.filters["c"]) == (1, 0, 1, 0)
