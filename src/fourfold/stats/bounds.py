"""Parsing of constraints on a measure, such as `fpr<=0.1%`."""

import re
from dataclasses import dataclass
from decimal import Context, Decimal

from fourfold.errors import InputError, pick_wording, quote
from fourfold.options import parsers
from fourfold.stats import registry
from fourfold.stats.measure import Measure

_BOUND = re.compile(r"\s*([^<>=]+?)\s*(<=|>=|<|>|==?)\s*([^<>=]+?)\s*")


@dataclass(frozen=True)
class Bound:
    """A measure, a relation and a value, as used in budgets, requirements and claims."""

    measure: Measure
    relation: str  # "<", ">" or "="; strict and non-strict inequalities are treated alike
    figure: Decimal
    written: str  # the figure as it was typed

    @classmethod
    def parse(cls, text: object, flag: str) -> "Bound":
        """Parse text such as `fpr<=0.1%`. Errors name the option `flag`."""
        match = _BOUND.fullmatch(str(text).replace("≤", "<=").replace("≥", ">="))
        if not match:
            cause = f"{quote(text)} is not a measure with a figure"
            remedy = "Write it as in 'fpr=0.1%'" + pick_wording(
                command=", with the quotes.", python="."
            )
            raise InputError(cause, remedy, flag)
        name, relation, written = match.groups()
        # Vendors who write "1 in N" mean "at most".
        if share := parsers.parse_one_in(written, flag):
            relation = "<" if relation[0] == "=" else relation
            written = f"{share.scaleb(2).normalize(Context(prec=12)):f}%"
        elif written.endswith("+") and relation[0] == "=":
            relation, written = ">", written[:-1]
        measure, figure = registry.find_measure(name), parsers.parse_decimal(written, flag)
        least, most = measure.bounds
        if not least <= figure <= most:
            if (least, most) == (0, 1):
                parsers.parse_rate(written, flag, ends=True)
            cause = f"{measure.key} lies between {least:g} and {most:g}, and {written} does not"
            raise InputError(cause, "Check the figure.", flag)
        return cls(measure, relation[0], figure, written)

    @classmethod
    def goal(cls, text: object, flag: str) -> "Bound":
        """Parse a target to be met, where `=` means this value or better."""
        bound = cls.parse(text, flag)
        if bound.measure.bounds == (0, 1):
            parsers.parse_rate(bound.written, flag)  # No finite sample can certify 0 or 1.
        better = "<" if bound.measure.better == "lower" else ">"
        if bound.relation not in ("=", better) and bound.measure.better:
            cause = f"{quote(text)} asks for a worse filter: {bound.measure.better} is better"
            raise InputError(cause, f"Write {bound.measure.key}{better}={bound.written}.", flag)
        relation = better if bound.relation == "=" else bound.relation
        return cls(bound.measure, relation, bound.figure, bound.written)

    def __str__(self) -> str:
        relation = self.relation if self.relation == "=" else f"{self.relation}="
        # Echo a fraction as a percentage, so that 0.1 is not mistaken for 0.1%.
        if self.measure.as_percent:
            figure = f"{self.figure.scaleb(2):f}%"
        else:
            figure = self.written
        return f"{self.measure.key}{relation}{figure}"
