"""Connecting and logging in to an IMAP server, and explaining failures to the user."""

import getpass
import netrc
import os
import re
import ssl
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

from fourfold.errors import InputError
from fourfold.options.addresses import ImapFolder

PASSWORD, TOKEN = "FOURFOLD_IMAP_PASSWORD", "FOURFOLD_IMAP_TOKEN"
SECONDS_OF_SILENCE = 30
_NOT_THE_SECRET = re.compile(
    r"\[(?:UNAVAILABLE|LIMIT|EXPIRED|ALERT|CONTACTADMIN|INUSE|SERVERBUG|PRIVACYREQUIRED)]"
)


class Logins:
    """Opens IMAP sessions, and remembers passwords so that each is asked for only once."""

    def __init__(self) -> None:
        self._passwords: dict[tuple[str, str], str] = {}

    def _password(self, url: ImapFolder) -> str:
        if (url.host, url.user) not in self._passwords:
            password = os.environ.get(PASSWORD) or _from_netrc(url) or _from_prompt(url)
            self._passwords[url.host, url.user] = password
        return self._passwords[url.host, url.user]

    @contextmanager
    def session(self, url: ImapFolder) -> Iterator[Any]:
        """Yield a logged-in client, using a token if one is set and a password otherwise."""
        token = os.environ.get(TOKEN)
        secret = token or self._password(url)
        with _connect(url, secret) as client:
            _log_in(client, url, secret, is_token=bool(token))
            yield client


def _from_netrc(url: ImapFolder) -> str | None:
    try:
        entry = netrc.netrc().authenticators(url.host)
    except OSError:
        return None
    # The original error is dropped, because its text could quote a password.
    except (netrc.NetrcParseError, UnicodeError):
        remedy = f"Mend it, let only its owner read it (chmod 600), or set {PASSWORD}."
        raise InputError("this file cannot be used", remedy, "~/.netrc") from None
    return entry[2] if entry and entry[0] in ("", url.user) else None


def _from_prompt(url: ImapFolder) -> str:
    if sys.stdin and sys.stdin.isatty():
        with suppress(EOFError):
            return getpass.getpass(f"Password for {url.user} at {url.host}: ")
    remedy = f"Set {PASSWORD}, put it in ~/.netrc, or set {TOKEN} to an OAuth token."
    raise InputError("there is no password", remedy, str(url))


@contextmanager
def _connect(url: ImapFolder, secret: str) -> Iterator[Any]:
    """Yield a TLS connection, and turn its errors into InputError with `secret` redacted."""
    context, client = ssl.create_default_context(), None
    try:
        client = IMAPClient(
            url.host, url.port, ssl=url.is_tls, ssl_context=context, timeout=SECONDS_OF_SILENCE
        )
        client.normalise_times = False
        if not url.is_tls:
            if not client.has_capability("STARTTLS"):
                cause = "the server offers no STARTTLS, and nothing is sent in the clear"
                raise InputError(cause, "Use imaps://, or switch TLS on there.", str(url))
            client.starttls(context)
        yield client
        with suppress(OSError, IMAPClientError):
            # Never send CLOSE, which can expunge deleted mail.
            client.logout()
    except (OSError, IMAPClientError, UnicodeError) as error:
        cause, remedy = _describe_failure(error, was_connected=client is not None)
        raise InputError(
            cause.replace(secret, "***") if secret else cause, remedy, str(url)
        ) from None
    finally:
        if client:
            with suppress(OSError):
                client.shutdown()


def _describe_failure(error: Exception, was_connected: bool) -> tuple[str, str]:
    """Return the cause and the remedy for a connection error."""
    if isinstance(error, ssl.SSLCertVerificationError):
        remedy = "Check the host's name, or name your own authority's file in SSL_CERT_FILE."
        return f"its certificate is not trusted: {error.verify_message.rstrip('.')}", remedy
    if isinstance(error, TimeoutError):
        cause = f"the server timed out: it did not answer for {SECONDS_OF_SILENCE} seconds"
        return cause, "Check the host and the port, and try again."
    if not was_connected:
        remedy = "Check the host and the port: imaps:// is for 993, and imap:// for 143."
        return f"cannot connect: {error}", remedy
    if isinstance(error, OSError | IMAPClientAbortError):
        return "the connection was lost before all the mail was read", "Try again."
    return f"the server refused: {str(error)[:200].rstrip('.')}", "Try again, or ask its keeper."


def _as_astring(user: str) -> str:
    """Quote a user name for LOGIN if needed, since imaplib quotes only the password."""
    escaped = re.sub(r'["\\]', r"\\\g<0>", user)
    return f'"{escaped}"' if re.search(r'[ (){%*"\\]', user) else user


def _login_error(error: str, url: ImapFolder, is_token: bool) -> InputError:
    # The error may be the repr of a bytes object, so strip the b'...' around it.
    response = re.sub(r"""^b(['"])(.*)\1$""", r"\2", error)[:300].rstrip(".")
    remedy = (
        f"Check the user and the {'token' if is_token else 'password'}. Gmail and Microsoft may "
        f"want an app password, or OAuth in {TOKEN}."
    )
    if _NOT_THE_SECRET.search(response):
        remedy = "Do as it says and try again, or ask the server's keeper."
    return InputError(f"the login failed, and the server said: {response}", remedy, str(url))


def _log_in(client: Any, url: ImapFolder, secret: str, is_token: bool) -> None:
    try:
        if is_token and not client.has_capability("AUTH=XOAUTH2"):
            client.oauthbearer_login(url.user, secret)
        elif is_token:
            client.oauth2_login(url.user, secret)
        elif (plain := url.user + secret).isascii() and plain.isprintable():
            client.login(_as_astring(url.user), secret)
        else:
            client.plain_login(url.user, secret)
    except IMAPClientError as error:
        if "socket error" in str(error):
            raise ConnectionError from None
        raise _login_error(
            str(error).replace(secret, "***") if secret else str(error), url, is_token
        ) from None
