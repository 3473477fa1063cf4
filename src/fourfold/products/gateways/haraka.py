"""Haraka's plugin for rspamd, whose fields some hosts write too."""

from fourfold.products.dialect import SPAM_FLAG, HeaderDialect, HeaderPattern
from fourfold.products.product import Product
from fourfold.products.scan import SCORE

_FORM = HeaderPattern(
    {
        "X-Rspamd-Score": rf"{SCORE}$",
        "X-Rspamd-Report": "(?P<rules>.*)",
        "X-Spam": "(?P<verdict>yes)$",
        **SPAM_FLAG,
    },
    without=("X-Spamd-Result", "X-Rspamd-Action", "X-Spam-Status"),  # which tell more
)
_HEADERS = HeaderDialect(
    forms=(_FORM,),
    remark="rspamd's score, and verdicts if spam is flagged",
    is_secondary=False,
    flags_only_spam=True,
)
PRODUCT = Product(name="haraka", headers=_HEADERS, stale_headers=("x-rspamd", "x-spam"))
