"""A review, through a real pseudo-terminal."""

import shutil
import signal
import sys
from pathlib import Path

import openpyxl
import pytest

from fourfold.sources.mail.stores import imap_session
from tests import daemons
from tests.analyses.sample.support import ReviewTerminal, open_session
from tests.support import FORMATS, maildir, mbox, read_csv, scanned


def make_message(number, score):
    """The body is longer than a screen, and has escape codes that must not reach the terminal."""
    body = f"Body of {number}.\x1b]0;owned\x07\x1b[31m\n" + "".join(
        f"line {n}\n" for n in range(30)
    )
    tag = "***SPAM*** " if score > 5 else ""
    return scanned(score, number, body=body).replace("Subject: ", f"Subject: {tag}")


@pytest.fixture
def sampled_mailbox(cli, tmp_path):
    maildir(tmp_path / "vmail/a", make_message(1, 1.25), make_message(2, 1.25))
    maildir(tmp_path / "vmail/a/.Junk", make_message(3, 7.75), make_message(4, 7.75))
    for name in ("s.csv", "s.xlsx"):
        assert cli("sample", "--mailboxes", "vmail", "--size", 4, "-o", name).code == 0
    return tmp_path / "vmail/a"


def read_sheet_labels():
    return [row["truth"] for row in read_csv("s.csv")]


def read_previews(sheet="s.csv", **options):
    """Return the start of each message's text, in sorted order."""
    session = open_session(sheet, **options)
    return sorted(session.preview_at(at).text[:9] for at in range(len(session)))


ALL_BODIES = [f"Body of {n}" for n in (1, 2, 3, 4)]
NOT_FOUND = "(The mess"  # how the notice of a missing message starts


def test_a_review_is_blind_survives_a_kill_and_ends_with_the_report(sampled_mailbox):
    order, before = [row["subject"] for row in read_csv("s.csv")], Path("s.csv").read_bytes()
    terminal = ReviewTerminal("s.csv")
    first = terminal.shows("Message 1 of 4")
    assert f"Subject: {order[0]}" in first
    assert "a@Example.org" in first
    assert "line 29" not in first
    assert "Body of" not in terminal.press("m", "line 29")
    # Pasted text is no answer, so only the last key counts.
    terminal.press("\x1b[200~sshh\x1b[201~s", "1 answered, 3 to go")
    assert order[0] in terminal.press("b", "marked as spam")
    assert order[2] in terminal.press("h ", "Message 3 of 4")
    terminal.press("s", "Message 4 of 4")
    terminal.process.kill(signal.SIGKILL)
    assert read_sheet_labels() == ["ham", "", "spam", ""]
    for hidden in (b"SPAM", b"Junk", b"7.75", b"1.25", b"A_RULE", b"\x1b]0", b"\x1b[31m"):
        assert hidden not in terminal.raw

    terminal = ReviewTerminal("s.csv")
    assert order[1] in terminal.shows("2 answered")
    status, printed = terminal.end("hs")
    assert status == 0
    assert "The filter stops" in printed
    assert read_sheet_labels() == ["ham", "ham", "spam", "spam"]
    unlabelled = Path("s.csv").read_bytes().replace(b"\nham,", b"\n,").replace(b"\nspam,", b"\n,")
    assert unlabelled == before


def test_undo_takes_the_last_answers_back_one_by_one(sampled_mailbox):
    session = open_session()
    session.answer("ham")
    session.answer("spam")
    session.undo()
    assert session.at == 1
    assert read_sheet_labels() == ["ham", "", "", ""]
    session.undo()
    session.answer("spam")
    assert session.at == 1
    assert read_sheet_labels() == ["spam", "", "", ""]


def test_it_refuses_what_it_cannot_review(sampled_mailbox, cli, write, monkeypatch):
    cli("review", "s.csv").refused("needs a terminal")
    for stream in (sys.stdin, sys.stdout):
        monkeypatch.setattr(stream, "isatty", lambda: True, raising=False)
    cli("review", write("id,truth,verdict\na,,spam\n")).refused("no review sheet")
    cli("review", write("id,truth\na,perhaps\n")).refused("line 2", "perhaps")
    lines = Path("s.csv").read_text().splitlines()
    cli("review", write("\n".join(lines[:-1]))).refused("deleted")


def test_a_message_that_has_moved_is_found_and_one_that_is_gone_has_its_cells(sampled_mailbox):
    session = open_session()
    assert read_previews() == ALL_BODIES
    kept, gone = sorted((sampled_mailbox / ".Junk/cur").iterdir())
    kept.rename(maildir(sampled_mailbox / ".Archive") / "cur/another name")
    gone.write_text(make_message(9, 1))
    shutil.move(next((sampled_mailbox / "cur").iterdir()), sampled_mailbox / ".Junk/new")
    assert read_previews() == [NOT_FOUND, *ALL_BODIES[:3]]
    assert sorted(session.preview_at(at).fields["Subject"] for at in range(4))[3] == "message 4"
    sampled_mailbox.parent.rename("elsewhere")
    assert read_previews() == [NOT_FOUND] * 4
    assert read_previews(mailboxes="elsewhere") == [NOT_FOUND, *ALL_BODIES[:3]]


def test_mail_is_found_in_a_compacted_mbox_and_from_another_working_folder(cli, write, monkeypatch):
    write(mbox(*(make_message(n, n * 2) for n in (1, 2, 3, 4))), "Inbox")
    cli("sample", "Inbox", "--size", 4, "-o", "s.csv")
    write(mbox(make_message(4, 8), make_message(2, 4)), "Inbox")
    write(mbox(make_message(3, 6), make_message(1, 2)), "Kept")
    sheet = Path("s.csv").absolute()
    monkeypatch.chdir(write("", "other/file").parent)
    assert read_previews(sheet) == ALL_BODIES


@pytest.mark.parametrize("kind", ["report_safe_0", "report_safe_1"])
def test_spamassassins_own_report_is_never_shown(cli, kind):
    cli("sample", FORMATS / "spamassassin" / kind, "--size", 8, "-o", "s.csv")
    shown = str(list(map(open_session().preview_at, range(8))))
    assert "GTUBE" in shown
    for words in ("Spam detection", "Content analysis", "not found", "X-Spam"):
        assert words not in shown


def test_a_table_shows_its_text_and_no_other_column(cli, write):
    write(
        "id,verdict,folder,why,text\nspam/1,spam,Junk,a scam,You won\nham/1,ham,Inbox,fine,Lunch?\n"
    )
    cli("sample", "results.csv", "--size", 2, "-o", "s.csv")
    previews = list(map(open_session().preview_at, range(2)))
    assert sorted(preview.text for preview in previews) == ["Lunch?", "You won"]
    assert not any(value for preview in previews for value in preview.fields.values())


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_a_csv_file_keeps_every_other_byte(write, encoding):
    text = 'Our review\r\n\r\nID;"Subject"; Truth\r\n1;"a;""b""\r\nc";{}\r\n;;\r\n 2;café;{}'
    path = write(text.format("", '"Spam"').encode(encoding))
    path.chmod(0o640)
    session = open_session(path, encoding="utf-16" if encoding == "utf-16" else None)
    session.deck.sheet.write_label("1", "ham")
    session.deck.sheet.write_label("2", None)
    assert path.read_bytes() == text.format("ham", "").encode(encoding)
    assert path.stat().st_mode & 0o777 == 0o640


def test_a_workbook_keeps_its_other_cells_and_may_be_sorted_meanwhile(sampled_mailbox):
    session = open_session("s.xlsx")
    session.answer("spam")
    book = openpyxl.load_workbook("s.xlsx")
    page = book.active
    first, second = page["B2"].value, page["B3"].value
    page.move_range("A2:K2", rows=4)
    page["M1"], page["M3"], page["A3"].font = "notes", "=1+1", openpyxl.styles.Font(italic=True)
    book.save("s.xlsx")
    session.answer("ham")
    page = openpyxl.load_workbook("s.xlsx").active
    assert {row[1]: row[0] for row in page.values if row[0]} == {
        "id": "truth",
        first: "spam",
        second: "ham",
    }
    assert page["M3"].value == "=1+1"
    assert page["A3"].font.italic


def test_mail_on_a_real_imap_server_is_fetched_only_with_permission(cli, monkeypatch):
    with daemons.dovecot("secret") as server:
        home = maildir(
            server.mail / "example.org/a", *(make_message(n, n * 2) for n in (1, 2, 3, 4)), flags=""
        )
        maildir(home / ".Junk")
        daemons.hand_over(server.mail)
        monkeypatch.setenv("SSL_CERT_FILE", str(server.certificate))
        monkeypatch.setenv(imap_session.PASSWORD, "secret")
        cli(
            "sample",
            f"imaps://a@example.org@127.0.0.1:{server.port}/INBOX",
            "--size",
            4,
            "-o",
            "s.csv",
        )
        assert read_previews() == [NOT_FOUND] * 4
        shutil.move(next(home.glob("[cn]*/17*")), home / ".Junk/new")
        terminal = ReviewTerminal("s.csv")
        terminal.shows("Log in to imaps://a@example.org@127.0.0.1")
        for at, keys in enumerate(["y\n", " ", " ", " "], 1):
            assert "Body of" in terminal.press(keys, f"Message {at} of 4")
        status, printed = terminal.end("q")
        assert status == 0
        assert "0 of 4 messages have an answer" in printed
        assert not list(home.glob("**/*:2,S"))
