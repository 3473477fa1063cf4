"""The page for `plan`, which gives required sample sizes."""

from collections.abc import Iterator

from fourfold.analyses.plan import Amount, PlanFindings
from fourfold.errors import format_option
from fourfold.render.document import Block, Text
from fourfold.render.numbers import format_given_percent, format_message_count, pluralize
from fourfold.render.pages.page import Page
from fourfold.stats.words import Terminology


def _describe_assumption(amount: Amount, power: float) -> str:
    if amount.expected is None and amount.errors_allowed is None:
        return (
            f"That is enough whatever the rate. With {format_option('expect')}, a rare "
            "error takes far "
            "fewer."
        )
    if amount.expected is None:
        return (
            "That is the least, and holds only if none of them is an error. "
            f"With {format_option('expect')}, the plan allows for the errors that you expect."
        )
    rate = format_given_percent(amount.target.as_measure(amount.expected))
    if amount.errors_allowed is None:
        return f"That holds if it comes out near {rate}."
    return (
        f"They may hold {pluralize(amount.errors_allowed, 'error')}. "
        f"If {amount.target.bound.measure.key} is truly {rate}, "
        f"the chance of staying within that is at least {format_given_percent(power)}."
    )


class PlanPage(Page[PlanFindings]):
    def title(self) -> str:
        level = format_given_percent(self.findings.settings_used["level"])
        return f"How much mail to label, for {level} confidence"

    def conclusion(self) -> str:
        return " ".join(
            f"{amount.goal}, label "
            f"{format_message_count(amount.target.among, amount.needed, Terminology())}."
            for amount in self.findings.amounts
        )

    def evidence(self) -> Iterator[Block]:
        amounts = self.findings.amounts
        for amount in amounts:
            prefix = f"{amount.goal}: " if len(amounts) > 1 else ""
            yield Text(prefix + _describe_assumption(amount, self.findings.settings_used["power"]))
        yield Text("Draw them at random, from mail that the filter was not trained on.")
