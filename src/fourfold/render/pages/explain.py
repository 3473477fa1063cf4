"""The page for `explain`, which describes measures from their declarations."""

from collections.abc import Iterator, Sequence

from fourfold.analyses.explain import ExplainFindings, make_example
from fourfold.render import numbers
from fourfold.render.document import Block, Heading, Table, Text
from fourfold.render.pages.page import Page
from fourfold.stats.measure import Measure
from fourfold.stats.words import Terminology


def _list_facts(measure: Measure) -> dict[str, str]:
    low, high = (numbers.format_value(measure, bound) for bound in measure.bounds)
    suffix = "@X" if measure.parameter else ""
    case, estimate = make_example(measure)
    facts = {
        "Key": measure.name + suffix,
        "X": measure.parameter.meaning if measure.parameter else "",
        "Formula": measure.formula,
        "Range": f"{low} to {high}" + (f"; {measure.better} is better" if measure.better else ""),
        "Aliases": ", ".join(alias + suffix for alias in measure.aliases),
        "Undefined when": measure.format_text(measure.undefined_when, Terminology()),
        "Example": f"{case}: {numbers.format_inline(measure, estimate)}.",
        "Beware": measure.beware,
    }
    return {name: fact for name, fact in facts.items() if fact}


def _overview_blocks(measures: Sequence[Measure]) -> Iterator[Block]:
    """List the binary and score measures with their questions, and the others by key only."""
    rest = [measure for measure in measures if not (measure.cells or measure.scores)]
    rows = [[m.key, m.format_text(m.question, Terminology())] for m in measures if m not in rest]
    yield Table(["", ""], rows, text_columns=2)
    yield Text(
        f"For many classes, or several labels: {', '.join(measure.key for measure in rest)}."
    )
    yield Text("To have each explained in full, add --all.")


class ExplainPage(Page[ExplainFindings]):
    def title(self) -> str:
        first, *rest = self.findings.measures
        if rest:
            return "Measures"
        return first.format_text(first.title, Terminology())

    def conclusion(self) -> str:
        first, *rest = self.findings.measures
        if rest:
            return f'There are {len(rest) + 1} measures. For one, run "fourfold explain KEY".'
        return (
            f"{first.key} answers the question: {first.format_text(first.question, Terminology())}"
        )

    def evidence(self) -> Iterator[Block]:
        measures = self.findings.measures
        if len(measures) == 1:
            yield Table(["", ""], list(_list_facts(measures[0]).items()), text_columns=2)
        elif not self.findings.in_full:
            yield from _overview_blocks(measures)
        else:
            yield Text(
                "Positive means spam: TP is spam stopped, FN spam missed, FP good mail lost and TN "
                'good mail delivered. This page is what "fourfold explain --all" prints.'
            )
            for measure in measures:
                yield Heading(measure.format_text(measure.title, Terminology()))
                yield Text(measure.format_text(measure.question, Terminology()))
                yield Table(["", ""], list(_list_facts(measure).items()), text_columns=2)
