"""Stalwart's own filter."""

from fourfold.products.dialect import YES_NO, HeaderDialect, HeaderPattern
from fourfold.products.product import Product
from fourfold.products.scan import SCORE

_RULES = {"X-Spam-Result": r"(?P<rules>.*)"}
_FORMS = (
    HeaderPattern(
        {
            "X-Spam-Score": rf"(?P<verdict>spam|ham), score={SCORE}",
            "X-Spam-Status": r"(?P<verdict>yes|no)(?:$|, reason=)",
            **_RULES,
        }
    ),
    HeaderPattern(  # before 0.15
        {"X-Spam-Status": rf"{YES_NO}score={SCORE}$", **_RULES},
        only_with=("X-Spam-Result",),
        fallback=True,
    ),
)
PRODUCT = Product(
    name="stalwart",
    headers=HeaderDialect(
        forms=_FORMS, counts="first", remark="before 0.15 and since", is_secondary=False
    ),
    stale_headers=("x-spam",),
)
