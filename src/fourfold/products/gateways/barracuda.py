"""Barracuda's gateway."""

from fourfold.products.dialect import YES_NO, HeaderDialect, HeaderPattern
from fourfold.products.product import Product
from fourfold.products.scan import SCORE

_FORMS = (
    HeaderPattern(
        {"X-Barracuda-Spam-Status": rf"{YES_NO}score={SCORE}(?:.*?tests=(?P<rules>.*))?"}
    ),
    HeaderPattern({"X-Barracuda-Spam-Score": rf"{SCORE}$"}),
)
_HEADERS = HeaderDialect(forms=_FORMS, remark="from a customer's description", is_secondary=False)
PRODUCT = Product(
    name="barracuda",
    headers=_HEADERS,
    stale_headers=("x-barracuda", "x-asg-"),
    subject_tag=r"(?-i:\[(?:BULK|QUAR)])",
)
