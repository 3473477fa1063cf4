"""SpamAssassin's daemon, by its own protocol, over TCP or a Unix socket."""

import re
import socket
from contextlib import suppress
from email.utils import formatdate
from uuid import uuid4

from fourfold.filters.adapter import (
    MOST_REPLY_BYTES,
    AdapterConfig,
    FilterDownError,
    ScanError,
    SocketAdapter,
    time_left,
    unreadable_reply_error,
)
from fourfold.products.scan import Scan
from fourfold.products.scanners.spamassassin import parse_spamd_reply
from fourfold.sources.mail.envelope import Envelope

_DEFAULT_PORT = "783"


_USER_AND_PLACE = re.compile(r"(?:([^/\r\n]*)@)?(.*)", re.DOTALL)
_PROBE = """From: probe@example.org
To: probe@example.org
Subject: A probe
Date: {date}
Message-ID: <{key}@example.org>

Probe {key} asks whether this filter learns from the mail that it scans.
"""
_WOULD_LEARN = (
    "its Bayes would learn from the replayed mail. Start a second spamd on another port, with "
    "--cf='bayes_auto_learn 0'"
)
_AUTOLEARN = re.compile(rb"\bautolearn=(\w+)")


class SpamdAdapter(SocketAdapter):
    """Scans with spamd, but refuses one whose Bayes would auto-learn from the replayed mail."""

    def __init__(self, setup: AdapterConfig) -> None:
        super().__init__(setup)
        match = _USER_AND_PLACE.fullmatch(setup.target)
        assert match
        self._user, self._place = match.groups()
        self._autolearn: bytes | None = None

    def _connect(self) -> socket.socket:
        target = self._place
        try:
            if "/" in target:
                connection = socket.socket(socket.AF_UNIX)
                connection.settimeout(self.setup.timeout)
                connection.connect(target)
                return connection
            if re.search(r":\d+$", target):
                host, port = target.rsplit(":", 1)
            else:
                host, port = target, _DEFAULT_PORT
            return socket.create_connection((host.strip("[]"), int(port)), self.setup.timeout)
        except (OSError, OverflowError, UnicodeError) as error:
            raise FilterDownError(f"cannot connect to {target}: {error}") from None

    def _request(self, request: bytes) -> bytes:
        deadline, reply = self.deadline(), b""
        with self._connect() as self._socket:
            try:
                self._socket.sendall(request)
                # Without a half-close, spamd waits for a final line ending.
                self._socket.shutdown(socket.SHUT_WR)
                while len(reply) < MOST_REPLY_BYTES and (chunk := self._socket.recv(1 << 16)):
                    reply += chunk
                    self._socket.settimeout(time_left(deadline))
            except TimeoutError:
                raise
            except OSError as error:
                raise ScanError(f"connection lost: {error.strerror}") from None
        return reply

    def check(self) -> None:
        if not self._request(b"PING SPAMC/1.5\r\n\r\n").startswith(b"SPAMD/"):
            raise FilterDownError(f"what answers at {self.setup.target} is not spamd")

    def _send_message(self, command: str, message: bytes, user: str) -> bytes:
        lines = [f"{command} SPAMC/1.5", f"Content-length: {len(message)}"]
        if user:
            lines.append(f"User: {user}")
        return self._request("\r\n".join([*lines, "", ""]).encode() + message)

    def _probe_autolearn(self, user: str) -> bytes:
        """Return spamd's autolearn status for a harmless probe, as no request can disable it."""
        probe = _PROBE.format(date=formatdate(), key=uuid4()).encode()
        with suppress(ScanError, TimeoutError):
            if match := _AUTOLEARN.search(self._send_message("HEADERS", probe, user)):
                return match[1]
        return b"unknown"

    def scan(self, message: bytes, envelope: Envelope) -> Scan:
        user = envelope.mailbox if self._user is None else self._user
        autolearn = self._autolearn or self._probe_autolearn(user)
        if autolearn in (b"ham", b"spam"):
            raise FilterDownError(_WOULD_LEARN)
        self._autolearn = autolearn
        reply = self._send_message("SYMBOLS", message, user)
        scan = parse_spamd_reply(reply)
        if scan is None:
            raise unreadable_reply_error(reply)
        if scan.is_partial:
            raise ScanError("timed out: spamd's own time limit cut the scan short")
        # "no" means only that the probe was not learned; a Bayes hit shows that other mail may be.
        if autolearn == b"no" and "BAYES_" in (scan.rules or ""):
            raise FilterDownError(_WOULD_LEARN)
        return scan
