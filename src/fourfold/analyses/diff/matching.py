"""Match the messages of two results by id."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from fourfold.analyses.inputs import (
    make_provenance,
    make_read_plan,
    open_input,
    role_capabilities,
    verdict_roles,
)
from fourfold.errors import InputError, Note, format_list, format_option, quote
from fourfold.options.parsers import as_list
from fourfold.options.settings import Settings
from fourfold.sources.listing import ABOUT, list_messages
from fourfold.sources.source import Provenance, Source
from fourfold.sources.tables.joining import make_class_key, matching_notes, stable_message_path

SIDES = ("old", "new")


class MatchedMessages(NamedTuple):
    """Two results joined by id.

    `messages` has the `ABOUT` columns, the truth, and each side's columns suffixed 0 (old) or 1
    (new).
    """

    messages: pl.DataFrame
    only: Mapping[str, list[str]]  # for each side, the ids that the other lacks
    left_out: int  # the number of messages that could not be matched
    sources: list[tuple[Source, str]]  # for each side, with its filter's name
    provenance: Provenance


def _open_side(data: object, side: int, settings: Settings) -> Source:
    """Open the old (0) or new (1) input, which must hold exactly one filter."""
    columns = {
        name: as_list(value)[side]
        for name in ("verdict", "score")
        if len(as_list(value := getattr(settings, name))) == 2
    }
    key = settings.id
    if key is not None and settings.truth_from is None:
        pairs = (str(name).split("=") for name in as_list(key))
        key = [pair[min(side, len(pair) - 1)] for pair in pairs]
    plan = replace(make_read_plan(settings), labels_role="optional", takes_sheets_as_labels=True)
    source = open_input(replace(plan, data=data, id=key, **columns), settings)
    if len(source.filters) != 1:
        cause = f"there are {len(source.filters)} filters: {format_list(source.filters)}"
        remedy = (
            f"Name the one that changed with {format_option('verdict')} or "
            f"{format_option('score')}."
        )
        raise InputError(cause, remedy, source.provenance.description)
    return source


def _read_messages(source: Source, settings: Settings) -> pl.DataFrame:
    """Return the messages with a key: their id, or their row number if `id` is empty."""
    messages = list_messages(source, verdict_roles(source, settings))
    if settings.id == "":
        return messages.with_columns(key=pl.format("row {}", pl.int_range(1, pl.len() + 1)))
    if messages["key"].null_count() == len(messages):
        remedy = (
            f"Name the key with {format_option('id')}, or give it empty to pair the rows by line."
        )
        raise InputError(
            'there is no "id" to match messages by', remedy, source.provenance.description
        )
    with_trial = pl.concat_str("key", "trial", separator=" / ")
    return messages.with_columns(key=pl.coalesce(with_trial, "key"))


def _unmatched_notes(
    frames: list[pl.DataFrame],
    repeated: pl.Series,
    only: Mapping[str, list[str]],
    disputed: pl.Series,
) -> Iterator[Note]:
    for side, ids in only.items():
        if ids:
            text = (
                f"Messages that only the {side} results have, and that are left out: {len(ids):,}"
            )
            yield Note("unmatched-ids", f"{text} ({format_list(ids, 3)}).", level="warning")
    n_without_id = sum(frame["key"].null_count() for frame in frames)
    if len(repeated):
        text = f"Ids that repeat with different results, and are left out: {len(repeated):,}"
        yield Note("repeated-ids", f"{text} ({format_list(repeated.to_list(), 3)}).", "warning")
    yield from matching_notes(n_without_id, disputed.to_list())


def _find_duplicates(keys: pl.Series) -> pl.Series:
    hashes = keys.hash()  # Hashes are much faster to count than strings.
    if hashes.n_unique() == len(keys):
        return keys.clear()
    return keys.filter(keys.is_duplicated()).drop_nulls()


def _join_sides(old: pl.DataFrame, new: pl.DataFrame, on: list[str]) -> pl.DataFrame:
    return old.join(new.rename(lambda name: name.replace("0", "1")), on, suffix="_new")


def _deduplicate(frame: pl.DataFrame, on: list[str]) -> pl.DataFrame:
    """Keep one row per key, dropping keys whose rows disagree on the truth or the prediction."""
    prediction = "verdict0" if "verdict0" in frame else "score0"
    distinct = frame.unique([*on, "truth", prediction], keep="first", maintain_order=True)
    return distinct.filter(pl.struct(on).is_unique())


def _match_duplicates(frames: list[pl.DataFrame]) -> tuple[pl.DataFrame, pl.Series]:
    """Return the matched rows of repeated ids, and the ids that cannot be matched.

    Copies are first matched by location, as when a message is in several accounts. The remaining
    rows of an id count as one if they agree.
    """
    on = ["key", "home"]
    placed = [frame.with_columns(home=stable_message_path(pl.col("place"))) for frame in frames]
    by_place = _join_sides(_deduplicate(placed[0], on), _deduplicate(placed[1], on), on)
    old, new = (frame.join(by_place, "key", "anti") for frame in frames)
    by_id = _join_sides(_deduplicate(old, ["key"]), _deduplicate(new, ["key"]), ["key"])
    unpaired = (frame.join(by_place, on, "anti").join(by_id, "key", "anti") for frame in placed)
    rest = pl.concat(frame["key"] for frame in unpaired)
    return pl.concat([by_place.drop("home"), by_id]), rest.unique().sort()


def match_messages(settings: Settings) -> MatchedMessages:
    """Open the old and new results, and join their messages by id."""
    given = as_list(settings.data)
    if len(given) != 2:
        raise InputError("this takes two results for the same mail", "Give the old and the new.")
    sources = [_open_side(data, index, settings) for index, data in enumerate(given)]
    frames = [_read_messages(source, settings) for source in sources]
    if settings.id == "" and len(frames[0]) != len(frames[1]):
        cause = f"the old results have {len(frames[0]):,} rows, and the new {len(frames[1]):,}"
        raise InputError(cause, "To be paired by line, they must have the same messages.")
    repeated = pl.concat(_find_duplicates(frame["key"]) for frame in frames).unique().sort()
    is_copy = pl.col("key").is_in(repeated.implode())
    old, new = (frame.filter(pl.col("key").is_not_null(), ~is_copy) for frame in frames)
    both = single = _join_sides(old, new, ["key"])
    if len(repeated):
        copies, repeated = _match_duplicates([frame.filter(is_copy) for frame in frames])
        both = pl.concat([single, copies])
    if both.is_empty():
        examples = [key for frame in frames for key in frame["key"].drop_nulls().head(1)]
        raise InputError(
            "no message has the same, unique id in both",
            f"Use the same ids. Theirs begin with {' and '.join(map(quote, examples))}.",
        )
    only: dict[str, list[str]] = {side: [] for side in SIDES}
    for side, frame in zip(SIDES, (old, new), strict=True):
        if len(frame) != len(single):  # Otherwise all were matched, and a join can be spared.
            only[side] = frame.join(both, "key", "anti")["key"].sort().to_list()
    old_truth, new_truth = (
        make_class_key(both[name], make_read_plan(settings)) for name in ("truth", "truth_new")
    )
    disputed = (old_truth != new_truth).fill_null(False)
    truth = pl.when(~disputed).then(
        pl.when(old_truth.is_not_null()).then("truth").otherwise("truth_new")
    )
    about = (pl.coalesce(name, f"{name}_new") for name in ABOUT[1:])
    messages = both.with_columns(*about, truth=truth).select(pl.exclude("^.*_new$"))
    roles = [role for role in ("verdict", "score") if f"{role}0" in old or f"{role}1" in new]
    # An option may apply to one side alone.
    available = role_capabilities(roles, settings).union(*(source.available for source in sources))
    notes = Provenance(
        notes=tuple(_unmatched_notes(frames, repeated, only, both["key"].filter(disputed).sort()))
    )
    provenance = (
        make_provenance(sources[0], settings, available)
        + make_provenance(sources[1], settings, available)
        + notes
    )
    n_without_id = max(frame["key"].null_count() for frame in frames)
    left_out = sum(map(len, only.values())) + len(repeated) + n_without_id
    named_sources = [(source, next(iter(source.filters))) for source in sources]
    return MatchedMessages(messages, only, left_out, named_sources, provenance)
