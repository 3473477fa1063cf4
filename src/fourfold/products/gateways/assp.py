"""ASSP, which marks only spam."""

from fourfold.products.dialect import HeaderDialect, HeaderPattern
from fourfold.products.product import Product
from fourfold.products.scan import SCORE

_PROBABILITY = {"X-Assp-Spam-Prob": rf"{SCORE}$"}
_FORMS = (
    HeaderPattern({"X-Assp-Spam": r"(?P<verdict>yes)\b", **_PROBABILITY}),
    HeaderPattern(_PROBABILITY, fallback=True),
)
PRODUCT = Product(
    name="assp",
    headers=HeaderDialect(forms=_FORMS, remark="marks only spam", missing_header_means="delivered"),
    stale_headers=("x-assp",),
)
