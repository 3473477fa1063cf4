"""Sentences and a chart on how a change affected the predictions."""

from collections.abc import Iterator, Mapping, Sequence

from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.render.document import Block, Chart, Heading, Table
from fourfold.render.numbers import (
    capitalize_first,
    format_count,
    format_exact,
    format_message_count,
    format_signed,
    pluralize,
)
from fourfold.render.parts import charts
from fourfold.stats.words import Terminology

Changes = Mapping[str, float]  # Maps each kind of change to its count.
_TITLES = {
    "newly_lost": "{negative} newly {lost}",
    "newly_missed": "{positive} newly missed",
    "newly_flagged": "newly flagged, with no truth",
    "newly_delivered": "newly {delivered}, with no truth",
    "no_longer_lost": "{negative} no longer {lost}",
    "no_longer_missed": "{positive} no longer missed",
    "newly_rejected": "newly rejected",
    "no_longer_rejected": "no longer rejected",
    "newly_wrong": "newly wrong",
    "no_longer_wrong": "no longer wrong",
    "moved": "moved, and not known to be right either way",
}
_HARMS = ("newly_lost", "newly_missed", "newly_rejected", "newly_wrong")


def change_title(kind: str, words: Terminology) -> str:
    return capitalize_first(words.fill(_TITLES[kind]))


def describe_mail_count(
    counts: Changes, words: Terminology, change: str = "The change"
) -> Iterator[str]:
    def more(kind: str) -> str:
        return f"{format_count(counts[kind])} more {words.of}{words.positive}"

    def good(kind: str, fate: str) -> str:
        return (
            f"{format_message_count('ham', counts[kind], words)} that "
            f"{'was' if counts[kind] == 1 else 'were'} {fate}"
        )

    missed = f"{format_count(counts['newly_missed'])} {words.of}{words.positive}"
    saves = "delivers" if words == Terminology() else "no longer flags"
    phrases = {
        "newly_lost": f"{words.loses} {good('newly_lost', words.delivered)}",
        "no_longer_lost": f"{saves} {good('no_longer_lost', words.lost)}",
        "no_longer_missed": f"{words.stop}s {more('no_longer_missed')}",
        "newly_missed": f"misses {missed} that it {words.stopped} before",
    }
    if clauses := [clause for kind, clause in phrases.items() if counts[kind]]:
        yield f"{change} {', '.join(clauses[:-1])}{', and ' if clauses[1:] else ''}{clauses[-1]}."
    if counts["newly_flagged"] or counts["newly_delivered"]:
        subject = "it" if clauses else change[0].lower() + change[1:]
        flags, lets = (
            pluralize(counts[k], words.item) for k in ("newly_flagged", "newly_delivered")
        )
        moves = {
            "newly_flagged": f"flags {flags} that had been {words.delivered}",
            "newly_delivered": f"lets {lets} through that had been flagged",
        }
        summary = ", and ".join(move for kind, move in moves.items() if counts[kind])
        yield f"Of the {words.data} that has no truth, {subject} {summary}."


def describe_rejections(counts: Changes, good: Changes, *, is_first: bool) -> Iterator[str]:
    """Yield sentences on the mail that a change rejects, or stops rejecting."""
    for kind, clause in (
        ("newly_rejected", "rejects {} that had been accepted"),
        ("no_longer_rejected", "no longer rejects {}"),
    ):
        if counts.get(kind):
            subject, is_first = "The change" if is_first else "It", False
            of_good = f", {format_count(good[kind])} of them good mail" if good.get(kind) else ""
            yield f"{subject} {clause.format(pluralize(counts[kind], 'message'))}{of_good}."
    if counts.get("newly_rejected"):
        yield "Rejected mail cannot be rescued from Junk."


def changes_chart(changes: Changes, words: Terminology) -> Chart:
    rows: dict[str, tuple[Sequence[float], str]] = {
        change_title(kind, words): (
            (count, 0) if kind in _HARMS else (0, count),
            format_count(count),
        )
        for kind, count in changes.items()
        if count
    }
    return charts.error_bar_chart(
        "What changed", "Each is a count.", ("harm", "gain, or not known"), rows
    )


def describe_what_if(results: Sequence[ClassifierResult]) -> Iterator[str]:
    for result in results:
        assert result.details.effect
        changes = result.details.effect.changes
        if result.tally.is_weighted:
            change = "By estimate, the change"
        else:
            change = "The change"
        if len(results) > 1:
            change += f" to {result.name}"
        if any(changes.values()):
            yield from describe_mail_count(changes, result.words, change)
        else:
            yield f"{change} alters no verdict on this {result.words.data}."


def what_if_blocks(results: Sequence[ClassifierResult]) -> Iterator[Block]:
    settings = results[0].settings
    assert settings.what_if and settings.threshold is not None
    effects = [result.details.effect for result in results if result.details.effect]
    if any(effects[0].changes.values()) and len(effects) == 1:
        yield changes_chart(effects[0].changes, results[0].words)
    yield Table(
        ["rule", "change", f"{results[0].words.item}s hit"],
        [
            [rule, format_signed(delta), format_count(max(effect.hits[rule] for effect in effects))]
            for rule, delta in settings.what_if.items()
        ],
    )
    yield Heading(f"After the change, at a threshold of {format_exact(settings.threshold)}")
