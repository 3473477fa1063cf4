"""GMX, WEB.DE and IONOS. The number after their verdict is no score."""

from fourfold.products.dialect import HeaderDialect, HeaderPattern, Parts
from fourfold.products.product import Product
from fourfold.products.scan import Scan


def _parse_header(parts: Parts) -> Scan:
    return Scan({"junk": "spam", "notjunk": "ham"}.get(parts["verdict"].lower()))


_FORMS = tuple(
    HeaderPattern(
        {field: r"(?P<verdict>notjunk|junk|unknown):\d"},
        _parse_header,
        fallback=True,
        misleading=True,
    )
    for field in ("UI-InboundReport", "X-UI-Filterresults")
)
PRODUCT = Product(
    name="gmx",
    headers=HeaderDialect(forms=_FORMS, remark="IONOS too; no scores"),
    stale_headers=("ui-(?:in|out)boundreport", "x-ui-(?:out-)?filterresults", "x-gmx-antispam"),
)
