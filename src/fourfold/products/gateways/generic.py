"""The plain flag and score that many gateways and hosts write, and that name no product."""

from fourfold.products.dialect import SPAM_FLAG, HeaderDialect, HeaderPattern, Parts
from fourfold.products.product import Product
from fourfold.products.scan import NUMBER, SCORE, Scan

# Beside these, the flag and the score are part of a known product's stamp.
_KNOWN_PRODUCT_FIELDS = (
    *("X-Spamd-Result", "X-Spam-Action", "X-Spam-Bar", "X-Spam-hits"),
    *("X-Spam_score", "X-Rspamd-Action", "X-Rspamd-Score"),
)
_SCORE = rf"(?:{SCORE}(?: ?/ ?{NUMBER})?|(?P<of_another>\S+ \([-+/*]*\)))$"  # as Exim writes it
_STATUS = {"X-Spam-Status": r"(?P<of_another>.*(?:score|hits)=)"}


def _parse_header(parts: Parts) -> Scan:
    return Scan() if "of_another" in parts else Scan(**parts)


_FORMS = (
    HeaderPattern(
        {"X-Spam-Score": _SCORE, **SPAM_FLAG, **_STATUS},
        _parse_header,
        without=_KNOWN_PRODUCT_FIELDS,
    ),
    HeaderPattern(SPAM_FLAG | _STATUS, _parse_header, without=_KNOWN_PRODUCT_FIELDS, fallback=True),
)
_HEADERS = HeaderDialect(forms=_FORMS, remark="of no known product", flags_only_spam=True)
PRODUCT = Product(name="generic", headers=_HEADERS, stale_headers=("x-spam",))
