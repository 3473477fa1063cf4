"""Combining a history's samples into one estimate for all the mail that they were drawn from.

See "Labels that add up" in docs/methods.md.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from fourfold.sources.history.store import Draw
from fourfold.sources.source import STRATUM_COLUMN, WEIGHT_COLUMN, SamplingFrame
from fourfold.stats.designs.review import ReviewDesign, stratum_name
from fourfold.stats.designs.strata import Stratum, Weights

# The totals of these cells are known for any period, and the weights are scaled to them.
_CELL = ("is_flagged", "is_refused")
MOSTLY_LOGGED = 0.02  # Up to this share of a history's mail may be known from mailboxes alone.
_KNOWN = 2  # the number of the strata of mail whose truth was given outright


class CombinedSample(NamedTuple):
    """The labelled messages with their weights and strata, the design, and the mail covered."""

    rows: pl.LazyFrame
    review: ReviewDesign
    frame: SamplingFrame
    uncovered: int  # messages of the period that no sample could have drawn


def keep_reached(labels: pl.DataFrame) -> pl.DataFrame:
    """Drop the rows after each sample's last label, and let the others stand for those too.

    A sheet is in random order, so any start of it is a random sample of it.
    """
    position = pl.col("position")
    is_reached = position <= position.filter(pl.col("is_spam").is_not_null()).max().over("draw")
    weight = pl.col("weight") / is_reached.fill_null(False).mean().over("draw")
    return labels.with_columns(weight).filter(is_reached)


def _list_frames(draws: Sequence[Draw]) -> pl.DataFrame:
    rows = [(d.number, *d.frame[:4], *d[2:]) for d in draws if d.frame]
    names = ("draw", *SamplingFrame._fields[:4], "seen_revision", "stored_revision")
    return pl.DataFrame(rows, dict.fromkeys(names, pl.Int64), orient="row")


def _join_covering_draws(messages: pl.DataFrame, frames: pl.DataFrame) -> pl.DataFrame:
    """Pair each row with every sample whose frame holds its day and revision."""
    blocks = messages.select("day", "revision").unique().join(frames, how="cross")
    covering = blocks.filter(
        pl.col("day").is_between("first_day", "last_day"),
        pl.col("revision").is_between("first_revision", "last_revision"),
    )
    return messages.join(covering, ["day", "revision"], suffix="_covering")


def _combine_weights(
    drawn: pl.DataFrame, frames: pl.DataFrame, labels: pl.DataFrame
) -> pl.DataFrame:
    """Return each drawn message once, with its weight in the mean of all the samples' estimates.

    Samples of the same mail count in proportion to their sampling fractions. One that left out a
    message because it had been asked already counts it with a weight of 1, after Des Raj.
    """
    fractions = labels.group_by("draw", "flagged").agg(fraction=pl.len() / pl.sum("weight"))
    if "stored_revision" not in drawn:
        drawn = drawn.join(frames.select("draw", "stored_revision"), "draw")
    pairs = _join_covering_draws(drawn, frames)
    pairs = pairs.join(fractions.rename({"draw": "draw_covering"}), ["draw_covering", "flagged"])
    share = pl.col("fraction") / pl.sum("fraction").over("draw", "position")
    was_left_out = pl.col("seen_revision") >= pl.col("stored_revision")
    in_covering = pl.when(draw=pl.col("draw_covering")).then("weight").otherwise(was_left_out)
    return (
        pairs.with_columns(weight=share * in_covering)
        .sort("stored_revision", "draw", "position")
        .group_by("row", *_CELL, maintain_order=True)
        .agg(pl.sum("weight"), pl.col("is_spam").drop_nulls().last(), pl.last("is_readable"))
    )


def _match_labels(labels: pl.DataFrame, candidates: pl.DataFrame) -> pl.DataFrame:
    """Give each label its message's row. A message has one for each outcome that it had."""
    matched = labels.join(
        candidates.select("row", "key", "day", "revision", *_CELL), ["key", "day"]
    )
    matched = matched.sort(pl.col("flagged") != pl.col("is_flagged"), "row")
    return matched.unique(["draw", "position"], keep="first")


def _weigh_aimed(
    aimed: pl.DataFrame, draws: Sequence[Draw], frames: pl.DataFrame, labels: pl.DataFrame
) -> pl.DataFrame:
    """Return the chosen messages that some sample left out, each with a weight of at most 1.

    A sample that came before the label could have drawn the message, and stands for it already.
    Taking it out would bias the rest, since earlier answers help to choose the suspects.
    """
    stored = {draw.number: draw.stored_revision for draw in draws}
    revision = pl.col("draw").replace_strict(stored, return_dtype=pl.Int64)
    first = (
        aimed.with_columns(stored_revision=revision)
        .sort("stored_revision")
        .unique("row", keep="first")
    )
    return _combine_weights(first, frames, labels).filter(pl.col("weight") > 0)


def _set_aside(
    aimed: pl.DataFrame, totals: pl.DataFrame, known: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Move the chosen messages from their cells' totals to the mail whose truth is known."""
    weight, is_wrong = pl.col("weight"), pl.col("is_spam") != pl.col("is_flagged")
    moved = aimed.group_by(_CELL).agg(moved=weight.sum(), wrong=weight.filter(is_wrong).sum())
    moved = moved.with_columns(pl.col("moved", "wrong").round().cast(pl.Int64))
    rest = pl.col("size") - pl.col("moved").fill_null(0)
    more = moved.select("is_flagged", size="moved", wrong="wrong")
    known = pl.concat([known, more], how="vertical_relaxed").group_by("is_flagged").sum()
    totals = totals.join(moved, _CELL, "left").select(*_CELL, size=rest)
    return totals, known.filter(pl.col("size") > 0)


def _count_confirmed(
    aimed: pl.DataFrame, drawn: pl.DataFrame, known: pl.DataFrame
) -> tuple[int, int]:
    """Return how many false positives and false negatives a person has confirmed."""
    labelled = pl.concat(rows.select("row", "is_flagged", "is_spam") for rows in (aimed, drawn))
    wrong = labelled.filter(pl.col("is_spam") != pl.col("is_flagged")).unique("row")
    fp, fn = (
        len(wrong.filter(is_flagged=side)) + int(known.filter(is_flagged=side)["wrong"].sum())
        for side in (True, False)
    )
    return fp, fn


def _make_stratum(is_flagged: bool, size: int, drawn: pl.DataFrame) -> Stratum:
    is_wrong = pl.col("is_spam") != is_flagged
    kinds = (is_wrong, ~is_wrong, pl.col("is_spam").is_null())
    weights = Weights(*(drawn.filter(kind)["weight"].to_numpy() for kind in kinds))
    wrong, right, skipped = map(len, weights)
    return Stratum(
        is_flagged, max(size, len(drawn)), wrong + right, wrong, None, skipped, True, weights
    )


def _split_cell(is_flagged: bool, size: int, drawn: pl.DataFrame) -> Iterator[Stratum]:
    """Yield a cell as one stratum, or as two if none of its unreadable mail has a label."""
    readable, unreadable = drawn.filter("is_readable"), drawn.filter(~pl.col("is_readable"))
    if len(unreadable) and not unreadable["is_spam"].count():
        unknown = min(round(unreadable["weight"].sum()), size - len(readable))
        yield Stratum(is_flagged, unknown, is_readable=False)
        size, drawn = size - unknown, readable
    if size:
        yield _make_stratum(is_flagged, size, drawn)


def _make_design(drawn: pl.DataFrame, totals: pl.DataFrame, known: pl.DataFrame) -> ReviewDesign:
    """Return the design, given the messages in each cell and those whose truth is `known`."""
    given = [Stratum(f, n, n, wrong) for f, n, wrong in known.sort("is_flagged").iter_rows()]
    strata, readable = list(given), list(given)
    for is_flagged, is_refused, size in totals.sort(_CELL).iter_rows():
        cell = drawn.filter(is_flagged=is_flagged, is_refused=is_refused)
        parts = _split_cell(is_flagged, size, cell)
        strata += (replace(s, is_readable=s.is_readable and not is_refused) for s in parts)
        if len(rows := cell.filter("is_readable")):
            readable.append(_make_stratum(is_flagged, round(rows["weight"].sum()), rows))
    skipped = len(drawn.filter(~pl.col("is_readable"), pl.col("is_spam").is_null()))
    return ReviewDesign(
        strata,
        sum(stratum.labelled for stratum in strata),
        readable=readable if skipped else (),
        unreadable_skipped=skipped,
    )


def _name_stratum(number: pl.Expr) -> pl.Expr:
    if_flagged, if_not = (stratum_name(flagged, 0).removesuffix("0") for flagged in (True, False))
    prefix = pl.when("is_flagged").then(pl.lit(if_flagged)).otherwise(pl.lit(if_not))
    return (prefix + number.cast(pl.Int8).cast(pl.String)).alias(STRATUM_COLUMN)


def combine_samples(
    messages: pl.LazyFrame, draws: Sequence[Draw], labels: pl.DataFrame
) -> CombinedSample | None:
    """Return the estimate's rows and design, or None if no random label lies among the messages.

    The messages have key, day, revision, truth, is_stored_only, is_flagged, is_refused, is_unsure
    and is_unscanned.
    """
    frames, labels = _list_frames(draws), keep_reached(labels)
    is_random = pl.col("draw").is_in(frames["draw"].implode())
    aimed, labels = labels.filter(~is_random).drop_nulls("is_spam"), labels.filter(is_random)
    word = pl.col("is_spam").replace_strict({True: "spam", False: "ham"}, return_dtype=pl.String)
    messages = messages.with_row_index("row")
    is_open = pl.col("truth").is_null()
    is_asked = pl.col("key").is_in(pl.concat([labels["key"], aimed["key"]]).implode())
    candidates = messages.filter(is_open, is_asked).collect()
    drawn, aimed = _match_labels(labels, candidates), _match_labels(aimed, candidates)
    frames = frames.join(drawn.drop_nulls("is_spam"), "draw", "semi")
    if frames.is_empty():
        return None

    blocks = messages.group_by("day", "revision", *_CELL, is_open=is_open).agg(
        pl.sum("is_unsure", "is_unscanned", "is_stored_only"),
        size=pl.len(),
        wrong=(pl.col("is_flagged") != (pl.col("truth") == "spam")).sum(),
    )
    all_blocks = blocks.collect(engine="streaming")
    covering = _join_covering_draws(all_blocks, frames).select("day", "revision").unique()
    covered = all_blocks.join(covering, ["day", "revision"])
    totals = covered.filter("is_open").group_by(_CELL).agg(pl.sum("size"))
    known = covered.filter(~pl.col("is_open")).group_by("is_flagged").agg(pl.sum("size", "wrong"))
    drawn = _combine_weights(drawn, frames, labels)
    confirmed = _count_confirmed(aimed.join(covering, ["day", "revision"], "semi"), drawn, known)
    aimed = _weigh_aimed(aimed.join(drawn, "row", "anti"), draws, frames, labels)
    totals, known = _set_aside(aimed, totals, known)
    drawn = drawn.join(totals, _CELL, maintain_order="left")
    scaled_weight = pl.col("weight") * pl.col("size") / pl.sum("weight").over(_CELL)
    drawn = drawn.with_columns(scaled_weight)
    review = replace(
        _make_design(drawn, totals, known),
        confirmed=confirmed,
        unsure=int(covered["is_unsure"].sum()),
        unscanned=int(covered["is_unscanned"].sum()),
    )

    # Scaled once more, so that the answered rows stand for the skipped ones too.
    answers = drawn.drop_nulls("is_spam").select(
        "row",
        word.alias("truth"),
        scaled_weight.alias(WEIGHT_COLUMN),
        _name_stratum(pl.col("is_refused")),
    )
    set_aside = aimed.select(
        "row",
        word.alias("truth"),
        pl.col("weight").alias(WEIGHT_COLUMN),
        _name_stratum(pl.lit(_KNOWN)),
    )
    answers = pl.concat([answers, set_aside])
    rows = candidates.drop("truth").join(answers, "row").sort("row").lazy()
    if not covered["is_open"].all():
        outright = messages.filter(~is_open).join(covering.lazy(), ["day", "revision"], "semi")
        design = pl.lit(1.0).alias(WEIGHT_COLUMN), _name_stratum(pl.lit(_KNOWN))
        rows = pl.concat([rows, outright.with_columns(design)], how="diagonal")
    first, last, is_stored_only = covered.select(
        pl.min("day"),
        pl.max("day").alias("last"),
        pl.sum("is_stored_only") > MOSTLY_LOGGED * pl.sum("size"),
    ).row(0)
    uncovered = int(all_blocks["size"].sum()) - int(covered["size"].sum())
    frame = SamplingFrame(first, last, is_stored_only=is_stored_only)
    return CombinedSample(rows.drop("row"), review, frame, uncovered)
