"""DSPAM. Its score is the probability, not the confidence."""

from fourfold.products.dialect import HeaderDialect, HeaderPattern, Parts
from fourfold.products.product import Product
from fourfold.products.scan import SCORE, Scan

_RESULT = (
    r'(?:[^;]*; result=")?(?P<verdict>spam|innocent|whitelisted|blacklisted|blocklisted|virus)'
    rf'(?:$|".*?probability={SCORE})'
)


def _as_spam_or_ham(parts: Parts) -> Scan:
    is_good = parts["verdict"].lower() in ("innocent", "whitelisted")
    return Scan("ham" if is_good else "spam", parts.get("score"))


_FORM = HeaderPattern({"X-DSPAM-Result": _RESULT, "X-DSPAM-Probability": SCORE}, _as_spam_or_ham)
PRODUCT = Product(
    name="dspam",
    headers=HeaderDialect(
        forms=(_FORM,), remark="the score is the probability", is_secondary=False
    ),
    stale_headers=("x-dspam",),
)
