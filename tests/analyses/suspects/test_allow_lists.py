"""The allow-list lines in real rspamd and SpamAssassin, with a name server on loopback."""

import base64
import subprocess
from contextlib import contextmanager
from pathlib import Path

import dkim
import pytest

from simulations.postmaster import open_review
from tests import daemons
from tests.support import maildir, program

NEWS, OWN_SERVER, ELSEWHERE = "news@letter.com", "203.0.113.5", "198.51.100.7"
AUTHENTICATION = """
dkim { } spf { } dmarc { }
modules { path = "$PLUGINSDIR/spf.lua"; path = "$PLUGINSDIR/dmarc.lua"; }
"""


@pytest.fixture(scope="module")
def keys():
    """Gives a private key, which all domains sign with, and the port of their name server."""
    private = subprocess.check_output([program("openssl"), "genrsa", "-traditional", "1024"])
    public = subprocess.check_output(
        ["openssl", "rsa", "-pubout", "-outform", "DER"], input=private, stderr=subprocess.DEVNULL
    )
    record = f"v=DKIM1; k=rsa; p={base64.b64encode(public).decode()}"
    texts = {
        "letter.com": f"v=spf1 ip4:{OWN_SERVER} ?all",
        "forger.com": f"v=spf1 ip4:{ELSEWHERE} -all",
        "notletter.com": f"v=spf1 ip4:{ELSEWHERE} -all",
    }
    with daemons.name_server(texts | {f"s._domainkey.{d}": record for d in texts}) as port:
        yield private, port


def compose(key, day, author=NEWS, signer=None, envelope=NEWS, client=ELSEWHERE, is_bulk=True):
    """Return a message, its envelope sender and the address that it came from."""
    when = f"{day} Mar 2026 12:00:00 +0000"
    message = (
        f"From: {author}\r\nTo: ann@example.org\r\nDate: {when}\r\nSubject: Issue {day}\r\n"
        f"Message-ID: <{day}@letter.com>\r\n{'X-Bulk: yes' if is_bulk else 'X-Plain: yes'}\r\n"
        "\r\nThis is the news of the week.\r\n"
    ).encode()
    signature = dkim.sign(message, b"s", signer.encode(), key) if signer else b""
    trace = (
        f"Return-Path: <{envelope}>\r\nReceived: from out.{envelope.partition('@')[2]} "
        f"(out.example.net [{client}])\r\n\tby mx.example.org (Postfix) with ESMTP id 1; {when}\r\n"
    )
    return trace.encode() + signature + message, envelope, client


@contextmanager
def rspamd(name_server, lines=""):
    """Gives a function that returns a message's verdict, and its copy with the filter's headers."""
    rule = 'BULK { re = "X-Bulk=/yes/H"; score = 9; }'
    options = {"files": {"own.lua": lines}, "sections": AUTHENTICATION, "stock_rules": False}
    with daemons.rspamd(rules=rule, name_server=name_server, **options) as (port, _):

        def scan(message, envelope, client):
            reply = daemons.post(port, "/checkv2", message, From=envelope, Ip=client)
            rules = "; ".join(
                f"{name}({hit['score']:.2f})[]" for name, hit in reply["symbols"].items()
            )
            stamp = (
                f"X-Rspamd-Action: {reply['action']}\r\n"
                f"X-Spamd-Result: default: False [{reply['score']:.2f} / 15.00]; {rules}\r\n"
            )
            return reply["score"] >= 6, stamp.encode() + message

        yield scan


@contextmanager
def spamassassin(name_server, lines=""):
    rule = "header BULK X-Bulk =~ /yes/\nscore BULK 9\nreport_safe 0\n"
    with daemons.spamd(rule + lines, name_server=name_server) as (port, _):

        def scan(message, *_):
            server = ["-d", "127.0.0.1", "-p", str(port)]
            command = [program("spamc"), "-x", "-E", "--headers", *server]
            done = subprocess.run(command, input=message, capture_output=True)
            return done.returncode == 1, done.stdout

        yield scan


@pytest.mark.parametrize("start", [rspamd, spamassassin])
def test_the_lines_let_in_genuine_mail_and_no_forgery(cli, keys, start):
    key, port = keys
    genuine = [
        compose(key, 2, signer="letter.com"),
        compose(key, 3, signer="letter.com", envelope="bounce@forger.com"),
        compose(key, 4, client=OWN_SERVER),
    ]
    stays_flagged = [
        compose(key, 5),
        compose(key, 6, signer="forger.com", envelope="news@forger.com"),
        compose(key, 7, signer="notletter.com", envelope="news@notletter.com"),
        compose(key, 8, "other@letter.com", "letter.com", "other@letter.com", OWN_SERVER),
        compose(key, 9, f'"{NEWS}" <x@forger.com>', "forger.com", "x@forger.com"),
    ]
    plain = compose(key, 1, "bob@forger.com", "forger.com", "bob@forger.com", is_bulk=False)
    with start(port) as scan:
        verdicts, copies = zip(
            *(scan(*each) for each in (plain, *genuine, *stays_flagged)), strict=True
        )
    assert verdicts == (False, *[True] * 8)
    maildir(Path("vmail/example.org/ann"), copies[0])
    maildir(Path("vmail/example.org/ann/.Junk"), *copies[1:])
    cli("watch", "--mailboxes", "vmail", "--history", "mail.db")

    session = open_review()
    while not session.is_over:
        day = int(session.cells["id"].partition("@")[0])
        session.answer("ham" if day <= 4 else "spam")
    to_do = session.conclude().to_do
    [loss] = to_do.senders
    assert (loss.sender, loss.flagged, loss.freed, loss.freed_good) == (NEWS, 6, 3, 3)

    with start(port, "\n".join(to_do.allow)) as scan:
        verdicts = [scan(*each)[0] for each in (*genuine, *stays_flagged)]
    assert verdicts == [False] * 3 + [True] * 5
