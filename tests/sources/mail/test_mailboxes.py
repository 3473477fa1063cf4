import gzip
import mailbox
import re
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fourfold as ff
from fourfold.sources.mail import message
from fourfold.sources.mail.message import SkippedMessages
from fourfold.sources.mail.stores import mbox as mbox_store
from tests.support import cells, codes, flat, mail, mbox, read_csv, status

HAM_MESSAGES = [mail(status("No", 0.4), number=1), mail(status("Yes", 6), number=2), mail(number=3)]
SPAM_MESSAGES = [mail(status("Yes", 9), number=4)]


def write_mbox(write, name, texts):
    return write(mbox(*texts), name)


def write_gzipped_mbox(write, name, texts):
    return write(gzip.compress(mbox(*texts).replace("\n", "\r\n").encode()), name)


def write_eml_files(write, name, texts):
    paths = [write(text, f"{name}/{n}.eml") for n, text in enumerate(texts)]
    return paths[0].parent


def write_folder_of_mboxes(write, name, texts):
    return write(mbox(*texts), f"{name}/2024").parent


def write_maildir(write, name, texts):
    write(SPAM_MESSAGES[0], f"{name}/.Junk/cur/1")
    write("3 V1 N1", f"{name}/dovecot-uidlist")
    paths = [write(text, f"{name}/{'new' if n else 'cur'}/{n}:2,") for n, text in enumerate(texts)]
    return paths[0].parent.parent


@pytest.mark.parametrize(
    "store",
    [write_mbox, write_gzipped_mbox, write_eml_files, write_folder_of_mboxes, write_maildir],
)
def test_every_kind_of_mailbox_is_read_and_left_unchanged(write, tmp_path, store):
    def state():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}

    ham, spam = store(write, "Inbox", HAM_MESSAGES), store(write, "Junk", SPAM_MESSAGES)
    before = state()
    result = ff.evaluate(ham=ham, spam=spam)
    assert cells(result) == (1, 1, 0, 2)
    assert result.unscanned == 1
    assert {"rejected-mail", "no-header"} <= set(codes(result))
    assert state() == before


def test_a_trec_index_is_read(write):
    write(HAM_MESSAGES[0], "data/inmail.1")
    write(SPAM_MESSAGES[0], "data/inmail.2")
    index = write(
        "ham ../data/inmail.1\nspam ../data/inmail.2 u g\nspam ../data/gone.3\n", "full/index"
    )
    result = ff.evaluate(data=index)
    assert cells(result) == (1, 0, 0, 1)
    assert "not-mail" in codes(result)


@pytest.mark.parametrize(
    "body",
    [
        "From now on we meet at nine.\n",
        "\nFrom 9:00 to 10:00\nRoom: 5\n",
        "\nFrom Dana\nPS: hello\n",
    ],
)
def test_a_body_line_does_not_split_a_message(write, body):
    assert ff.evaluate(ham=write(mbox(mail(status("No", 0), body=body)), "box")).counts.tn == 1


@given(st.lists(st.integers(0, 3000), min_size=1, max_size=12))
def test_splitting_agrees_with_the_standard_library_wherever_blocks_end(write, monkeypatch, sizes):
    monkeypatch.setattr(mbox_store, "_BLOCK", 700)
    monkeypatch.setattr(mbox_store, "MOST_HEADER_BYTES", 200)
    path = write(
        mbox(*(mail(number=n, body="x" * size + "\n") for n, size in enumerate(sizes))), "box"
    )
    box, text = mailbox.mbox(path), path.read_bytes()
    found = [
        text[m.start : m.end - 1] for m in mbox_store.read_mbox(str(path), None, SkippedMessages())
    ]
    assert found == [box.get_bytes(key) for key in box.iterkeys()]
    box.close()


def test_odd_mail_does_not_stop_a_run(cli, write):
    odd = (
        b"Date: 99 Foo 0\nSubject: caf\xe9 =?x?q?=ZZ?=\nContent-Type: multipart/mixed; boundary=\n"
    )
    write(odd + status("No", 1).encode(), "in/1")
    write(mail("X-Long: " + "x" * message.MOST_HEADER_BYTES, status("Yes", 9)), "in/2")
    write(b"\x89PNG\r\n\x1a\n", "in/photo.png")
    ran = cli("extract", "in", "--headers", "spamassassin", "-o", "out.csv")
    rows = [(row["id"], row["date"], row["spamassassin_verdict"]) for row in read_csv("out.csv")]
    assert rows == [("in/1", "", "No"), ("in/2", "", "")]
    assert "photo.png" in ran.err
    assert "past 1 MiB" in ran.err


def test_extract_writes_a_table_that_reads_back(cli, write):
    dated = mail("Date: Thu, 22 Aug 2002 23:00:00 -0700", status("Yes", 9), number=9)
    ham, spam = write_mbox(write, "Inbox", HAM_MESSAGES), write_eml_files(write, "Junk", [dated])
    folders = ("--ham", ham, "--spam", spam)
    cli("extract", *folders, "-o", "out.csv")
    row = read_csv("out.csv")[-1]
    assert row.pop("place").endswith("Junk/0.eml")
    assert re.fullmatch("example.org #[0-9a-f]{8}", row.pop("sender_hash"))
    assert list(row.items()) == [
        ("id", "m9@example.org"),
        ("date", "2002-08-22"),
        ("sender_domain", "example.org"),
        ("subject", "message 9"),
        ("truth", "spam"),
        ("spamassassin_verdict", "Yes"),
        ("spamassassin_score", "9"),
        ("spamassassin_rules", "A_RULE B_RULE"),
    ]
    direct = cli("report", *folders, "--json").json
    assert cli("report", "out.csv", "--json").json["filters"] == direct["filters"]


def test_extract_does_not_write_into_a_mail_folder(cli, write):
    spam = write_eml_files(write, "Junk", SPAM_MESSAGES)
    cli("extract", "--spam", spam, "-o", "Junk/out.csv").refused("inside the input")


def test_compare_and_tune_answer_from_mail(cli, write):
    bogofilter = "X-Bogosity: Spam, tests=bogofilter, spamicity=1.0"
    ham = write_mbox(
        write, "Inbox", [mail(status("No", n % 4), bogofilter, number=n) for n in range(80)]
    )
    spam = write_mbox(write, "Junk", SPAM_MESSAGES)
    folders = ("--ham", ham, "--spam", spam, "--headers", "spamassassin")
    [pair] = cli("compare", *folders, "--headers", "bogofilter", "--json").json["pairs"]
    assert pair["tests"]["fpr"]["difference"] == -1
    assert "required_score 4" in cli("tune", *folders, "--budget", "fpr=5%", "--checked").out


def test_a_flawed_test_set_gives_warnings(write):
    ham = write_mbox(
        write, "Inbox", [HAM_MESSAGES[0], HAM_MESSAGES[0], mail(status("No", 0), number=4)]
    )
    result = ff.evaluate(ham=ham, spam=write_mbox(write, "Junk", SPAM_MESSAGES))
    assert {"duplicates", "in-both-classes", "own-labels"} <= set(codes(result))
    assert "own-labels" not in codes(
        ff.evaluate(ham=write_mbox(write, "Inbox", HAM_MESSAGES), spam=ham)
    )


def test_amavis_explains_missing_headers(write):
    tagged = mail("X-Spam-Status: No, score=3 tagged_above=2 required=6.31 tests=[A=3]")
    result = ff.evaluate(
        ham=write_mbox(write, "Inbox", [tagged, HAM_MESSAGES[2]]), headers="amavis"
    )
    assert "below its tag level" in flat(result)


def test_memory_does_not_grow_with_bodies(write):
    path = write(mbox(mail(body="a line of text\n" * 6_000_000), HAM_MESSAGES[0]), "box")
    tracemalloc.start()
    assert len(list(mbox_store.read_mbox(str(path), None, SkippedMessages()))) == 2
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < path.stat().st_size / 3


@given(st.lists(st.tuples(st.integers(0, 700), st.binary(max_size=20)), max_size=5))
def test_damaged_mail_gives_a_result_or_an_input_error(cli, write, edits):
    text = mbox(*HAM_MESSAGES).encode()
    for at, noise in edits:
        text = text[:at] + noise + text[at + 5 :]
    ran = cli("report", "--ham", write(text, "box"), "--json")
    if edits and ran.code:
        ran.refused()
    else:
        counts = ran.json["filters"]["spamassassin"]["counts"]
        assert ran.code == 0
        assert counts["tp"] + counts["fn"] == 0
        assert 1 <= counts["fp"] + counts["tn"] <= len(HAM_MESSAGES)


def test_a_class_with_no_mail_is_an_error(cli, write):
    write(HAM_MESSAGES[0], "Inbox/2024/1")
    cli("report", "--ham", "Inbox", "--spam", write_mbox(write, "Junk", SPAM_MESSAGES)).refused(
        "Inbox: there is no mail", "2024"
    )
