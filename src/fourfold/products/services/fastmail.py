"""Fastmail."""

from fourfold.products.dialect import HeaderDialect, HeaderPattern
from fourfold.products.product import Product
from fourfold.products.scan import SCORE

_FORM = HeaderPattern(
    # After the rules come other facts, such as "LANGUAGES en".
    {"X-Spam-score": rf"{SCORE}$", "X-Spam-hits": r"(?P<rules>(?:\w++ -?[\d.]++(?:, |$))*+)"},
    only_with=("X-Spam-hits",),
)
PRODUCT = Product(
    name="fastmail",
    headers=HeaderDialect(
        forms=(_FORM,), counts="first", remark="scores only; stock junk is from 5"
    ),
    stale_headers=("x-spam", "x-me-vs"),
)
