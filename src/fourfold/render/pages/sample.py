"""The page for `sample`: what was drawn, and how wide the intervals will be."""

import shlex
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from fourfold.analyses.findings import classifier_noun
from fourfold.analyses.sample.drawing import SampleFindings
from fourfold.errors import quote
from fourfold.render.document import Block, Figure, Table, Text
from fourfold.render.numbers import UNDEFINED, format_given_percent, format_percent, pluralize
from fourfold.render.pages.page import Page
from fourfold.sources.sheets.classes import MAIL_CLASSES
from fourfold.stats.words import Terminology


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
    @property
    def _words(self) -> Terminology:
        classes = self.findings.classes
        if classes is MAIL_CLASSES:
            return Terminology()
        return Terminology.for_classes(*map(quote, classes.names[:2]))

    def title(self) -> str:
        return f"A sample of {pluralize(self.findings.messages, self._words.item)}"

    def conclusion(self) -> str:
        path, history = str(self.findings.settings_used["output"]), self.findings.history
        wrote = f"Wrote {self.findings.size:,} {self._words.item}s to {path}."
        review = f'"fourfold review {shlex.quote(path)}"'
        if history is None:
            return f'{wrote} Fill in "truth" in a spreadsheet and report on it, or run {review}.'
        store = shlex.join(["fourfold", "watch", "--history", history, "--truth-from", path])
        return (
            f'{wrote} Fill in "truth" in a spreadsheet or with {review}. Then store it with '
            f'"{store}", and report on the history.'
        )

    def _make_verdict_table(self) -> Table:
        sizes, drawn = Counter[str](), Counter[str]()
        names = (*self.findings.classes.names, "(no answer)")
        for stratum, verdict in zip(self.findings.strata, self.findings.verdicts, strict=True):
            sizes[names[verdict]] += stratum.size
            drawn[names[verdict]] += stratum.labelled
        rows = [[name, f"{size:,}", f"{drawn[name]:,}"] for name, size in sizes.items()]
        return Table(["verdict", "items", "drawn"], rows)

    def _forecast(self) -> Iterator[Block]:
        findings, words = self.findings, self._words
        is_mail = findings.classes is MAIL_CLASSES
        yield Text(
            f"The {classifier_noun(words)} flagged {findings.sides[1]:,} of the "
            f"{findings.messages:,}. This is how tight the answer will be for all of them, at "
            f"{format_given_percent(findings.settings_used['level'])} confidence:"
        )
        first = "if the verdicts you find wrong are"
        rates = {"fpr": words.cells.fp, "sensitivity": words.cells.tp}
        yield Table(
            [first, *(Figure(title, "width of the interval") for title in rates.values())],
            [
                [_format_error_share(o), *(_format_interval(o, key) for key in rates)]
                for o in findings.outlook
            ],
        )
        errors = ("good messages lost", "spams missed") if is_mail else words.cells[1:3]
        yield Table(
            [first, *errors],
            [
                [_format_error_share(o), _format_count_range(o, "fp"), _format_count_range(o, "fn")]
                for o in findings.outlook
            ],
        )
        if findings.is_focused:
            with_focus = findings.outlook[1]
            without_focus = findings.forecast_without_focus(with_focus["wrong"])
            widths = (f"{_format_width(without_focus, key)} for {rates[key]}" for key in rates)
            yield Text(
                "The focus narrows one rate at the other's cost. Without it, and with "
                f"{_format_error_share(with_focus)} wrong, the widths would be "
                f"{', and '.join(widths)}."
            )

    def evidence(self) -> Iterator[Block]:
        findings = self.findings
        yield from self._forecast() if findings.outlook else [self._make_verdict_table()]
        if len({stratum.hint for stratum in findings.strata}) > 1:
            yield Text(
                "A hint at the truth, such as where users filed the mail, shared out the labels. "
                "The better it finds the filter's mistakes, the narrower the intervals will be."
            )
