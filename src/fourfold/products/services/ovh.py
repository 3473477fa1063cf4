"""OVH, which uses Vade's filter."""

from fourfold.products.dialect import HeaderDialect, HeaderPattern, Parts
from fourfold.products.product import Product
from fourfold.products.scan import SCORE, Scan

_SCORE = {"X-VR-SPAMSCORE": rf"{SCORE}$"}


def _parse_header(parts: Parts) -> Scan:
    return Scan.from_word(parts["state"], {"ok": "ham", "spam": "spam"}, parts.get("score"))


_FORMS = (
    HeaderPattern({"X-VR-SPAMSTATE": r"(?P<state>\w{1,40})$", **_SCORE}, _parse_header),
    HeaderPattern(_SCORE, fallback=True),
)
PRODUCT = Product(
    name="ovh",
    headers=HeaderDialect(forms=_FORMS, remark="Vade's filter"),
    stale_headers=("x-vr-", "x-ovh-spam", "x-ovh-message-type"),
)
