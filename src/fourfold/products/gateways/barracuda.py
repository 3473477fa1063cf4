"""Barracuda's gateway."""

from fourfold.products.dialect import YES_NO, Dialect, Form
from fourfold.products.product import Product
from fourfold.products.scan import SCORE

_FORMS = (
    Form({"X-Barracuda-Spam-Status": rf"{YES_NO}score={SCORE}(?:.*?tests=(?P<rules>.*))?"}),
    Form({"X-Barracuda-Spam-Score": rf"{SCORE}$"}),
)
_HEADERS = Dialect(forms=_FORMS, remark="from a customer's description", gives_way=False)
PRODUCT = Product(
    name="barracuda",
    headers=_HEADERS,
    stale_headers=("x-barracuda", "x-asg-"),
    subject_tag=r"(?-i:\[(?:BULK|QUAR)])",
)
