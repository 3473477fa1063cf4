"""Trend Micro. Its result is separated by dashes, so a negative score follows two."""

from fourfold.products.dialect import HeaderDialect, HeaderPattern
from fourfold.products.product import Product

_SIGNED = r"(?P<score>-?\d{1,9}(?:\.\d{1,20})?)"
_SCANMAIL = rf"(?P<verdict>yes|no)-\d{{1,9}}-{_SIGNED}-\d{{1,9}}\.\d{{1,20}}$"  # a number first
_FORMS = (
    HeaderPattern({"X-TM-AS-Result": _SCANMAIL}, misleading=True),
    HeaderPattern(
        {"X-TM-AS-Result": rf"(?P<verdict>yes|no)-{_SIGNED}-"}, fallback=True, misleading=True
    ),
)
PRODUCT = Product(
    name="trendmicro",
    headers=HeaderDialect(forms=_FORMS, remark="ScanMail too"),
    stale_headers=("x-tm-as", "x-tmase"),
)
