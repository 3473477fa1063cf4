"""Dovecot's mail_log plugin, which shows the messages that users moved."""

import re

from fourfold.products.product import MoveFormat, Product

# A move is logged as a copy. Deliveries are too, but by lmtp or lda.
_COPY = re.compile(
    r"imap\((?P<account>[^()\n]{1,200})\)[^ \n]{0,80} (?:Info: )?"
    r"copy from (?P<source>[^\n]{1,70}?): box=(?P<target>[^\n]{1,70}?), "
    r"(?:uid=\w+, )?msgid=<(?P<id>[^\s<>]{1,998}?)(?:>|\.\.\.)"
)
PRODUCT = Product(name="dovecot", moves=(MoveFormat("Dovecot's `mail_log`", _COPY),))
