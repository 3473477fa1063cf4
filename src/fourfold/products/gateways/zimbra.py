"""Zimbra, which generates the amavis configuration from its own percentage settings."""

import math
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from functools import partial

from fourfold.products.product import Configuration, Levels, Product
from fourfold.products.scanners import spamassassin

# Zimbra's thresholds are whole percentages of 20 points.
_ONE_PERCENT = Decimal("0.2")
_STOCK_KILL_LEVEL = Decimal(15)
_OWN_RULES = "/opt/zimbra/data/spamassassin/localrules/sauser.cf"


def _format_zmprov(attribute: str, level: Decimal) -> str:
    return f"zmprov mcf {attribute} {min(math.ceil(level / _ONE_PERCENT), 100)}"


def _format_levels(levels: Levels) -> Iterator[str]:
    yield "# Zimbra: run as the user zimbra. The levels are percents of 20 points."
    yield _format_zmprov("zimbraSpamTagPercent", levels.junk)
    if levels.reject is not None:
        yield _format_zmprov("zimbraSpamKillPercent", levels.reject)
    elif raised := levels.raised_reject(_STOCK_KILL_LEVEL):
        yield f"{_format_zmprov('zimbraSpamKillPercent', raised)}  # unless yours is higher"
    yield "zmamavisdctl restart"


PRODUCT = Product(
    name="zimbra",
    configuration=Configuration(
        _format_levels,
        rules=replace(
            spamassassin.RULES, lines=partial(spamassassin.format_rule_lines, file=_OWN_RULES)
        ),
        stock_reject=_STOCK_KILL_LEVEL,
        step=_ONE_PERCENT,
        highest=100 * _ONE_PERCENT,
    ),
)
