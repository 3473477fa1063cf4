"""Find and classify the messages whose verdict changed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fourfold.analyses.diff.matching import SIDES, MatchedMessages, match_messages
from fourfold.analyses.diff.rules import Cause, add_rule_changes, find_causes
from fourfold.analyses.findings import Findings
from fourfold.errors import InputError, Note, format_option
from fourfold.labels.classes import UNLABELLED, Classes, resolve_labels
from fourfold.labels.resolver import DROPPED, Kinds, LabelResolver, RowOutcomes, classify_changes
from fourfold.labels.vocabulary import NOT_ACCEPTED, LabelError, to_vocabulary_word
from fourfold.options.commands import REPORT
from fourfold.options.parsers import PathName
from fourfold.options.settings import Settings
from fourfold.sources.listing import extract_filter_rows
from fourfold.sources.outputs import SHEET_FORMATS, Output
from fourfold.sources.sheets.sheet import write_sheet
from fourfold.sources.source import CHANGES_COLUMN, Provenance
from fourfold.stats.words import Terminology
from fourfold.tally.rows import Mask, Rows


@dataclass(frozen=True)
class Changed:
    """A message whose predicted class changed from `old` to `new`.

    `came` lists the rules that hit it only after the change, and `went` those that hit it only
    before.
    """

    id: str
    change: str
    truth: str | None
    old: str | None
    new: str | None
    old_score: float | None
    new_score: float | None
    came: Sequence[str]
    went: Sequence[str]
    date: str | None
    sender: str | None
    subject: str | None
    place: str | None


@dataclass(frozen=True, eq=False, kw_only=True)
class DiffFindings(Findings):
    """The changed messages, their counts by kind, and the rules that explain them."""

    compared: int
    changes: Mapping[str, int]
    good_rejections: Mapping[str, int] = field(default_factory=dict)  # the good mail among those
    totals: Mapping[str, Mapping[str, int]] = field(default_factory=dict)  # see `_count_totals`
    changed: pl.DataFrame  # with the fields of `Changed`
    moves: Sequence[tuple[str | None, str | None, int]]  # (old, new, count) if multiclass
    causes: Sequence[Cause]
    only: Mapping[str, Sequence[str]]
    left_out: int
    words: Terminology

    @cached_property
    def messages(self) -> list[Changed]:
        return [Changed(*row) for row in self.changed.iter_rows()]

    @property
    def lists_messages(self) -> bool:
        return True

    def to_json_fields(self) -> dict[str, Any]:
        return {
            "compared": self.compared,
            "changes": self.changes,
            "totals": self.totals,
            "messages": self.changed.to_dicts(),
            "moves": [dict(zip(("old", "new", "count"), move, strict=True)) for move in self.moves],
            "rules": list(map(asdict, self.causes)),
            "unmatched": self.only,
        }

    def records(self) -> list[dict[str, Any]]:
        return self.changed.with_columns(pl.col("came", "went").list.join(" ")).to_dicts()


def _resolve_classes(
    matched: MatchedMessages, sides: Sequence[Rows], settings: Settings
) -> Classes:
    """Resolve the classes from the labels of both sides together."""
    old, new = (rows.distinct(list(rows.labels)) for rows in sides)
    try:
        classes = resolve_labels(old + new, settings.positive, settings.labels)
    except LabelError as error:
        is_old = error.label in old.labels[error.role].used()
        source, name = matched.sources[0 if is_old else 1]
        raise InputError(
            error.cause, error.remedy, source.locate(name, error.role, error.label)
        ) from None
    if classes.positive is None and settings.threshold is not None:
        raise InputError(
            "a threshold needs a positive class", f"Name it with {format_option('positive')}."
        )
    return classes


def _unscanned_notes(sides: Sequence[RowOutcomes], kept: Mask) -> Iterator[Note]:
    if left_out := np.count_nonzero(~kept):
        text = f"Messages that either side left unsure or unscanned are left out: {left_out:,}."
        yield Note("dropped-for-all", text, level="warning")
    old, new = (np.count_nonzero(side.unscanned & kept) for side in sides)
    if old or new:
        text = f"Unscanned messages: {old:,} in the old results, and {new:,} in the new"
        hint = f"Unless {format_option('unscanned_as')} says otherwise, they count as delivered."
        yield Note("unscanned", f"{text}. {hint}", level="warning")


def _list_changes(
    messages: pl.DataFrame, kinds: Kinds, sides: Sequence[RowOutcomes], names: Sequence[str]
) -> pl.DataFrame:
    """Return the messages of each kind of change, with their classes and changed rules."""
    rows = [np.flatnonzero(mask) for mask in kinds.values()]
    indices, classes = np.concatenate(rows), pl.Series([*names, None], dtype=pl.String)
    order = pl.Series(np.repeat(np.arange(len(rows)), list(map(len, rows))))
    has_rules = all(messages[name].count() for name in ("rules0", "rules1"))
    changed = messages[indices].with_columns(
        order=order,
        change=pl.Series(list(kinds)).gather(order),
        truth=classes.gather(sides[0].truth[indices]),  # Unlabelled is -1, which selects the None.
        **{
            name: classes.gather(side.verdict[indices])
            for name, side in zip(SIDES, sides, strict=True)
        },
    )
    if not has_rules:  # Otherwise all of one side's rules would seem to have changed.
        changed = changed.with_columns(rules0=pl.lit(""), rules1=pl.lit(""))
    is_rejection = pl.col("change").str.ends_with("rejected")
    is_good_rejected = is_rejection & pl.col("truth").eq_missing("ham")
    return add_rule_changes(changed).sort("order", ~is_good_rejected, "key")


def _classify_rejections(sides: Sequence[Rows]) -> Kinds:
    """Return the messages that only the new side rejects, and those that only the old one did."""
    was, now = (
        rows.labels["verdict"].lookup(lambda label: to_vocabulary_word(label) in NOT_ACCEPTED) > 0
        for rows in sides
    )
    return {"newly_rejected": now & ~was, "no_longer_rejected": was & ~now}


def _add_rejections(kinds: Kinds, of_rejecting: Kinds, is_good: Mask) -> dict[str, Mask]:
    """List each message once: under its change of class if it has one, or else of rejection."""
    is_listed = np.any(list(kinds.values()), axis=0)
    rest = {kind: rows & ~is_listed for kind, rows in of_rejecting.items()}
    # Good mail that is now gone for good comes first.
    if (rest["newly_rejected"] & is_good).any():
        return {**rest, **kinds}
    return {**kinds, **rest}


def _count_totals(
    sides: Sequence[RowOutcomes], kept: Mask, positive: int | None
) -> dict[str, dict[str, int]]:
    """Return each kind of outcome's count on each side, and what it is out "of"."""
    truth = sides[0].truth
    is_labelled = kept & (truth != UNLABELLED)
    if positive is None:
        kinds = {"wrong": (is_labelled, [side.verdict != truth for side in sides])}
    else:
        flagged = [side.verdict == positive for side in sides]
        kinds = {
            "fp": (is_labelled & (truth != positive), flagged),
            "fn": (is_labelled & (truth == positive), [~rows for rows in flagged]),
            "flagged": (kept, flagged),
        }
    return {
        kind: {
            "old": int((old & among).sum()),
            "new": int((new & among).sum()),
            "of": int(among.sum()),
        }
        for kind, (among, (old, new)) in kinds.items()
        if among.any()
    }


def _count_moves(
    messages: pl.DataFrame, sides: Sequence[RowOutcomes], kept: Mask, names: Sequence[str]
) -> list[tuple[str | None, str | None, int]]:
    """Return (old, new, count) for each change of predicted class, the commonest first."""
    old, new = sides
    moved = _list_changes(messages, {"": kept & (old.verdict != new.verdict)}, sides, names)
    return moved.group_by(SIDES).len().sort("len", *SIDES, descending=[True, False, False]).rows()


def diff(settings: Settings) -> DiffFindings:
    """Match the messages of two results, and return those whose verdict changed."""
    matched = match_messages(settings)
    sides = [extract_filter_rows(matched.messages, at) for at in range(2)]
    classes = _resolve_classes(matched, sides, settings)
    old, new = outcomes = [LabelResolver(classes, settings).outcomes(rows) for rows in sides]
    kept = (old.verdict != DROPPED) & (new.verdict != DROPPED)
    kinds = {
        kind: rows & kept for kind, rows in classify_changes(old, new, classes.positive).items()
    }
    counts = {kind: int(np.count_nonzero(rows)) for kind, rows in kinds.items()}
    rejections = {}
    if classes.positive is not None and settings.threshold is None:
        of_rejecting = {kind: rows & kept for kind, rows in _classify_rejections(sides).items()}
        counts |= {kind: int(np.count_nonzero(rows)) for kind, rows in of_rejecting.items()}
        is_good = (old.truth != UNLABELLED) & (old.truth != classes.positive)
        rejections = {kind: int((rows & is_good).sum()) for kind, rows in of_rejecting.items()}
        kinds = _add_rejections(kinds, of_rejecting, is_good)
    changed = _list_changes(matched.messages, kinds, outcomes, classes.names)
    moves = []
    if len(classes.names) > 2 or classes.positive is None:
        moves = _count_moves(matched.messages, outcomes, kept, classes.names)
    scores = {
        f"{side}_score": pl.col(f"score{at}")
        if f"score{at}" in changed
        else pl.lit(None, pl.Float64)
        for at, side in enumerate(SIDES)
    }
    recorded = {
        name: value for name, value in settings.record(REPORT).items() if name in settings.given
    }
    return DiffFindings(
        compared=int(np.count_nonzero(kept)),
        changes=counts,
        good_rejections=rejections,
        totals=_count_totals(outcomes, kept, classes.positive),
        changed=changed.with_columns(id="key", **scores).select(
            column.name for column in fields(Changed)
        ),
        moves=moves,
        causes=find_causes(matched.messages, changed),
        only=matched.only,
        left_out=matched.left_out,
        words=classes.words_for(classes.positive),
        provenance=matched.provenance
        + Provenance(notes=(*classes.notes, *_unscanned_notes(outcomes, kept))),
        settings_used=recorded,
    )


def write_changed(changed: pl.DataFrame, path: PathName, inputs: Sequence[Path]) -> None:
    """Write the changed messages as a sheet whose columns and order reveal no verdict."""
    output = Output(path, SHEET_FORMATS, inputs, private=True)
    details = [name for name in ("date", "sender", "subject", "place") if changed[name].count()]
    unique = changed.unique("id", keep="first", maintain_order=True)  # Copies share one label.
    mark = pl.lit("diff only").alias(CHANGES_COLUMN)
    write_sheet(unique.select("truth", "id", *details, mark).sort("id"), output)
