"""The address of a folder on an IMAP server. It never holds a password."""

import re
from os import PathLike
from typing import NamedTuple
from urllib.parse import unquote

from fourfold.errors import InputError

_ADDRESS = re.compile(
    r"(?P<scheme>imaps?)://(?P<user>[^:/]+)@(?P<host>[\w.-]+|\[[\da-f:]+])(?::(?P<port>\d{1,5}))?"
    r"(?:/(?P<folder>.*))?",
    re.IGNORECASE,
)
_WITH_PASSWORD = re.compile(r"imap\w{0,2}:/{1,3}[^/:\[]*:.*@", re.IGNORECASE | re.DOTALL)
_FORM = "Write it as imaps://USER@HOST/FOLDER, or with HOST:PORT."


class ImapFolder(NamedTuple):
    is_tls: bool  # from the start, as against after STARTTLS
    user: str
    host: str
    port: int | None
    folder: str

    @classmethod
    def parse(cls, text: str) -> "ImapFolder":
        found = _ADDRESS.fullmatch(text)
        if not found or int(found["port"] or 0) > 65535:
            # It is not repeated, for what was mistyped could be a password.
            raise InputError("an IMAP address cannot be understood", _FORM)
        return cls(
            found["scheme"].lower() == "imaps",
            unquote(found["user"]),
            found["host"].strip("[]"),
            int(found["port"]) if found["port"] else None,
            unquote(found["folder"] or "").rstrip("/"),
        )

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        port = f":{self.port}" if self.port else ""
        return f"{'imaps' if self.is_tls else 'imap'}://{self.user}@{host}{port}/{self.folder}"


def is_imap(given: object) -> bool:
    return isinstance(given, str) and given.lower().startswith(("imap://", "imaps://"))


def refuse_password(given: object) -> None:
    """Refuse an address with a password in it, before any message could print it."""
    for each in given if isinstance(given, list | tuple) and len(given) < 1000 else [given]:
        if isinstance(each, str | PathLike) and _WITH_PASSWORD.search(str(each)):
            raise InputError(
                "an IMAP address seems to hold a password, where other users could see it",
                f"{_FORM} Set FOURFOLD_IMAP_PASSWORD, or use ~/.netrc. An @ in a folder's name "
                "is written %40.",
            )
