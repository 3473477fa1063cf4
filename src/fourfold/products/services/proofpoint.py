"""Proofpoint. Each site names its own rules, and many of the header's keys end in "score"."""

from fourfold.products.dialect import HeaderDialect, HeaderPattern, Parts
from fourfold.products.product import Product
from fourfold.products.scan import SCORE, Scan

_DETAILS = rf"(?=(?:.* )?rule=(?P<rule>\S{{1,99}}))(?:(?:.* )?score={SCORE})?"


def _parse_header(parts: Parts) -> Scan:
    rule = "notspam" if parts["rule"].lower().endswith("notspam") else parts["rule"]
    return Scan.from_word(rule, {"notspam": "ham", "spam": "spam"}, parts.get("score"))


PRODUCT = Product(
    name="proofpoint",
    headers=HeaderDialect(
        forms=(HeaderPattern({"X-Proofpoint-Spam-Details": _DETAILS}, _parse_header),)
    ),
    stale_headers=("x-proofpoint-spam",),
)
