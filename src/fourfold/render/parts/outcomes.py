"""Sentences and a table that tell rejected mail from junked, and readable mail from the rest."""

from collections.abc import Iterator, Sequence

from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.labels.vocabulary import OUTCOMES
from fourfold.render.document import Block, Details, Table
from fourfold.render.numbers import pluralize
from fourfold.render.parts.headline import format_measure


def describe_refused_good_mail(result: ClassifierResult, when: str = "") -> Iterator[str]:
    """Yield a sentence if any good mail was rejected, since that is gone."""
    good = result.outcomes_by_truth.get("ham", {})
    among = " among those labelled" if result.is_weighted else ""
    if rejected := good.get("rejected"):
        lost = pluralize(rejected + good["junked"], "good message")
        yield (
            f"Of the {lost} lost{when}{among}, {rejected:,} {'was' if rejected == 1 else 'were'} "
            "rejected, and cannot be rescued from Junk."
        )


def describe_readable(result: ClassifierResult) -> Iterator[str]:
    """Yield the rates among the mail that could be read, if the other mail lacks labels."""
    readable = result.among_readable
    if not (readable and readable.resolved.confusion):
        return
    rates = [
        f"{verb} {format_measure(readable, key)} of {mail}"
        for key, verb, mail in (("sensitivity", "stops", "spam"), ("fpr", "loses", "good mail"))
        if readable[key].value is not None
    ]
    if rates:
        messages = pluralize(readable.resolved.confusion.total, "message")
        yield f"Among the {messages} that could be read, it {' and '.join(rates)}."


def outcome_blocks(results: Sequence[ClassifierResult]) -> list[Block]:
    """Return a section on the outcomes by class, if some filter rejected or deferred mail."""
    rows, is_needed = [], False
    for result in results:
        by_truth = result.outcomes_by_truth
        labelled = "labelled " if result.is_weighted else ""
        sides = {
            f"{labelled}spam": by_truth.get("spam"),
            f"{labelled}good mail": by_truth.get("ham"),
        }
        for title, counts in (sides | {"all mail": result.outcomes}).items():
            if counts:
                is_needed |= bool(counts["rejected"] or counts["deferred"])
                name = f"{result.name}, {title}" if len(results) > 1 else title
                rows.append([name, *(f"{counts[outcome]:,}" for outcome in OUTCOMES)])
    if not is_needed:
        return []
    return [Details("Junked and rejected", lambda: [Table(["", *OUTCOMES], rows)])]
