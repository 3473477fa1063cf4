"""Recovering the SMTP envelope of a stored message from its Received headers.

Each server prepends its header, so they can be trusted from the top down to the first that names a
client outside the site, the *edge* hop. The sender could have forged anything below it.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import NamedTuple

from fourfold.sources.mail.message import extract_header

_PRIVATE_NETWORKS = [
    ip_network(network)
    for network in (
        "10.0.0.0/8",
        "172.16.0.0/12",
        "192.168.0.0/16",
        "100.64.0.0/10",
        "fc00::/7",
        "fe80::/10",
    )
]
_FIELD = re.compile(
    rb"(?im)^(received|return-path|x-original-to|envelope-to|delivered-to):(.*+(?:\n[ \t].*+)*+)\n?"
)
_LONGEST_FIELD, _LONGEST_VALUE = 2000, 320
_ADDRESS = r"(?:IPv6:)?(?P<address>[\da-f.:]{3,45})(?:%\w+)?"
_CLIENTS = [
    re.compile(f"from {pattern}", re.IGNORECASE)
    for pattern in (
        # Exim, with a name for the client and without.
        rf"(?P<name>[\w.-]+) \(\[{_ADDRESS}](?::\d+)?(?: helo=(?P<helo>[^\s)]+))?(?=.*\(Exim )",
        rf"\[{_ADDRESS}](?::\d+)? "
        r"(?:by |\((?:port=\d+ ?)?(?:helo=(?P<helo>[^\s)]+))?(?: ?ident=|\)))",
        # Postfix, Sendmail and most others.
        rf"(?P<helo>\S+) \((?:\S+@)?(?:(?P<name>[\w.-]+) )?\[{_ADDRESS}]",
        # qmail, and Exchange.
        rf"(?P<name>\S+) \(HELO (?P<helo>[^\s)]*)\) \((?:\S+@)?{_ADDRESS}\)",
        rf"(?P<helo>\S+) \({_ADDRESS}\)",
    )
]
_COMMENT = re.compile(r"\((?:[^()]|\([^()]*\))*+\)")
_FROM_BY = re.compile(r"(?i)from (?P<client>\S+) .*?\bby \S+(?P<rest>.*)")
_DELIVERY_PROTOCOL = re.compile(r"(?i)(?:utf8)?lmtp|local|pop3|imap|spam|mapi")
_AUTHENTICATED = re.compile(r"(?i)(?:utf8|e)?smtps?a")


class Envelope(NamedTuple):
    """The SMTP envelope and client details of a message. An empty field is unknown."""

    sender: str = ""  # "<>" for a bounce
    recipient: str = ""  # as the client named it, before any alias
    mailbox: str = ""  # the account it was delivered to
    client_address: str = ""
    client_name: str = ""  # by reverse DNS
    helo: str = ""
    login: str = ""  # with which the client authenticated


class _Field(NamedTuple):
    name: str
    value: str
    span: tuple[int, int]


class _Hop(NamedTuple):
    field: _Field
    is_handover: bool = True  # within one of the site's hosts, or from a queue to a mailbox
    address: IPv4Address | IPv6Address | None = None
    name: str = ""
    helo: str = ""
    is_authenticated: bool = False

    @property
    def is_from_inside(self) -> bool:
        address = self.address
        return address is not None and any(address in network for network in _PRIVATE_NETWORKS)


def _search_value(pattern: str, text: str) -> str:
    """Return the first group if it is printable and short enough for a protocol line, else ""."""
    match = re.search(pattern, text, re.IGNORECASE)
    if match and match[1].isprintable() and len(match[1]) <= _LONGEST_VALUE:
        return match[1]
    return ""


def _parse_hop(field: _Field) -> _Hop:
    """Parse one Received header."""
    # Comments are left out, since a client's certificate can put any words into them.
    clauses = _FROM_BY.match(_COMMENT.sub("", field.value))
    if not clauses:
        return _Hop(field, is_handover=not field.value.lower().startswith("from "))
    protocol = _search_value(r" with (\S+?);?(?: |$)", clauses["rest"])
    matches = (pattern.match(field.value) for pattern in _CLIENTS)
    client = next((match.groupdict("") for match in matches if match), {})
    address = None
    with suppress(ValueError):
        address = ip_address(client.get("address", ""))
        address = getattr(address, "ipv4_mapped", None) or address
    if address:
        is_local = address.is_loopback
    else:
        is_local = field.value.startswith("from localhost by ")
    name = client.get("name", "").removesuffix(".")
    is_named = name != "unknown" and "(may be forged)" not in field.value
    return _Hop(
        field,
        is_local or bool(_DELIVERY_PROTOCOL.match(protocol)),
        address,
        name if is_named else "",
        client.get("helo") or name or clauses["client"],
        bool(_AUTHENTICATED.fullmatch(protocol)),
    )


def _find_edge_hop(fields: Sequence[_Field]) -> _Hop | None:
    """Return the hop at which the message entered the site, or internal mail's first relay."""
    edge = None
    for hop in (_parse_hop(field) for field in fields if field.name == "received"):
        if not hop.is_handover:
            edge = hop
            if hop.is_authenticated or not hop.is_from_inside:
                break
    return edge


def _iter_addresses(fields: Sequence[_Field], name: str) -> Iterator[str]:
    if name == "received":
        pattern = r" for <?([^\s<>;]+@[^\s<>;]+)"
    else:
        pattern = r"^<?([^\s<>,]+)"
    values = (_COMMENT.sub("", field.value) for field in fields if field.name == name)
    return filter(None, (_search_value(pattern, value) for value in values))


def _build_envelope(fields: Sequence[_Field], edge: _Hop | None, account: str) -> Envelope:
    trusted_fields = [field for field in fields if edge is None or field.span <= edge.field.span]
    return_path = next((field.value for field in fields if field.name == "return-path"), "")
    sender = "<>" if return_path == "<>" else _search_value(r"^<?([^\s<>]+)", return_path)
    delivered = list(_iter_addresses(trusted_fields, "delivered-to"))
    account = _search_value(r"^(.+)$", account)
    recipients = [
        *_iter_addresses([edge.field] if edge else [], "received"),
        *_iter_addresses(trusted_fields, "x-original-to"),
        *_iter_addresses(trusted_fields, "envelope-to"),
        *reversed(delivered),
        *_iter_addresses(trusted_fields, "received"),
        account,
    ]
    recipient = next((address for address in recipients if "@" in address), "")
    envelope = Envelope(sender, recipient, account or next(iter(delivered), recipient))
    if edge is None:
        return envelope
    login = (
        _search_value(r"\(Authenticated sender: ([^\s)]+)\)", edge.field.value)
        or sender
        or "unknown"
    )
    return envelope._replace(
        sender=sender or _search_value(r"\(envelope-from <?([^\s<>)]+)", edge.field.value),
        client_address=str(edge.address or ""),
        client_name=_search_value(r"^(.+)$", edge.name),
        helo=_search_value(r"^(.+)$", edge.helo),
        login=login if edge.is_authenticated else "",
    )


def recover_envelope(message: bytes, account: str = "") -> tuple[bytes, Envelope]:
    """Return the message without the hops that it took after the edge, and its envelope."""
    head = extract_header(message, 0, len(message)) or b""
    fields = [
        _Field(
            match[1].decode().lower(),
            " ".join(match[2][:_LONGEST_FIELD].decode(errors="replace").split()),
            match.span(),
        )
        for match in _FIELD.finditer(head)
    ]
    edge = _find_edge_hop(fields)
    kept, start = [], 0
    for field in fields:
        if edge and field.name == "received" and field.span < edge.field.span:
            kept.append(message[start : field.span[0]])
            start = field.span[1]
    return b"".join([*kept, message[start:]]), _build_envelope(fields, edge, account)
