"""Cisco IronPort, whose verdict cannot be read."""

from fourfold.products.dialect import HeaderDialect, HeaderPattern
from fourfold.products.product import Product

_HEADERS = HeaderDialect(
    forms=tuple(
        HeaderPattern({f"X-IronPort-Anti-Spam-{end}": ""}) for end in ("Result", "Filtered")
    ),
    remark="refused: its result is opaque",
    unsupported_reason="Cisco IronPort's X-IronPort-Anti-Spam-Result is opaque, and its "
    '"Filtered: true" says only that the message was scanned',
)
PRODUCT = Product(
    name="ironport",
    headers=_HEADERS,
    stale_headers=("x-ironport-a", "x-ipas-"),
    subject_tag=r"(?-i:\[(?:SUSPECTED SPAM|MARKETING)])",
)
