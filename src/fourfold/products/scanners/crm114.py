"""CRM114, whose own scores are low for spam."""

from fourfold.products.dialect import HeaderDialect, HeaderPattern, Parts
from fourfold.products.product import Product
from fourfold.products.scan import SCORE, Scan


def _negate_score(parts: Parts) -> Scan:
    return Scan(parts["verdict"], repr(0 - float(parts["score"])))


_FORM = HeaderPattern(
    {"X-CRM114-Status": rf"(?P<verdict>spam|good|unsure) ?\( ?(?:pR: ?)?{SCORE} ?\)"}, _negate_score
)
PRODUCT = Product(
    name="crm114",
    headers=HeaderDialect(forms=(_FORM,), remark="the score is minus pR", is_secondary=False),
    stale_headers=("x-crm114",),
)
