"""How a stored message came in, by the Received fields that the user's own servers wrote.

Each server puts its field on top. So the fields can be trusted from the top down to the first that
names a client outside the site, the *edge*. All below that is the sender's word.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import NamedTuple

from fourfold.sources.mail.message import extract_header

_OWN_NETWORKS = [
    ip_network(each)
    for each in (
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
_OF_DELIVERY = re.compile(r"(?i)(?:utf8)?lmtp|local|pop3|imap|spam|mapi")  # protocols
_AUTHENTICATED = re.compile(r"(?i)(?:utf8|e)?smtps?a")


class Envelope(NamedTuple):
    """What the server knew beside the message's text. An empty field is not known."""

    sender: str = ""  # "<>" for a bounce
    recipient: str = ""  # as the client named it, before any alias
    mailbox: str = ""  # whose the message became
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
        return address is not None and any(address in network for network in _OWN_NETWORKS)


def _found(pattern: str, text: str) -> str:
    """Return a value that is fit for a line of any protocol, or nothing."""
    found = re.search(pattern, text, re.IGNORECASE)
    if found and found[1].isprintable() and len(found[1]) <= _LONGEST_VALUE:
        return found[1]
    return ""


def _hop(field: _Field) -> _Hop:
    # Comments are left out, since a client's certificate can put any words into them.
    clauses = _FROM_BY.match(_COMMENT.sub("", field.value))
    if not clauses:
        return _Hop(field, is_handover=not field.value.lower().startswith("from "))
    protocol = _found(r" with (\S+?);?(?: |$)", clauses["rest"])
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
        is_local or bool(_OF_DELIVERY.match(protocol)),
        address,
        name if is_named else "",
        client.get("helo") or name or clauses["client"],
        bool(_AUTHENTICATED.fullmatch(protocol)),
    )


def _edge(fields: Sequence[_Field]) -> _Hop | None:
    """Return the hop by which the message came in. For internal mail that is its first relay."""
    edge = None
    for hop in (_hop(field) for field in fields if field.name == "received"):
        if not hop.is_handover:
            edge = hop
            if hop.is_authenticated or not hop.is_from_inside:
                break
    return edge


def _addresses(fields: Sequence[_Field], name: str) -> Iterator[str]:
    if name == "received":
        pattern = r" for <?([^\s<>;]+@[^\s<>;]+)"
    else:
        pattern = r"^<?([^\s<>,]+)"
    values = (_COMMENT.sub("", field.value) for field in fields if field.name == name)
    return filter(None, (_found(pattern, value) for value in values))


def _envelope(fields: Sequence[_Field], edge: _Hop | None, account: str) -> Envelope:
    own = [field for field in fields if edge is None or field.span <= edge.field.span]
    path = next((field.value for field in fields if field.name == "return-path"), "")
    sender = "<>" if path == "<>" else _found(r"^<?([^\s<>]+)", path)
    named = [
        *_addresses([edge.field] if edge else [], "received"),
        *_addresses(own, "x-original-to"),
        *_addresses(own, "envelope-to"),
        *reversed(delivered := list(_addresses(own, "delivered-to"))),
        *_addresses(own, "received"),
        account := _found(r"^(.+)$", account),
    ]
    recipient = next((address for address in named if "@" in address), "")
    known = Envelope(sender, recipient, account or next(iter(delivered), recipient))
    if edge is None:
        return known
    login = _found(r"\(Authenticated sender: ([^\s)]+)\)", edge.field.value) or sender or "unknown"
    return known._replace(
        sender=sender or _found(r"\(envelope-from <?([^\s<>)]+)", edge.field.value),
        client_address=str(edge.address or ""),
        client_name=_found(r"^(.+)$", edge.name),
        helo=_found(r"^(.+)$", edge.helo),
        login=login if edge.is_authenticated else "",
    )


def recover_envelope(message: bytes, account: str = "") -> tuple[bytes, Envelope]:
    """Return the message without the hops that it took after the edge, and its envelope."""
    head = extract_header(message, 0, len(message)) or b""
    fields = [
        _Field(
            found[1].decode().lower(),
            " ".join(found[2][:_LONGEST_FIELD].decode(errors="replace").split()),
            found.span(),
        )
        for found in _FIELD.finditer(head)
    ]
    edge, kept, start = _edge(fields), [], 0
    for field in fields:
        if edge and field.name == "received" and field.span < edge.field.span:
            kept.append(message[start : field.span[0]])
            start = field.span[1]
    return b"".join([*kept, message[start:]]), _envelope(fields, edge, account)
