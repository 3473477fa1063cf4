"""Kaspersky's Security for Linux Mail Server, and its Secure Mail Gateway."""

from fourfold.products.dialect import HeaderDialect, HeaderPattern, Parts
from fourfold.products.product import Product
from fourfold.products.scan import Scan

_VERDICTS = {"not_detected": "ham", "spam": "spam"}


def _parse_header(parts: Parts) -> Scan:
    if parts["status"].lower() == "not scanned":
        return Scan()
    return Scan.from_word(parts["status"], _VERDICTS, parts.get("score"))


_FORMS = tuple(
    HeaderPattern(
        {
            f"X-{edition}-AntiSpam-Status": r"(?P<status>not scanned|\w{1,40})",
            f"X-{edition}-AntiSpam-Rate": r"(?P<score>\d{1,3})$",
        },
        _parse_header,
    )
    for edition in ("KLMS", "KSMG")
)
PRODUCT = Product(
    name="kaspersky",
    headers=HeaderDialect(forms=_FORMS),
    stale_headers=("x-klms-", "x-ksmg-"),
    subject_tag=r"\[(?:probable spam|massmail)]",
)
