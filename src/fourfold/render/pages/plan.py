"""The page for `plan`, which gives required sample sizes."""

from collections.abc import Iterator

from fourfold.analyses.plan import PlanFindings, SampleSize
from fourfold.errors import format_option
from fourfold.render.document import Block, Text
from fourfold.render.numbers import format_given_percent, format_message_count, pluralize
from fourfold.render.pages.page import Page
from fourfold.stats.words import Terminology


def _describe_assumption(size: SampleSize, power: float) -> str:
    if size.expected is None and size.errors_allowed is None:
        return (
            f"That is enough whatever the rate. With {format_option('expect')}, a rare "
            "error takes far "
            "fewer."
        )
    if size.expected is None:
        return (
            "That is the least, and holds only if none of them is an error. "
            f"With {format_option('expect')}, the plan allows for the errors that you expect."
        )
    rate = format_given_percent(size.target.as_measure(size.expected))
    if size.errors_allowed is None:
        return f"That holds if it comes out near {rate}."
    return (
        f"They may hold {pluralize(size.errors_allowed, 'error')}. "
        f"If {size.target.bound.measure.key} is truly {rate}, "
        f"the chance of staying within that is at least {format_given_percent(power)}."
    )


class PlanPage(Page[PlanFindings]):
    def title(self) -> str:
        level = format_given_percent(self.findings.settings_used["level"])
        return f"How much mail to label, for {level} confidence"

    def conclusion(self) -> str:
        return " ".join(
            f"{size.goal}, label "
            f"{format_message_count(size.target.among, size.needed, Terminology())}."
            for size in self.findings.sizes
        )

    def evidence(self) -> Iterator[Block]:
        sizes = self.findings.sizes
        for size in sizes:
            prefix = f"{size.goal}: " if len(sizes) > 1 else ""
            yield Text(prefix + _describe_assumption(size, self.findings.settings_used["power"]))
        yield Text("Draw them at random, from mail that the filter was not trained on.")
