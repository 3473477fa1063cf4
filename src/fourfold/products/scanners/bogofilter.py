"""bogofilter: its header, and its answers in bulk mode."""

import re
from collections.abc import Iterator
from decimal import Decimal

from fourfold.products.dialect import HeaderDialect, HeaderPattern
from fourfold.products.product import Configuration, Levels, Product, cannot_reject
from fourfold.products.scan import NUMBER, SCORE, Scan

# Its usual six digits would tie the many scores that lie next to 0, 0.5 and 1.
BULK_MODE = ("-b", "-t", "--terse-format=%1.1c %0.16f", "--spamicity-tags=Spam,Ham,Unsure")
_VERDICTS = {"S": "Spam", "H": "Ham", "U": "Unsure"}
_BOGOSITY = rf"(?P<verdict>spam|ham|unsure|yes|no)\b(?:.*?spamicity={SCORE})?"
_BULK_REPLY = re.compile(rf"\b([SHU]) ({NUMBER})\n$")
_STOCK_HAM_CUTOFF = Decimal("0.45")


def parse_bulk_reply(line: bytes) -> Scan | None:
    """Parse one line of output in `BULK_MODE`, or return None if it holds no result."""
    match = _BULK_REPLY.search(line[-100:].decode(errors="replace"))
    return Scan(_VERDICTS[match[1]], match[2]) if match else None


def _format_levels(levels: Levels) -> Iterator[str]:
    yield "# bogofilter: at the end of bogofilter.cf; ham_cutoff may not be higher"
    yield f"spam_cutoff={levels.junk:f}"
    # ham_cutoff must not exceed spam_cutoff.
    if levels.junk < _STOCK_HAM_CUTOFF:
        yield f"ham_cutoff={levels.junk:f}"
    yield from cannot_reject(levels)


PRODUCT = Product(
    name="bogofilter",
    headers=HeaderDialect(
        forms=(HeaderPattern({"X-Bogosity": _BOGOSITY}),), tried=True, is_secondary=False
    ),
    stale_headers=("x-bogosity",),
    configuration=Configuration(
        _format_levels, decimals=6, is_probability=True, tried="in bogofilter 1.2"
    ),
)
