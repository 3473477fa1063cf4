"""Mail store formats. Each mailbox holds one false positive and one true negative."""

import bz2
import gzip
import lzma
import sys

import lz4.block
import pytest

import fourfold as ff
from tests.support import cells, codes, mail, maildir, mbox, read_csv, scanned, warned

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

HAM_MESSAGES = [scanned(1, 1), scanned(7, 2)]
EXPECTED_COUNTS = (0, 1, 0, 1)


def compress_dovecot_lz4(content):
    chunks = (content[at : at + 64] for at in range(0, len(content), 64))
    blocks = (lz4.block.compress(chunk, store_size=False) for chunk in chunks)
    start = b"Dovecot-LZ4\x0d\x2a\x9b\xc5" + (64).to_bytes(4)
    return start + b"".join(len(block).to_bytes(4) + block for block in blocks)


def make_emlx(text, flags):
    return f"{len(text)}    \n{text}<plist><dict><key>flags</key>\n<integer>{flags}</integer></dict></plist>"


def collect_filter_input(**folders):
    """Return the messages as a filter under test gets them."""
    seen = []
    ff.run(**folders, filter={"f": lambda content: seen.append(content.decode()) or 0})
    return seen


@pytest.mark.parametrize(
    ("field", "is_deleted"),
    [
        ("X-Mozilla-Status: 0009", True),
        ("X-Mozilla-Status: 001a", True),
        ("X-Mozilla-Status: 0001\nX-Mozilla-Status2: 00200000", True),
        ("X-Status: AD", True),
        ("X-Mozilla-Status: 8081\nX-Mozilla-Status2: 10000008", False),
        ("X-Mozilla-Status: 0001\nX-Mozilla-Status: 0008", False),  # the second is the sender's
        ("X-Status: AF\nX-IMAPbase: 1 2", False),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_mbox_leaves_out_what_is_marked_as_deleted(write, field, is_deleted, line_end):
    text = mbox(scanned(0, 3, field), *HAM_MESSAGES).replace("\n", line_end)
    result = ff.evaluate(ham=write(text, "box"))
    assert result.counts.tn == 2 - is_deleted
    assert ("deleted-mail" in codes(result)) == is_deleted


@pytest.mark.parametrize("where", ["box", "Local Folders/box"])
def test_bookkeeping_and_a_byte_order_mark_are_no_mail(write, where):
    internal = "Subject: DON'T DELETE THIS MESSAGE -- FOLDER INTERNAL DATA\nX-IMAP: 1 9\n\nText.\n"
    path = write("\ufeff" + mbox(internal, *HAM_MESSAGES), where)
    write("// <!-- <mdb:mork -->", f"{where}.msf")
    result = ff.evaluate(ham=path.parent if "/" in where else path)
    assert cells(result) == EXPECTED_COUNTS
    assert result.unscanned == 0
    assert "not-mail" not in codes(result)
    assert collect_filter_input(ham=path) == [mail(number=1), mail(number=2)]


@pytest.mark.parametrize("is_last", [False, True])
@pytest.mark.parametrize(("length_error", "messages"), [(0, 2), (-9, 3), (9, 3), (10**8, 3)])
def test_content_length_is_trusted_only_where_it_leads_to_the_next(
    write, is_last, length_error, messages
):
    body = "See this:\n\n" + mbox(scanned(0, 9)) + "Regards, and more.\n"
    forward = scanned(7, 2, f"Content-Length: {len(body) + length_error}", body=body)
    text = mbox(HAM_MESSAGES[0], forward) if is_last else mbox(forward, HAM_MESSAGES[0])
    assert sum(cells(ff.evaluate(ham=write(text, "box")))) == messages


def test_a_maildir_skips_only_messages_with_the_trashed_flag(tmp_path):
    maildir(tmp_path, scanned(0, 3), flags="STa")
    maildir(tmp_path, HAM_MESSAGES[0], flags="St")
    assert cells(ff.evaluate(ham=maildir(tmp_path, HAM_MESSAGES[1], flags=""))) == EXPECTED_COUNTS
    assert cells(ff.evaluate(ham=[*tmp_path.glob("cur/*"), tmp_path / "new"])) == EXPECTED_COUNTS


@pytest.mark.parametrize(
    "pack", [gzip.compress, bz2.compress, lzma.compress, zstd.compress, compress_dovecot_lz4]
)
def test_compressed_messages_mix_with_plain_ones(tmp_path, pack):
    packed = pack(HAM_MESSAGES[1].encode())
    maildir(tmp_path, HAM_MESSAGES[0], packed)
    assert cells(ff.evaluate(ham=tmp_path)) == EXPECTED_COUNTS
    assert collect_filter_input(ham=tmp_path) == [mail(number=1), mail(number=2)]
    result = ff.evaluate(ham=maildir(tmp_path, packed[:30]))
    assert cells(result) == EXPECTED_COUNTS
    assert warned(result)["not-mail"]


def test_encrypted_and_dbox_stores_are_refused_with_a_pointer_to_imap(cli, write, tmp_path):
    maildir(tmp_path / "crypt", *HAM_MESSAGES, b"CRYPTED\x03\x07\x02")
    cli("report", "--ham", "crypt").refused("encrypted", "imaps://")
    write(b"2 M1e C6\n", "sdbox/mailboxes/INBOX/dbox-Mails/u.1")
    write(b"2 M1e C6\n", "mdbox/storage/m.1")
    for path in ("sdbox", "sdbox/mailboxes/INBOX", "sdbox/mailboxes/INBOX/dbox-Mails", "mdbox"):
        cli("report", "--ham", path).refused("dbox, which", "imaps://")


def test_apple_mail_folders_are_read(write, tmp_path):
    data = "In.mbox/0A1B2C3D-0000-4000-8000-000000000001/Data"
    write(make_emlx(HAM_MESSAGES[0], 1), f"{data}/1/Messages/1001.emlx")
    write(make_emlx(HAM_MESSAGES[1], 8589934593), f"{data}/Messages/2.partial.emlx")
    write(make_emlx(scanned(0, 3), 3), f"{data}/Messages/3.emlx")
    write(scanned(0, 4), f"{data}/Attachments/2/2/4.emlx")
    write(make_emlx(scanned(0, 5), 0), f"In.mbox/Junk.mbox/{data[8:]}/Messages/5.emlx")
    assert cells(ff.evaluate(ham=tmp_path / "In.mbox")) == EXPECTED_COUNTS
    assert sorted(collect_filter_input(ham=tmp_path / "In.mbox")) == [
        mail(number=1),
        mail(number=2),
    ]


@pytest.mark.parametrize(
    "labels",
    [
        ("Inbox,Unread", "Archived,\n Spam reports", "Spam,Unread", "Sent", "Drafts", "Chat", "Trash"),
        ("Posteingang", "Archiviert", "Spam", "Gesendet", "=?UTF-8?Q?Entw=C3=BCrfe?=", "Chat", "Papierkorb"),
    ],
)  # fmt: skip
def test_a_google_takeout_mbox_is_split_by_its_labels(write, labels):
    texts = (scanned(7 if n else 1, n, f"X-Gmail-Labels: {each}") for n, each in enumerate(labels))
    path = write(mbox(*texts), "all.mbox")
    result = ff.evaluate(ham=path, spam=path)
    assert cells(result) == (1, 1, 0, 1)
    assert warned(result)["gmail-labels"]


def test_an_export_of_one_label_is_taken_as_it_was_checked(write):
    rescued = write(mbox(scanned(7, 1, "X-Gmail-Labels: Spam")), "rescued")
    missed = write(mbox(scanned(1, 2, "X-Gmail-Labels: Inbox")), "missed")
    assert cells(ff.evaluate(ham=rescued, spam=missed)) == (0, 1, 1, 0)


def test_mail_is_dated_by_its_arrival(cli, write):
    hops = [
        "Received: by a (x; y)\n\tfor <b>;\n\tMon, 2 Mar 2026 23:59:00 -0800 (PST)",
        "Received: by c; 1 Jan 2020 10:00 +0000",
    ]
    forged = "Date: Thu, 22 Aug 2030 13:17:22 +0100"
    path = write(mbox(scanned(1, 1, *hops, forged), scanned(1, 2, "Received: by a", forged)), "box")
    cli("extract", path, "-o", "out.csv")
    assert [row["date"] for row in read_csv("out.csv")] == ["2026-03-02", "2030-08-22"]


def test_duplicates_all_count_but_form_one_cluster(cli, write):
    ham = write(mbox(*(scanned(n / 10, n) for n in range(40))), "ham")
    spam = write(mbox(*(scanned(4 + n, 100 + n) for n in range(9))), "spam")
    once, twice = (ff.evaluate(ham=[ham] * times, spam=spam) for times in (1, 2))
    assert once.counts.tn == 40
    assert twice.counts.tn == 80
    assert twice["fpr"].high == pytest.approx(1 - 0.025 ** (1 / 40), rel=0.1)
    assert ff.tune(ham=[ham, ham], spam=spam, budget="fpr=5%").threshold is None
    cli("extract", "--ham", ham, ham, "--spam", spam, "-o", "out.csv")
    assert ff.evaluate(data="out.csv").measures == twice.measures


@pytest.mark.parametrize(
    "change", [("a@Example", "b@Example"), ("message 1", "other"), ("Message-ID", "X-No-Id")]
)
def test_messages_with_another_sender_or_subject_or_no_id_are_not_duplicates(write, change):
    other = HAM_MESSAGES[0].replace(*change)
    first = other if change[0] == "Message-ID" else HAM_MESSAGES[0]
    assert "design" not in ff.evaluate(ham=write(mbox(first, other), "box")).to_dict()


def test_every_mailbox_that_a_shell_puts_after_the_flag_is_read(cli, write, tmp_path):
    ham = [
        write(mbox(HAM_MESSAGES[0]), "in/a"),
        write("", "in/b"),
        write("//", "in/b.msf"),
        maildir(tmp_path / "in/c", HAM_MESSAGES[1]),
    ]
    spam = [write(mbox(scanned(9, 3)), "junk/a"), write(mbox(scanned(2, 4)), "junk/b")]
    found = cli("report", "--ham", *ham, f"--spam={spam[0]}", spam[1], "--json").json
    assert list(found["filters"]["spamassassin"]["counts"].values()) == [1, 1, 1, 1]
    table = write("id,verdict\nm1@example.org,spam\nm2@example.org,spam\n")
    found = cli("report", "--ham", *ham, table, "--json").json
    assert found["filters"]["filter"]["counts"]["fp"] == 2


def test_several_processes_give_the_same_table(cli, write, monkeypatch):
    path = write(mbox(*(scanned(n % 7, n) for n in range(60))), "box")
    cli("extract", "--ham", path, "-o", "one.csv")
    monkeypatch.setattr("fourfold.sources.mail.stamping._BATCH", 2)
    cli("extract", "--ham", path, "-o", "many.csv")
    assert read_csv("many.csv") == read_csv("one.csv")
    assert len(read_csv("one.csv")) == 60
