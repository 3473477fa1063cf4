"""Reading a filter's answer, and stripping earlier answers from the mail that it is given."""

import email.policy
import re
from base64 import b64encode
from email.header import Header

import pytest

from fourfold.filters.adapter import ScanError
from fourfold.filters.command import parse_answer
from fourfold.products.cleaning import strip_filter_marks
from tests.support import FORMATS, mail


@pytest.mark.parametrize(
    ("output", "verdict", "score"),
    [
        ("1.3/5.0\nA report follows", "ham", "1.3"),
        ("18.3/5.0", "spam", "18.3"),
        ("H 3.644e-08", "H", "3.644e-08"),
        ("SPAM 0.9998357 00000000000000000000000000000000", "SPAM", "0.9998357"),
        ("class=ham score=-2.5 tfile=x", "ham", "-2.5"),
        ("0.9 spam", "spam", "0.9"),
        ("no action", "no action", None),
        (" -4\n", None, "-4"),
    ],
)
def test_command_output_is_parsed_into_a_prediction_and_score(output, verdict, score):
    assert parse_answer(output.encode())[:2] == (verdict, score)


@pytest.mark.parametrize("output", ["0/0", "", "3 errors", "No such file", "Error 5", "nan", "1,5"])
def test_unparseable_output_raises_a_scan_error(output):
    with pytest.raises(ScanError):
        parse_answer(output.encode())


@pytest.mark.parametrize(
    ("file", "command"), [("bogofilter", "bogofilter -T"), ("spamprobe", "spamprobe -M score")]
)
def test_real_filter_output_is_parsed(file, command):
    text = (FORMATS / file / "output.txt").read_text()
    lines = re.findall(rf"\$ {command} < 0\d.*eml\n(.*)", text)
    assert len(lines) == 8
    assert [list(parse_answer(line.encode())[:2]) for line in lines] == [
        x.split()[:2] for x in lines
    ]


@pytest.mark.parametrize(
    "folder",
    [
        "spamassassin/report_safe_0",
        "spamassassin/report_safe_1",
        "rspamd/milter-extended",
        "bogofilter/passthrough",
    ],
)
def test_a_scanned_message_is_cleaned_back_to_the_original(folder):
    paths = list((FORMATS / folder).glob("*.eml"))
    assert len(paths) >= 6
    for path in paths:
        original = strip_filter_marks((FORMATS / "messages" / path.name).read_bytes())
        assert strip_filter_marks(path.read_bytes()).splitlines() == original.splitlines()
        assert b"Subject:" in original
        assert not re.search(rb"(?im)^x-(spam|rspamd|bogo)", original)


def test_only_filter_marks_are_stripped():
    untouched = b"From: a\nX-Mailer: x-spam: no\nSubject: hi\n\nX-Spam-Flag: YES\n"
    assert strip_filter_marks(untouched) == untouched
    assert (
        strip_filter_marks(b"x-spam-flag: YES\r\n more\r\nSubject: ***SPAM*** hi\r\n\r\nb")
        == b"Subject: hi\r\n\r\nb"
    )


@pytest.mark.parametrize(
    "mark",
    [
        "X-Quarantine-ID: <S-H95Z>",
        "Deliver-To: Junk",
        "X-CustomSpam: Empty Message",
        "Delivered-To: spam-quarantine",
        "Status: RO",
        "X-Mozilla-Status: 0001",
    ],
)
def test_a_header_that_leaks_the_delivery_folder_is_stripped(mark):
    kept = "Deliver-To: ann", "Delivered-To: ann@example.org", "Status-Page: up"
    assert strip_filter_marks(mail(mark, *kept).encode()) == mail(*kept).encode()


@pytest.mark.parametrize(
    "subject",
    [
        "=?UTF-8?Q?=2A=2A=2A_SPAM_=2A=2A=2A_Caf=C3=A9_offer?=",
        "=?UTF-8?Q?***_SPAM_***_Caf=C3=A9_offer?=",
        "=?UTF-8?Q?=2A=2A=2A_SP?=\n =?UTF-8?Q?AM_=2A=2A=2A_Caf=C3=A9?= offer",
        Header("[SPAM] Café offer", "iso-8859-1").encode(),
        f"=?utf-8?B?{b64encode('***SPAM*** Café offer'.encode()).decode()}?=",
        "***SPAM*** =?UTF-8?Q?Caf=C3=A9_offer?=",
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_subject_tag_is_stripped_in_any_encoding(subject, end):
    left = strip_filter_marks(f"Subject: {subject}\nTo: b\n\nText\n".replace("\n", end).encode())
    assert email.message_from_bytes(left, policy=email.policy.default)["Subject"] == "Café offer"
    assert left.endswith("\nTo: b\n\nText\n".replace("\n", end).encode())


@pytest.mark.parametrize("kind", ["message/rfc822", "text/plain"], ids=["report_safe 1", "2"])
def test_a_report_is_unwrapped_and_its_delivery_kept(kind):
    name, delivery = "03-spam-advance-fee.eml", b"Delivered-To: ann@example.org\n"
    report = (FORMATS / "spamassassin/report_safe_1" / name).read_bytes()
    report = report.replace(b"message/rfc822", kind.encode())
    original = strip_filter_marks((FORMATS / "messages" / name).read_bytes())
    assert strip_filter_marks(delivery + report).splitlines() == (delivery + original).splitlines()
