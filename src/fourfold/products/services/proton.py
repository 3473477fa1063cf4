"""Proton Mail."""

from fourfold.products.dialect import HeaderDialect, HeaderPattern, Parts
from fourfold.products.product import Product
from fourfold.products.scan import SCORE, Scan

_SCORE = {"X-Pm-Spamscore": rf"{SCORE}$"}


def _parse_header(parts: Parts) -> Scan:
    return Scan.from_word(parts["action"], {"inbox": "ham", "spam": "spam"}, parts.get("score"))


_FORMS = (
    HeaderPattern({"X-Pm-Spam-Action": r"(?P<action>\w{1,40})", **_SCORE}, _parse_header),
    HeaderPattern(_SCORE, fallback=True),
)
PRODUCT = Product(name="proton", headers=HeaderDialect(forms=_FORMS), stale_headers=("x-pm-spam",))
