"""rspamd, by HTTP."""

import json

import httpx

from fourfold.filters.adapter import (
    MOST_REPLY_BYTES,
    Adapter,
    Down,
    Failed,
    Setup,
    time_left,
    unreadable,
)
from fourfold.sources.logs.formats import rspamd_reply
from fourfold.sources.scan import Scan


class Rspamd(Adapter):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        url = setup.target if "://" in setup.target else f"http://{setup.target}"
        self._url = url.rstrip("/").removesuffix("/checkv2")
        # Mail goes to this address only: through no proxy, and after no redirect.
        self._client = httpx.Client(trust_env=False, timeout=setup.timeout)

    def _ask(self, method: str, path: str, content: bytes = b"") -> bytes:
        deadline, body = self.deadline(), b""
        try:
            with self._client.stream(method, self._url + path, content=content) as reply:
                for more in reply.iter_bytes():
                    body += more
                    time_left(deadline)
                    if len(body) > MOST_REPLY_BYTES:
                        raise unreadable(body)
        except (
            httpx.ConnectError,
            httpx.ConnectTimeout,
            httpx.UnsupportedProtocol,
            httpx.InvalidURL,
        ) as error:
            raise Down(f"cannot connect to {self._url}: {error}") from None
        except httpx.TimeoutException:
            raise TimeoutError from None
        except httpx.HTTPError as error:
            raise Failed(f"connection lost: {error}") from None
        if reply.status_code != httpx.codes.OK:
            raise Failed(f"HTTP {reply.status_code}: {body[:80].decode(errors='replace').strip()}")
        self.version = reply.headers.get("Server", "").partition("rspamd/")[2] or None
        return body

    def check(self) -> None:
        self._ask("GET", "/ping")

    def scan(self, message: bytes) -> Scan:
        body = self._ask("POST", "/checkv2", message)
        try:
            scan = rspamd_reply(json.loads(body))
        except (ValueError, RecursionError):
            scan = None
        if scan is None:
            raise unreadable(body)
        if not scan.verdict:
            raise Failed("rspamd skipped it")
        return scan

    def close(self) -> None:
        self._client.close()
