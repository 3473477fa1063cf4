"""Sophos Central."""

from fourfold.products.dialect import HeaderDialect, HeaderPattern, Parts
from fourfold.products.product import Product
from fourfold.products.scan import SCORE, Scan

_PROBABILITY = {"X-LASED-SpamProbability": rf"{SCORE}$"}


def _parse_header(parts: Parts) -> Scan:
    return Scan.from_word(parts["kind"], {"nonspam": "ham", "spam": "spam"}, parts.get("score"))


_FORMS = (
    HeaderPattern({"X-LASED-Spam": r"(?P<kind>\w{1,40})$", **_PROBABILITY}, _parse_header),
    HeaderPattern(_PROBABILITY, fallback=True),
)
PRODUCT = Product(
    name="sophos",
    headers=HeaderDialect(forms=_FORMS, remark="Central"),
    stale_headers=("x-lased-",),
)
