"""Resolution of duplicate ids before a join: duplicate rows, copies or repeated trials."""

from collections.abc import Iterable, Mapping

import polars as pl

from fourfold.errors import Note, format_list
from fourfold.sources.source import CLASS_ROLE_PREFIX

ID, COPY = "id", "fourfold_copy"  # the second numbers the rows of one id


def _count_by_id(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.group_by(ID).len()


def _find_uneven_ids(frames: Iterable[pl.DataFrame]) -> pl.Series:
    """Return the ids that have more rows in one table than in another that has them."""
    sizes = pl.concat(map(_count_by_id, frames)).group_by(ID).agg(pl.n_unique("len"))
    return sizes.filter(pl.col("len") > 1)[ID]


def _list_result_columns(frame: pl.DataFrame) -> list[str]:
    return [
        name for name in frame.columns if name in ("verdict", "score") or CLASS_ROLE_PREFIX in name
    ]


def _find_conflicting_ids(frame: pl.DataFrame) -> pl.Series:
    """Return the ids whose rows disagree on the filter's answer."""
    ids = frame.select(ID, *_list_result_columns(frame)).unique()[ID]
    return ids.filter(ids.is_duplicated()).unique()


def _collapse_ids(frame: pl.DataFrame, ids: pl.Series) -> pl.DataFrame:
    """Collapse each of `ids` to one row, with null wherever its rows disagree."""
    is_among = pl.col(ID).is_in(ids.implode())
    agreed = [
        pl.when(is_among & (pl.col(name).n_unique().over(ID) > 1))
        .then(None)
        .otherwise(name)
        .alias(name)
        for name in ("truth", *_list_result_columns(frame))
    ]
    return frame.with_columns(agreed).filter(~is_among | pl.col(ID).is_first_distinct())


def _number_copies(frame: pl.DataFrame) -> pl.DataFrame:
    """Number the rows of each id, so that copies pair by location and trials by order."""
    order = [name for name in ("fold", "place", "truth") if name in frame]
    return frame.with_columns(pl.int_range(pl.len()).over(ID, order_by=order).alias(COPY))


def resolve_duplicate_ids(
    frames: Mapping[str, pl.DataFrame],
) -> tuple[dict[str, pl.DataFrame], list[Note]]:
    """Return the frames with (`ID`, `COPY`) as a unique key shared by all, and notes.

    Exact duplicates are merged. Differing rows of an id are all kept if every table has the same
    number of them, as with trials and copies. Otherwise they are merged, with null where they
    disagree.
    """
    if not any(frame[ID].is_duplicated().any() for frame in frames.values()):
        only_copy = pl.lit(0, pl.Int64).alias(COPY)
        return {name: frame.with_columns(only_copy) for name, frame in frames.items()}, []
    kept, notes = dict(frames), []
    # If some trials differ, those that happen to agree are not duplicates.
    has_trials = any(len(_find_conflicting_ids(frame)) for frame in frames.values())
    if not has_trials or len(_find_uneven_ids(frames.values())):
        kept = {name: frame.unique(maintain_order=True) for name, frame in frames.items()}
    uneven, conflicts = _find_uneven_ids(kept.values()), list[str]()
    for name, frame in kept.items():
        conflicts += set(_find_conflicting_ids(frame)) & set(uneven)
        kept[name] = _collapse_ids(frame, uneven)
    if merged := sum(map(len, frames.values())) - sum(map(len, kept.values())):
        notes.append(duplicate_rows_note(merged))
    if conflicts:
        ids = sorted(set(conflicts))
        text = (
            "Ids that repeat with different answers, more often in one table than in another, and "
            f"so have no answer there: {len(ids):,} ({format_list(ids, 3)})."
        )
        notes.append(Note("repeated-ids", text, "warning"))
    return {name: _number_copies(frame) for name, frame in kept.items()}, notes


def duplicate_rows_note(rows: int) -> Note:
    return Note("repeated-ids", f"Duplicate rows with the same id count once: {rows:,}.")
