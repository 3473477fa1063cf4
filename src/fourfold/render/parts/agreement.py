"""Sentences and a table on how far several annotators agree, and the classifier with them."""

from collections.abc import Iterator, Sequence

from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.render.document import Block, Figure, Heading, Table, Text
from fourfold.render.numbers import format_estimate, format_inline
from fourfold.render.parts.headline import format_subject
from fourfold.stats.registry import find_measure

# A share and a coefficient are formatted like these.
_SHARE, _COEFFICIENT = find_measure("accuracy"), find_measure("mcc")


def describe_agreement(result: ClassifierResult) -> Iterator[str]:
    """Yield a sentence that puts the classifier beside the annotators."""
    agreement = result.agreement
    if not (agreement and agreement.with_annotators and agreement.difference):
        return
    test, subject = agreement.difference, format_subject(result)
    ours = format_inline(_SHARE, agreement.with_annotators)
    theirs = format_inline(_SHARE, agreement.between_annotators)
    if test.low is not None and test.low > 0:
        verdict = "so it does better than one annotator"
    elif test.high is not None and test.high < 0:
        verdict = "so it does worse than one annotator"
    else:
        verdict = "a difference that may be luck"
    n_classes = len(result.classes.names)
    is_against_rest = n_classes > 2 and result.classes.positive is not None
    scope = f", among all {n_classes} classes," if is_against_rest else ""
    yield (
        f"{subject} agrees with an annotator{scope} on {ours} of the items, and two annotators "
        f"with each other on {theirs}, {verdict}."
    )


def _make_blocks(results: Sequence[ClassifierResult]) -> Iterator[Block]:
    shared = results[0].agreement
    assert shared
    alpha = shared.alpha.undefined_because or format_estimate(_COEFFICIENT, shared.alpha)
    rows: list[list[str | Figure]] = [
        ["Krippendorff's alpha", alpha],
        ["Two annotators agree", format_estimate(_SHARE, shared.between_annotators)],
    ]
    for result in results:
        if share := result.agreement and result.agreement.with_annotators:
            rows.append([f"{format_subject(result)} and one agree", format_estimate(_SHARE, share)])
    yield Table(["", ""], rows)
    text = f"Items with several votes: {shared.items:,}. The votes differ on {shared.disputed:,}."
    if shared.ties:
        text += f" Ties have no truth, and count only in this table: {shared.ties:,}."
    yield Text(text)


def agreement_blocks(results: Sequence[ClassifierResult]) -> Iterator[Block]:
    if results[0].agreement:
        yield Heading("The annotators")
        yield from _make_blocks(results)
