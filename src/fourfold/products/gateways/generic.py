"""The plain flag and score that many gateways and hosts write, and that name no product."""

from fourfold.products.dialect import SPAM_FLAG, Dialect, Form, Parts
from fourfold.products.product import Product
from fourfold.products.scan import SCORE, Scan

# Beside these, the flag and the score are part of a known product's stamp.
_OF_OTHERS = (
    *("X-Spam-Status", "X-Spamd-Result", "X-Spam-Action", "X-Spam-Bar", "X-Spam-hits"),
    *("X-Spam_score", "X-Rspamd-Action", "X-Rspamd-Score"),
)
_SCORE = rf"(?:{SCORE}|(?P<of_exim>\S+ \([-+/]*\)))$"


def _scan(parts: Parts) -> Scan:
    return Scan() if "of_exim" in parts else Scan(**parts)


_FORMS = (
    Form({"X-Spam-Score": _SCORE, **SPAM_FLAG}, _scan, without=_OF_OTHERS),
    Form(SPAM_FLAG, without=(*_OF_OTHERS, "X-Spam-Score")),
)
_HEADERS = Dialect(forms=_FORMS, remark="of no known product", flags_only_spam=True)
PRODUCT = Product(name="generic", headers=_HEADERS, stale_headers=("x-spam",))
