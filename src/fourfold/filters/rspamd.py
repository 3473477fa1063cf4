"""Scanning with rspamd over HTTP.

`http.client` uses no proxy and follows no redirect, so mail goes only to the given host.
"""

import json
import os
from http.client import (
    FORBIDDEN,
    OK,
    UNAUTHORIZED,
    HTTPConnection,
    HTTPException,
    HTTPSConnection,
    InvalidURL,
)
from urllib.parse import urlsplit

from fourfold.filters.adapter import (
    MOST_REPLY_BYTES,
    FilterDownError,
    ScanError,
    SocketAdapter,
    time_left,
    unreadable_reply_error,
)
from fourfold.products.scan import Scan
from fourfold.products.scanners.rspamd.actions import parse_rspamd_reply
from fourfold.sources.mail.envelope import Envelope

_CONNECTIONS = {"http": HTTPConnection, "https": HTTPSConnection}
PASSWORD = "FOURFOLD_RSPAMD_PASSWORD"


# rspamd exempts its own client from greylisting, rate limits and reputation. The flags keep a scan
# out of its log, its history and its counters.
_REPLAY_HEADERS = {"User-Agent": b"rspamc", "Flags": b"no_log,no_stat"}


def _envelope_headers(envelope: Envelope) -> dict[str, bytes]:
    fields = {
        "From": envelope.sender,
        "Rcpt": envelope.recipient,
        "IP": envelope.client_address,
        "Hostname": envelope.client_name,
        "Helo": envelope.helo,
        "User": envelope.login,
    }
    return {name: value.encode() for name, value in fields.items() if value}


def _credentials() -> dict[str, bytes]:
    password = os.environ.get(PASSWORD, "").strip()
    if password and password.isprintable():
        return {"Password": password.encode()}
    return {}


class RspamdAdapter(SocketAdapter):
    """Posts each message to /checkv2, with its envelope in the request headers."""

    def _connect(self) -> tuple[HTTPConnection, str]:
        target = self.setup.target
        try:
            url = urlsplit(target if "://" in target else f"http://{target}")
            if url.scheme not in _CONNECTIONS or not url.hostname:
                raise ValueError("write it as in http://127.0.0.1:11333")
            connection = _CONNECTIONS[url.scheme](url.netloc, timeout=self.setup.timeout)
            connection.connect()
        except (OSError, ValueError, InvalidURL) as error:
            raise FilterDownError(f"cannot connect to {target}: {error}") from None
        self._socket = connection.sock
        return connection, url.path.rstrip("/").removesuffix("/checkv2")

    def _request(self, method: str, path: str, content: bytes | None, envelope: Envelope) -> bytes:
        deadline, body = self.deadline(), b""
        connection, root = self._connect()
        try:
            fields = _REPLAY_HEADERS | _credentials() | _envelope_headers(envelope)
            connection.request(method, root + path, content, fields)
            reply = connection.getresponse()
            while len(body) < MOST_REPLY_BYTES and (chunk := reply.read1(1 << 16)):
                body += chunk
                time_left(deadline)
        except TimeoutError:
            raise
        except (OSError, HTTPException) as error:
            raise ScanError(f"no whole reply: {error!r:.80}") from None
        finally:
            connection.close()
        if reply.status in (UNAUTHORIZED, FORBIDDEN):
            raise FilterDownError(
                f"HTTP {reply.status}: this is rspamd's controller, which wants its password. Set "
                f"{PASSWORD}, or use the scanner's port, usually 11333"
            )
        if reply.status != OK:
            raise ScanError(f"HTTP {reply.status}: {body[:80].decode(errors='replace').strip()}")
        self.version = reply.headers.get("Server", "").partition("rspamd/")[2] or None
        return body

    def check(self) -> None:
        self._request("GET", "/ping", None, Envelope())

    def scan(self, message: bytes, envelope: Envelope) -> Scan:
        body = self._request("POST", "/checkv2", message, envelope)
        try:
            scan = parse_rspamd_reply(json.loads(body))
        except (ValueError, RecursionError):
            scan = None
        if scan is None:
            raise unreadable_reply_error(body)
        if not scan.verdict:
            raise ScanError("rspamd skipped it")
        if scan.verdict == "soft reject":
            raise ScanError("rspamd put it off with a soft reject, which is no verdict")
        return scan
