"""A whole server's folders."""

import os

import jsonschema
import pytest

import fourfold as ff
from tests.support import flat, mail, maildir, read_csv, scanned, warned
from tests.test_promises import SCHEMA


def write_account(folder, junk=".Junk", start=0):
    """Of five messages that count, one was rescued and one reported."""
    maildir(folder, scanned(1, start), scanned(7, start + 1))
    maildir(folder, scanned(9, start + 2), flags="ST")
    maildir(folder / ".Lists.Spam", scanned(0, start + 3), flags="")
    maildir(folder / junk, scanned(9, start + 4), scanned(2, start + 5))
    for name in (".Sent", ".INBOX.Drafts", ".Trash.Junk", ".Gel&APY-schte Elemente"):
        maildir(folder / name, scanned(8, start + 6))
    (folder / "tmp" / "1").write_text(scanned(8, start + 7))
    return folder


def get_totals(filing):
    return filing.accounts, filing.messages, filing.rescued, filing.reported


@pytest.fixture
def mail_root(tmp_path):
    write_account(tmp_path / "vmail/example.org/a")
    write_account(tmp_path / "vmail/example.com/b/Maildir", start=10)
    return tmp_path / "vmail"


@pytest.mark.parametrize(
    ("layout", "name"),
    [
        ("example.org/a", "a@example.org"),
        ("example.org/a/Maildir", "a@example.org"),
        ("example.org/a/b/c/abc/Maildir", "abc@example.org"),
        ("example.org/new", "new@example.org"),
        ("example.org/tmp", "tmp@example.org"),
        ("example.org/mail", "mail@example.org"),
        ("a/Maildir", "a"),
        ("a/.maildir", "a"),
        ("a@example.org", "a@example.org"),
    ],
)
def test_every_common_directory_layout_is_read(tmp_path, layout, name):
    write_account(tmp_path / "root" / layout)
    (tmp_path / "root" / "alias").symlink_to(tmp_path / "root" / layout.split("/")[0])
    filing = ff.evaluate(mailboxes=tmp_path / "root").filing
    assert get_totals(filing) == (1, 5, 1, 1)
    assert list(filing.by_account) == [name]


@pytest.mark.parametrize(
    "junk",
    [
        ".INBOX.spam",
        ".JUNK E-MAIL",
        ".Junk.2025",
        ".Archives.2025.Spam",
        "Junk",
        ".Courrier ind&AOk-sirable",
        ".&BCEEPwQwBDw-",  # Russian, in IMAP's UTF-7
        ".&V4NXPnux-",  # Chinese
        ".Lixo Eletrônico",
        ".Correo no deseado",
    ],
)
def test_the_junk_folder_is_found_in_any_language(tmp_path, junk):
    assert get_totals(ff.evaluate(mailboxes=write_account(tmp_path, junk)).filing) == (1, 5, 1, 1)


def test_a_mail_root_gives_lower_bounds_and_no_error_rate(cli, mail_root):
    found = cli("report", "--mailboxes", mail_root, "--json").json
    jsonschema.validate(found, SCHEMA)
    [entry] = found["filters"].values()
    both = {"messages": 10, "rescued": 2, "reported": 2}
    assert entry["measures"] == {}
    assert "counts" not in entry
    assert entry["filing"]["by_sender"] == {"example.org": both}
    assert entry["filing"]["by_rule"]["A_RULE"] == both
    text = flat(cli("report", "--mailboxes", mail_root, "--mistakes", 1, "-o", "page.html").out)
    assert "%" not in text
    for words in (
        "lower bounds",
        "sample --mailboxes",
        '"Sent"',
        "b@example.com 1 of 5",
        "message 1",
    ):
        assert words in text
    assert "no rates" in ff.evaluate(mailboxes=mail_root)["recall"].undefined_because
    cli("report", "--mailboxes", mail_root, "--require", "fpr<=1%").refused("no rates", "sample")


def test_extract_writes_where_mail_was_filed_but_no_ground_truth(cli, mail_root):
    cli("extract", "--mailboxes", mail_root, "-o", "all.csv")
    rows = read_csv("all.csv")
    assert [(row["truth"], row["filed"]) for row in rows].count(("", "junk")) == 4


def test_a_sample_draws_on_trash_too_and_hides_the_verdicts(cli, mail_root):
    ran = cli("sample", "--mailboxes", mail_root, "--size", 6, "-o", "sheet.csv", "--json")
    assert ran.json["messages"] == 10 + 4  # the four are in Trash
    assert not {"folder", "filed", "spamassassin_verdict"} & read_csv("sheet.csv")[0].keys()


def test_a_folder_that_cannot_be_read_is_named_and_the_rest_goes_on(mail_root, monkeypatch):
    def scandir(path, real=os.scandir):  # root may read anything
        if str(path).endswith("a/.Junk/cur"):
            raise PermissionError(13, "Permission denied")
        return real(path)

    maildir(mail_root / "example.org/c", b"CRYPTED\x03\x07")
    monkeypatch.setattr(os, "scandir", scandir)
    result = ff.evaluate(mailboxes=mail_root)
    assert get_totals(result.filing) == (3, 8, 2, 1)
    assert warned(result)["unread-folders"]
    assert all(
        str(mail_root / f"example.org/{end}") in str(result.notes) for end in ("a/.Junk", "c")
    )


def test_an_invalid_or_unreadable_mail_root_is_refused(cli, write, tmp_path):
    maildir(tmp_path / "crypt/example.org/a", b"CRYPTED\x03\x07")
    cli("report", "--mailboxes", "crypt").refused("encrypted", "imaps://")
    write(b"2 M1e C6\n", "dbox/example.org/a/mdbox/storage/m.1")
    cli("report", "--mailboxes", "dbox").refused("dbox, which", "imaps://")
    cli("report", "--mailboxes", write("x", "none/file").parent).refused("no account")


def test_a_filter_without_verdicts_needs_a_threshold(cli, tmp_path):
    texts = [mail(f"X-SPAM-LEVEL: Spam detection results: {n}", number=n) for n in (0, 3, 4)]
    root = maildir(tmp_path / "a", *texts)
    cli("report", "--mailboxes", root).refused("--threshold")
    result = ff.evaluate(mailboxes=root, threshold=4)
    assert get_totals(result.filing) == (1, 3, 1, 0)
    assert warned(result)["not-filed"]
