"""The page for `sample`: what was drawn, and how wide the intervals will be."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from fourfold.analyses.sample.drawing import SampleFindings
from fourfold.render.document import Block, Figure, Table, Text
from fourfold.render.numbers import UNDEFINED, format_given_percent, format_percent, pluralize
from fourfold.render.pages.page import Page

_RATES = {"fpr": "good mail lost", "sensitivity": "spam stopped"}


def _format_width(outlook: Mapping[str, Any], key: str) -> str:
    low, high = outlook[f"{key}_low"], outlook[f"{key}_high"]
    if low is None:
        return UNDEFINED
    return f"{format_percent(high - low).removesuffix('%')} points"


def _format_interval(outlook: Mapping[str, Any], key: str) -> Figure:
    low, high = outlook[f"{key}_low"], outlook[f"{key}_high"]
    if low is None:
        limits = ""
    else:
        limits = f"({format_percent(low)} to {format_percent(high)})"
    return Figure(_format_width(outlook, key), limits)


def _format_count_range(outlook: Mapping[str, Any], kind: str) -> str:
    return f"{outlook[f'{kind}_low']:,.0f} to {outlook[f'{kind}_high']:,.0f}"


def _format_error_share(outlook: Mapping[str, Any]) -> str:
    if not outlook["wrong"]:
        return "none"
    return f"about {format_given_percent(outlook['wrong'])}"


class SamplePage(Page[SampleFindings]):
    def title(self) -> str:
        return f"A sample of {pluralize(self.findings.messages, 'message')}"

    def conclusion(self) -> str:
        path = self.findings.settings_used["output"]
        return (
            f'Wrote {self.findings.size:,} messages to {path}. Fill in "truth" in a spreadsheet '
            f'and report on it, or run "fourfold review {shlex.quote(str(path))}".'
        )

    def evidence(self) -> Iterator[Block]:
        findings = self.findings
        yield Text(
            f"The filter flagged {findings.sides[1]:,} of the {findings.messages:,}. This "
            "is how tight "
            "the answer will be for all of them, at "
            f"{format_given_percent(findings.settings_used['level'])} "
            "confidence:"
        )
        first = "if the verdicts you find wrong are"
        yield Table(
            [first, *(Figure(title, "width of the interval") for title in _RATES.values())],
            [
                [_format_error_share(o), *(_format_interval(o, key) for key in _RATES)]
                for o in findings.outlook
            ],
        )
        yield Table(
            [first, "good messages lost", "spams missed"],
            [
                [_format_error_share(o), _format_count_range(o, "fp"), _format_count_range(o, "fn")]
                for o in findings.outlook
            ],
        )
        if findings.is_focused:
            with_focus = findings.outlook[1]
            without_focus = findings.forecast_without_focus(with_focus["wrong"])
            yield Text(
                f"The focus narrows one rate at the other's cost. Without it, and with "
                f"{_format_error_share(with_focus)} wrong, the widths would be "
                f"{_format_width(without_focus, 'fpr')} for good mail "
                f"lost, and {_format_width(without_focus, 'sensitivity')} for spam stopped."
            )
        if len({stratum.hint for stratum in findings.strata}) > 1:
            yield Text(
                "A hint at the truth, such as where users filed the mail, shared out the labels. "
                "The better it finds the filter's mistakes, the narrower the intervals will be."
            )
