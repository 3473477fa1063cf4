"""SpamExperts, which resellers offer under brands of their own."""

from fourfold.products.dialect import HeaderDialect, HeaderPattern, Parts
from fourfold.products.product import Product
from fourfold.products.scan import SCORE, Scan

_CLASSES = "ham|unsure|spam|whitelisted"


def _parse_header(parts: Parts) -> Scan:
    if parts["verdict"].lower() == "whitelisted":
        return Scan()
    return Scan(**parts)


_FORM = HeaderPattern(
    {"X-*-Class": rf"(?P<verdict>{_CLASSES})$", "X-*-Evidence": rf"combined \({SCORE}\)"},
    _parse_header,
    only_with=("X-*-Evidence", "X-Recommended-Action"),
)
PRODUCT = Product(
    name="spamexperts",
    headers=HeaderDialect(forms=(_FORM,), remark="under any brand"),
    stale_headers=(
        rf"x-[\w.-]{{1,60}}-(?:class(?=:\s*(?:{_CLASSES}))|evidence)",
        "x-recommended-action",
    ),
)
