"""The envelope comes from the hop that the user's own server wrote, and from none below it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fourfold.sources.mail.envelope import Envelope, recover_envelope
from tests.support import FORMATS, mail

POSTFIX_BY_CLAUSE = "by mx.example.org (Postfix) with ESMTPS id 4AB\n\tfor <info@example.org>; 2 Mar 2026 10:00 +0000"
EXIM_BY_CLAUSE = (
    "by mx.example.org with esmtp (Exim 4.96) id 1x for info@example.org; 2 Mar 2026 10:00 +0000"
)
EDGE_HOP = f"Received: from helo.example.net (out.example.net [203.0.113.5])\n\t{POSTFIX_BY_CLAUSE}"
FORGED_HOP = (
    "Received: from bank.example (bank.example [198.51.100.1]) by x for <boss@example.org>; x"
)
DELIVERY_HEADERS = "Return-Path: <bob@example.net>\nDelivered-To: ann@example.org"
EXPECTED_ENVELOPE = Envelope(
    "bob@example.net",
    "info@example.org",
    "ann@example.org",
    "203.0.113.5",
    "out.example.net",
    "helo.example.net",
)


def parse_envelope(*fields, account=""):
    return recover_envelope(mail(*fields).encode(), account)[1]


@pytest.mark.parametrize(
    "internal_hop",
    [
        "from mx.example.org ([198.51.100.9]) by store with LMTP id x",
        "from mx.example.org by mx.example.org with LMTP id x",
        "from localhost (localhost [127.0.0.1]) by mx.example.org (Postfix) with ESMTP id x",
        "from mx.example.org ([IPv6:::1]) by localhost (mx [127.0.0.1]) (amavis, port 10024) with ESMTP",
        "from gate.example.org (gate.example.org [10.0.0.2]) by store (Postfix) with ESMTP",
        "from one.example.org (fe80::1%12) by two.example.org (fe80::2%12) with Microsoft SMTP Server",
        "by mx.example.org (Postfix, from userid 5001) id x",
        "from imap.example.org [198.51.100.9] by desk with IMAP (fetchmail-6.4)",
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_internal_hops_are_skipped_and_stripped(internal_hop, line_end):
    stored = mail(DELIVERY_HEADERS, f"Received: {internal_hop}", EDGE_HOP, FORGED_HOP)
    as_it_arrived = mail(DELIVERY_HEADERS, EDGE_HOP, FORGED_HOP)
    text, envelope = recover_envelope(stored.replace("\n", line_end).encode())
    assert text == as_it_arrived.replace("\n", line_end).encode()
    assert envelope == EXPECTED_ENVELOPE


@pytest.mark.parametrize(
    ("hop", "address", "name", "helo"),
    [
        (f"from [10.0.0.1] (unknown [203.0.113.5]) {POSTFIX_BY_CLAUSE}", "203.0.113.5", "", "[10.0.0.1]"),
        (f"from localhost (unknown [203.0.113.5]) {POSTFIX_BY_CLAUSE}", "203.0.113.5", "", "localhost"),
        (f"from by (n.example [IPv6:2001:db8::1]) {POSTFIX_BY_CLAUSE}", "2001:db8::1", "n.example", "by"),
        (f'from h (n.example [203.0.113.5]) (Client CN "x by y with LMTP") {POSTFIX_BY_CLAUSE}', "203.0.113.5", "n.example", "h"),
        (f"from h (n.example [203.0.113.5] (may be forged)) {POSTFIX_BY_CLAUSE}", "203.0.113.5", "", "h"),
        (f"from h ([203.0.113.5]) {POSTFIX_BY_CLAUSE}", "203.0.113.5", "", "h"),
        (f"from n.example ([203.0.113.5]:4000 helo=[127.0.0.1]) {EXIM_BY_CLAUSE}", "203.0.113.5", "n.example", "[127.0.0.1]"),
        (f"from n.example ([203.0.113.5]) {EXIM_BY_CLAUSE}", "203.0.113.5", "n.example", "n.example"),
        (f"from [203.0.113.5] (port=4000 helo=[10.0.0.1]) {EXIM_BY_CLAUSE}", "203.0.113.5", "", "[10.0.0.1]"),
        (f"from unknown (HELO h) (203.0.113.5) {POSTFIX_BY_CLAUSE}", "203.0.113.5", "", "h"),
        (f"from h (203.0.113.5) {POSTFIX_BY_CLAUSE}", "203.0.113.5", "", "h"),
        (f"from h {POSTFIX_BY_CLAUSE}", "", "", "h"),
    ],
)  # fmt: skip
def test_each_received_format_is_parsed_and_client_spoofing_is_ignored(hop, address, name, helo):
    found = parse_envelope(DELIVERY_HEADERS, f"Received: {hop}", FORGED_HOP)
    assert found == EXPECTED_ENVELOPE._replace(client_address=address, client_name=name, helo=helo)


def test_a_real_exim_received_header_is_parsed():
    text = (FORMATS / "rspamd/behind-exim.mbox").read_bytes().partition(b"\n")[2]
    assert recover_envelope(text)[1] == Envelope(
        "info@example.net",
        "ann@example.org",
        "ann@example.org",
        "203.0.113.5",
        "",
        "out.example.net",
    )


def test_a_user_who_logged_in_is_the_client_even_from_inside():
    hop = (
        "Received: from desk (unknown [192.168.1.5]) (Authenticated sender: bob) by mx with ESMTPSA"
    )
    found = parse_envelope(DELIVERY_HEADERS, hop, FORGED_HOP)
    assert found.client_address == "192.168.1.5"
    assert found.login == "bob"


def test_a_recipient_below_the_edge_hop_is_ignored():
    fields = (
        "Return-Path: <>",
        EDGE_HOP.partition("\n\tfor")[0],
        "Delivered-To: list@example.net",
        FORGED_HOP,
    )
    assert parse_envelope(*fields)[:3] == ("<>", "", "")
    assert parse_envelope(*fields, account="ann")[:3] == ("<>", "", "ann")
    assert parse_envelope(*fields, account="ann@example.org")[1] == "ann@example.org"


@given(st.text(), st.text(), st.text())
def test_no_value_can_add_a_line_to_a_request(helo, address, account):
    text = f"Return-Path: <{address}>\nReceived: from {helo} (n [203.0.113.5]) by mx for <{address}>\n\n"
    assert "".join(recover_envelope(text.encode(errors="replace"), account)[1]).isprintable()
