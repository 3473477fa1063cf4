"""Zimbra, which writes its amavis's configuration from levels of its own."""

import math
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from functools import partial

from fourfold.products.product import Configuration, Levels, Product
from fourfold.products.scanners import spamassassin

_ONE_PERCENT = Decimal("0.2")  # its levels are whole percents of 20 points
_STOCK_KILL_LEVEL = Decimal(15)
_OWN_RULES = "/opt/zimbra/data/spamassassin/localrules/sauser.cf"


def _set(attribute: str, level: Decimal) -> str:
    return f"zmprov mcf {attribute} {min(math.ceil(level / _ONE_PERCENT), 100)}"


def _lines(levels: Levels) -> Iterator[str]:
    yield "# Zimbra: run as the user zimbra. The levels are percents of 20 points."
    yield _set("zimbraSpamTagPercent", levels.junk)
    if levels.reject is not None:
        yield _set("zimbraSpamKillPercent", levels.reject)
    elif raised := levels.raised_reject(_STOCK_KILL_LEVEL):
        yield f"{_set('zimbraSpamKillPercent', raised)}  # unless yours is higher"
    yield "zmamavisdctl restart"


PRODUCT = Product(
    name="zimbra",
    configuration=Configuration(
        _lines,
        rules=replace(
            spamassassin.RULES, lines=partial(spamassassin.format_rule_lines, file=_OWN_RULES)
        ),
        stock_reject=_STOCK_KILL_LEVEL,
        step=_ONE_PERCENT,
        highest=100 * _ONE_PERCENT,
    ),
)
