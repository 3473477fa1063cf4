"""MailScanner, which puts the site's name into its fields."""

from fourfold.labels.vocabulary import UNSCANNED_WORD
from fourfold.products.dialect import HeaderDialect, HeaderPattern, Parts
from fourfold.products.product import Product
from fourfold.products.scan import NUMBER, SCORE, Scan

_REPORT = (
    r"(?P<verdict>spam|not spam)\b(?P<skipped> \(too large\))?"
    rf"(?:.*?score={SCORE}, required (?P<threshold>{NUMBER})"
    r"(?:, autolearn=[^,)]*)?(?P<rules>.*))?"
)


def _parse_header(parts: Parts) -> Scan:
    return Scan(UNSCANNED_WORD) if "skipped" in parts else Scan(**parts)


_FORMS = (
    HeaderPattern({"X-*MailScanner-SpamCheck": _REPORT}, _parse_header),
    HeaderPattern(
        {"X-Spam-Status": r"(?P<verdict>yes|no)$"}, only_with=("X-*MailScanner",), fallback=True
    ),
)
PRODUCT = Product(
    name="mailscanner",
    headers=HeaderDialect(
        forms=_FORMS,
        remark="with stock settings good mail has no score",
        missing_header_means="delivered",
    ),
    stale_headers=(r"x-[\w.-]{0,60}mailscanner", "x-spam"),
    subject_tag=r"\{spam\?}",
)
