"""Google Workspace, where a routing rule adds its fields. Plain Gmail writes none."""

from fourfold.products.dialect import HeaderDialect, HeaderPattern, Parts
from fourfold.products.product import Product
from fourfold.products.scan import Scan


def _parse_header(parts: Parts) -> Scan:
    return Scan("spam" if "1" in parts.values() else "ham")


_PHISHY = {"X-Gm-Phishy": r"(?P<phishy>[01])$"}
_FORMS = (
    HeaderPattern({"X-Gm-Spam": r"(?P<spam>[01])$", **_PHISHY}, _parse_header),
    HeaderPattern(_PHISHY, _parse_header, fallback=True),
)
PRODUCT = Product(
    name="google",
    headers=HeaderDialect(forms=_FORMS, remark="Workspace, with a routing rule; no scores"),
    stale_headers=("x-gm-spam", "x-gm-phishy"),
)
