"""Rows of one id, in tables that are to be joined: written twice, copies, or repeated trials."""

from collections.abc import Iterable, Mapping

import polars as pl

from fourfold.errors import Note, format_list
from fourfold.sources.source import OF_CLASS

ID, COPY = "id", "fourfold_copy"  # the second numbers the rows of one id


def _sizes(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.group_by(ID).len()


def _uneven_ids(frames: Iterable[pl.DataFrame]) -> pl.Series:
    """Return the ids that have more rows in one table than in another that has them."""
    sizes = pl.concat(map(_sizes, frames)).group_by(ID).agg(pl.n_unique("len"))
    return sizes.filter(pl.col("len") > 1)[ID]


def _results(frame: pl.DataFrame) -> list[str]:
    return [name for name in frame.columns if name in ("verdict", "score") or OF_CLASS in name]


def _in_conflict(frame: pl.DataFrame) -> pl.Series:
    """Return the ids whose rows disagree on the filter's answer."""
    ids = frame.select(ID, *_results(frame)).unique()[ID]
    return ids.filter(ids.is_duplicated()).unique()


def _as_one(frame: pl.DataFrame, ids: pl.Series) -> pl.DataFrame:
    """Leave one row for each of the ids. What its rows disagree on is then missing."""
    is_among = pl.col(ID).is_in(ids.implode())
    agreed = [
        pl.when(is_among & (pl.col(name).n_unique().over(ID) > 1))
        .then(None)
        .otherwise(name)
        .alias(name)
        for name in ("truth", *_results(frame))
    ]
    return frame.with_columns(agreed).filter(~is_among | pl.col(ID).is_first_distinct())


def _numbered(frame: pl.DataFrame) -> pl.DataFrame:
    """Copies of a message meet their partners by their place, and trials in their order."""
    order = [name for name in ("place", "truth") if name in frame]
    return frame.with_columns(pl.int_range(pl.len()).over(ID, order_by=order).alias(COPY))


def resolve_duplicate_ids(
    frames: Mapping[str, pl.DataFrame],
) -> tuple[dict[str, pl.DataFrame], list[Note]]:
    """Return the tables so that `ID` and `COPY` name one row, and the same one in each.

    Identical rows are one. Differing rows of an id all stay if each table has as many, as trials
    and copies do. Otherwise they become one, with no answer where theirs disagree.
    """
    if not any(frame[ID].is_duplicated().any() for frame in frames.values()):
        return {
            name: frame.with_columns(pl.lit(0, pl.Int64).alias(COPY))
            for name, frame in frames.items()
        }, []
    kept, notes = dict(frames), []
    # Where trials can differ, those that happen to agree are no rows written twice.
    has_trials = any(len(_in_conflict(frame)) for frame in frames.values())
    if not has_trials or len(_uneven_ids(frames.values())):
        kept = {name: frame.unique(maintain_order=True) for name, frame in frames.items()}
    uneven, conflicts = _uneven_ids(kept.values()), list[str]()
    for name, frame in kept.items():
        conflicts += set(_in_conflict(frame)) & set(uneven)
        kept[name] = _as_one(frame, uneven)
    if merged := sum(map(len, frames.values())) - sum(map(len, kept.values())):
        notes.append(duplicate_rows_note(merged))
    if conflicts:
        ids = sorted(set(conflicts))
        text = (
            "Ids that repeat with different answers, more often in one table than in another, and "
            f"so have no answer there: {len(ids):,} ({format_list(ids, 3)})."
        )
        notes.append(Note("repeated-ids", text, "warning"))
    return {name: _numbered(frame) for name, frame in kept.items()}, notes


def duplicate_rows_note(rows: int) -> Note:
    return Note("repeated-ids", f"Rows that only repeat another of their id count once: {rows:,}.")
