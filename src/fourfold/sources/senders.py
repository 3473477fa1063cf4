"""Who sent a message: the registered domain, and a pseudonym for the address."""

import re
from functools import cache, lru_cache
from hashlib import blake2b
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

_DOMAIN = re.compile(r"@([\w.-]{1,253})")
_LOCAL_PART = re.compile(r'[^\s<>"+@]*')  # What follows a plus sign often varies by message.


@cache
def _load_suffix_list() -> "PublicSuffixList":
    """Return the copy of the Public Suffix List that comes with the library. Nothing is fetched."""
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()


@lru_cache(maxsize=1 << 16)
def find_registered_domain(host: str) -> str:
    """Return example.co.uk for news.example.co.uk. An IP address or a bare name is kept."""
    host = host.lower().rstrip(".")
    if host.count(".") < 2 or host.replace(".", "").isdecimal():
        return host
    return _load_suffix_list().privatesuffix(host) or host


def parse_sender_domain(address: str) -> str | None:
    """Return the registered domain of an address, which may come with a display name."""
    match = _DOMAIN.match(address, max(address.rfind("@"), 0))
    return (match and find_registered_domain(match[1])) or None


def make_pseudonym(name: str) -> str:
    return "#" + blake2b(name.encode(errors="replace"), digest_size=4).hexdigest()


def hash_sender(address: str) -> str | None:
    """Return a pseudonym such as "example.org #1a2b3c4d", which is the same for one address."""
    domain = parse_sender_domain(address)
    if not domain:
        return None
    mailbox, _, host = address.lower().rpartition("<")[2].strip(' ">').rpartition("@")
    local_part = _LOCAL_PART.match(mailbox.rpartition(" ")[2])
    name = f"{local_part[0] if local_part else ''}@{host.partition(' ')[0]}"
    return f"{domain} {make_pseudonym(name)}"
