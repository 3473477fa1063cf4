"""cPanel's SpamAssassin. Its status resembles rspamd's, and X-Spam-Score is ten times the score."""

from functools import partial

from fourfold.products.dialect import CPANELS_FIELDS, CPANELS_STATUS, HeaderDialect, HeaderPattern
from fourfold.products.product import Configuration, Product
from fourfold.products.scanners import spamassassin

_FORM = HeaderPattern({"X-Spam-Status": CPANELS_STATUS}, only_with=CPANELS_FIELDS)
PRODUCT = Product(
    name="cpanel",
    headers=HeaderDialect(
        forms=(_FORM,), remark="SpamAssassin, with a short status", is_secondary=False
    ),
    stale_headers=("x-spam", "x-ham-report"),
    configuration=Configuration(
        partial(
            spamassassin.format_level_lines, file="~/.spamassassin/user_prefs, in each account"
        ),
        decimals=1,
    ),
)
