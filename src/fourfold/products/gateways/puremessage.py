"""Sophos PureMessage."""

from fourfold.products.dialect import HeaderDialect, HeaderPattern
from fourfold.products.product import Product

_FORM = HeaderPattern({"X-PMX-Spam": r".*?\bprobability=(?P<score>\d{1,3})%"})
PRODUCT = Product(
    name="puremessage",
    headers=HeaderDialect(forms=(_FORM,), remark="Sophos; scores only, in percent"),
    stale_headers=("x-pmx-spam", "x-perlmx-spam"),
)
