"""What a change did to the verdicts, in sentences and as a picture."""

from collections.abc import Iterator, Mapping, Sequence

from fourfold.present.document import Block, Chart, Heading, Table
from fourfold.present.numbers import counted, exact, messages_of, signed, tallied
from fourfold.present.parts import charts
from fourfold.questions.measuring.measured import Measured
from fourfold.stats.words import Words

Changes = Mapping[str, float]  # how many of each kind
_TITLES = {
    "newly_lost": "{negative} newly {lost}",
    "newly_missed": "{positive} newly missed",
    "newly_flagged": "newly flagged, with no truth",
    "newly_delivered": "newly {delivered}, with no truth",
    "no_longer_lost": "{negative} no longer {lost}",
    "no_longer_missed": "{positive} no longer missed",
    "newly_wrong": "newly wrong",
    "no_longer_wrong": "no longer wrong",
    "moved": "moved, and not known to be right either way",
}
_HARMS = ("newly_lost", "newly_missed", "newly_wrong")


def title(kind: str, words: Words) -> str:
    text = words.fill(_TITLES[kind])
    return text[0].upper() + text[1:]


def of_mail(n: Changes, words: Words, change: str = "The change") -> Iterator[str]:
    def more(kind: str) -> str:
        return f"{tallied(n[kind])} more {words.of}{words.positive}"

    def good(kind: str, fate: str) -> str:
        return (
            f"{messages_of('ham', n[kind], words)} that {'was' if n[kind] == 1 else 'were'} {fate}"
        )

    missed = f"{tallied(n['newly_missed'])} {words.of}{words.positive}"
    saves = "delivers" if words == Words() else "no longer flags"
    did = {
        "newly_lost": f"{words.loses} {good('newly_lost', words.delivered)}",
        "no_longer_lost": f"{saves} {good('no_longer_lost', words.lost)}",
        "no_longer_missed": f"{words.stop}s {more('no_longer_missed')}",
        "newly_missed": f"misses {missed} that it {words.stopped} before",
    }
    if clauses := [clause for kind, clause in did.items() if n[kind]]:
        yield f"{change} {', '.join(clauses[:-1])}{', and ' if clauses[1:] else ''}{clauses[-1]}."
    if n["newly_flagged"] or n["newly_delivered"]:
        subject = "it" if clauses else change[0].lower() + change[1:]
        flags, lets = (counted(n[k], words.item) for k in ("newly_flagged", "newly_delivered"))
        moves = {
            "newly_flagged": f"flags {flags} that had been {words.delivered}",
            "newly_delivered": f"lets {lets} through that had been flagged",
        }
        said = ", and ".join(move for kind, move in moves.items() if n[kind])
        yield f"Of the {words.everything} that has no truth, {subject} {said}."


def picture(changes: Changes, words: Words) -> Chart:
    rows: dict[str, tuple[Sequence[float], str]] = {
        title(kind, words): ((count, 0) if kind in _HARMS else (0, count), tallied(count))
        for kind, count in changes.items()
        if count
    }
    return charts.two_errors(
        "What changed", "Each is a count.", ("harm", "gain, or not known"), rows
    )


def of_what_if(results: Sequence[Measured]) -> Iterator[str]:
    for result in results:
        assert result.details.effect
        changes = result.details.effect.changes
        change = "By estimate, the change" if result.tally.is_weighted else "The change"
        change += f" to {result.name}" if len(results) > 1 else ""
        yield from (
            of_mail(changes, result.words, change)
            if any(changes.values())
            else [f"{change} alters no verdict on this {result.words.everything}."]
        )


def what_if_blocks(results: Sequence[Measured]) -> Iterator[Block]:
    settings = results[0].settings
    assert settings.what_if and settings.threshold is not None
    effects = [result.details.effect for result in results if result.details.effect]
    if any(effects[0].changes.values()) and len(effects) == 1:
        yield picture(effects[0].changes, results[0].words)
    yield Table(
        ["rule", "change", f"{results[0].words.item}s hit"],
        [
            [rule, signed(delta), tallied(max(effect.hits[rule] for effect in effects))]
            for rule, delta in settings.what_if.items()
        ],
    )
    yield Heading(f"After the change, at a threshold of {exact(settings.threshold)}")
