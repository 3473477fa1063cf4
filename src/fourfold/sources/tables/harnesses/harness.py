"""What a harness declares, and the table that is made from its log."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from operator import attrgetter
from typing import Any, NamedTuple

from fourfold.errors import InputError, Note, format_option, quote
from fourfold.labels.ambiguities import strip_punctuation
from fourfold.labels.vocabulary import fold_label
from fourfold.sources.tables.nested import NamedFields, Row, get_field, list_paths
from fourfold.sources.tables.text.json_lines import format_json_cell
from fourfold.sources.tables.text.records import Records

_SAMPLE_ROWS = 100


@dataclass(frozen=True)
class Trial:
    """One answer to one item. `fields` is all that the harness logged of it."""

    id: Any
    truth: Any
    verdict: Any
    fields: Row = field(repr=False)
    replicate: Any = None
    model: Any = None
    is_marked_right: bool | None = None  # by the harness
    also_right: Sequence[Any] = ()  # other names of the truth


class Harness(NamedTuple):
    """A harness's name, a test of a log's first JSON object, and a reader of all its objects."""

    name: str
    knows: Callable[[Row], bool]
    read: Callable[[Iterable[Row]], Iterator[Trial | Note]]


def _plain(label: object) -> str:
    return strip_punctuation(fold_label(format_json_cell(label))) or fold_label(label)


def _settle_verdict(trial: Trial, harness: Harness, place: str) -> Any:
    """Return the verdict, after checking that a right answer is also the true class."""
    if not trial.is_marked_right or trial.truth is None:
        return trial.verdict
    if _plain(trial.verdict) in map(_plain, (trial.truth, *trial.also_right)):
        return trial.truth
    pattern = format_option("relabel", r"/Answer: (\w+)/=\1")
    raise InputError(
        f"{harness.name} takes {quote(format_json_cell(trial.verdict))} as right for "
        f"{quote(format_json_cell(trial.truth))}, so its answers are not plain classes",
        f"Turn them into classes with a pattern, as in {pattern}, or name another field with "
        f"{format_option('verdict')}.",
        f"{place}, item {quote(trial.id)}",
    )


def _read_rows(
    trials: Iterable[Trial], paths: Sequence[str], settle: Callable[[Trial], Any]
) -> Iterator[dict[str, Any]]:
    for trial in trials:
        row = {"id": trial.id, "truth": trial.truth, "verdict": settle(trial)}
        row |= {"replicate": trial.replicate, "model": trial.model}
        yield {path: get_field(trial.fields, path) for path in paths} | row


def _name_wrong_answers(rows: Sequence[dict[str, Any]], synonyms: Mapping[str, Any]) -> None:
    """Give a wrong answer that is another name of some other class that class's own name."""
    for row in rows:
        meant = synonyms.get(_plain(row["verdict"]), row["truth"])
        if row["truth"] not in (row["verdict"], meant):
            row["verdict"] = meant


def read_harness_log(
    place: str, harness: Harness, objects: Iterable[Row], named: NamedFields
) -> Records:
    """Return a log's trials as rows with the standard columns, and with any `named` fields."""
    notes: list[Note] = []
    synonyms: dict[str, Any] = {}

    def iter_trials() -> Iterator[Trial]:
        try:
            for found in harness.read(objects):
                if isinstance(found, Note):
                    notes.append(found)
                else:
                    synonyms.update((_plain(name), found.truth) for name in found.also_right)
                    yield found
        except (AttributeError, LookupError, TypeError, ValueError):
            cause = f"this begins like a log of {harness.name}, but does not go on like one"
            raise InputError(cause, "Give the log as it was written.", place) from None

    trials = iter_trials()
    first = list(islice(trials, _SAMPLE_ROWS))
    if not first:
        cause = f"this log of {harness.name} holds no samples"
        raise InputError(cause, "Run it again, and let it log them.", place)
    fields = [trial.fields for trial in first]
    settle: Callable[[Trial], Any] = partial(_settle_verdict, harness=harness, place=place)
    if named.defines_verdicts:
        settle = attrgetter("verdict")
    rows = list(_read_rows(chain(first, trials), named.find_in(fields), settle))
    if synonyms and not named.defines_verdicts:
        _name_wrong_answers(rows, synonyms)
    values = {name: {format_json_cell(row[name]) for row in rows} - {""} for name in rows[0]}
    # A lone replicate or model is none, and a column that stays empty must be named instead.
    fewest_values = {"replicate": 2, "model": 2}
    columns = [name for name in values if len(values[name]) >= fewest_values.get(name, 1)]
    cells = [columns, *([format_json_cell(row[name]) for name in columns] for row in rows)]
    notes.insert(0, Note("harness", f"This was read as a log of {harness.name}."))
    return Records(
        place,
        lambda: enumerate(cells),
        "sample",
        is_guarded=False,
        fields=list_paths(fields),
        notes=notes,
    )


def note_other_answers(kind: str, names: Sequence[str], path: str) -> Iterator[Note]:
    """Yield a note if a log has several answers for each item, of which the first is used."""
    if len(names) > 1:
        text = (
            f"The log has answers by {len(names)} {kind}s, and those of {quote(names[0])} are "
            f"the default. For others, give {format_option('verdict', path.format(names[1]))}."
        )
        yield Note("other-answers", text)
