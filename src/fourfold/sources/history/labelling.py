"""Storing a review sheet's labels in a history, with how they were drawn."""

from collections.abc import Iterator, Sequence

import polars as pl

from fourfold.errors import InputError, Note
from fourfold.sources.history import schema
from fourfold.sources.history.store import Draw, History
from fourfold.sources.history.weighting import keep_reached
from fourfold.sources.sheets.classes import name_mail_class
from fourfold.sources.sheets.codes import SheetRow
from fourfold.sources.source import SamplingFrame
from fourfold.sources.tables.joining import normalize_id

# A sheet that was drawn from a log or from mailboxes may differ from the history by this share.
_TOLERANCE = 0.1


def _list_labels(sheet_rows: Sequence[SheetRow], keys: pl.Series) -> pl.DataFrame:
    codes = [row.code for row in sheet_rows]
    labels = pl.DataFrame(
        {
            "draw": [code.sheet_id for code in codes],
            "position": [code.row_index for code in codes],
            "key": keys,
            "stratum": [code.stratum for code in codes],
            "size": [code.stratum_size for code in codes],
            "flagged": [code.flagged for code in codes],
            "is_readable": [code.is_readable for code in codes],
            "is_spam": pl.Series([row.is_spam for row in sheet_rows], dtype=pl.Boolean),
        }
    )
    if not codes[0].frame:
        # Such a sheet does not record its order, so its empty rows are taken as never shown.
        by_stratum = pl.col("is_spam").is_not_null() | (pl.count("is_spam").over("stratum") == 0)
        labels = labels.filter(by_stratum).sort(pl.col("is_spam").is_not_null(), "position")
        labels = labels.with_columns(position=pl.int_range(pl.len()))
    return labels.with_columns(weight=pl.col("size") / pl.len().over("stratum"))


def _list_days(history: History, frame: SamplingFrame | None) -> list[int]:
    """Return the days of the frame, with one more each way for time zones, or at least day 0."""
    days = list(history.days)
    if frame and frame.first_day:
        days = [day for day in days if frame.first_day - 1 <= day <= frame.last_day + 1]
    return days or [0]


def _find_keys(history: History, sheet_rows: Sequence[SheetRow], cells: pl.DataFrame) -> pl.Series:
    """Return each row's key. One without a Message-ID takes that of a like message with none."""
    codes = {
        "code": [row.code_text for row in sheet_rows],
        "flagged": [row.code.flagged for row in sheet_rows],
    }
    rows = pl.DataFrame(codes).join(cells, "code", "left", maintain_order="left")
    rows = rows.with_columns(schema.find_keys(rows.select(normalize_id(pl.col("id"))).to_series()))
    lacks_id = pl.col("id").eq_missing(pl.col("place")) | pl.col("id").str.contains(r"^[^@]*:\d+$")
    is_of_mail = {"place", "sender_domain"} <= set(rows.columns)
    if not (is_of_mail and rows.select(lacks_id.any()).item()):
        return rows["key"]
    flags = [f"flagged{number}" for number in history.filters.values()]
    days = (
        history.read_day(day, ["key", "id", "sender_domain", *flags])
        for day in _list_days(history, sheet_rows[0].code.frame)
    )
    unnamed = pl.concat(day.filter(pl.col("id").is_null()) for day in days)
    alike = ["sender_domain", "flagged"]
    number = pl.int_range(pl.len()).over(alike).alias("number")
    unnamed = unnamed.select("key", "sender_domain", flagged=pl.coalesce(flags))
    unnamed = unnamed.with_columns(number)
    sought = rows.filter(lacks_id).select("code", *alike).with_columns(number)
    found = sought.join(unnamed, [*alike, "number"], nulls_equal=True).select("code", "key")
    return rows.update(found, on="code")["key"]


def _find_days(history: History, keys: pl.Series, frame: SamplingFrame | None) -> pl.DataFrame:
    """Return the latest day of each key that the history has, within the frame."""
    is_sought = pl.col("key").is_in(keys.implode())
    found = [
        history.read_day(day, ["key", "day"]).filter(is_sought)
        for day in _list_days(history, frame)
    ]
    return pl.concat(found).unique("key", keep="last")


def _fit_frame(
    history: History, labels: pl.DataFrame, stated: SamplingFrame | None
) -> SamplingFrame | None:
    """Return the part of the history that the sheet is a random sample of, or None."""
    matched = labels.drop_nulls("day")
    if len(matched) < (1 - _TOLERANCE) * len(labels):
        return None
    first, last = matched.select(pl.min("day"), pl.max("day").alias("last")).row(0)
    frame = stated if stated and stated.first_day else SamplingFrame(first, last)
    if not frame.last_revision:
        frame = frame._replace(last_revision=history.revision)
    is_open = pl.col("revision").is_between(frame.first_revision, frame.last_revision)
    if stated and stated.last_revision:  # It was drawn from a history, which left these out.
        earlier = [d.number for d in history.draws if d.stored_revision <= stated.last_revision]
        asked = keep_reached(history.read_labels()).filter(pl.col("draw").is_in(earlier))["key"]
        is_open &= ~pl.col("key").is_in(asked.implode()) & pl.col("truth").is_null()
    days = (day for day in history.days if frame.first_day <= day <= frame.last_day)
    held = sum(
        len(history.read_day(day, ["key", "revision", "truth"]).filter(is_open)) for day in days
    )
    population = int(labels.unique("stratum")["size"].sum())
    if not stated:  # The first and last days of its mail may have had no message drawn.
        everything = sum(history.days.values())
        if abs(everything - population) <= abs(held - population):
            held = everything
            frame = frame._replace(first_day=min(history.days), last_day=max(history.days))
    return frame if abs(held - population) <= _TOLERANCE * population else None


def store_sheet(
    history: History, sheet_rows: Sequence[SheetRow], cells: pl.DataFrame, place: str
) -> Iterator[Note]:
    """Store the labels, and yield notes.

    `cells` has each row's `code` and `id`, and its `place` and `sender_domain` if the sheet does.
    """
    first = sheet_rows[0].code
    keys = _find_keys(history, sheet_rows, cells)
    earlier = history.read_labels().filter(draw=first.sheet_id).drop_nulls("is_spam")
    known = dict(earlier.select("key", "is_spam").iter_rows())
    # An empty cell does not take back a label, since this may be an older copy of the sheet.
    sheet_rows = [
        row._replace(truth=name_mail_class(known.get(key))) if row.is_spam is None else row
        for row, key in zip(sheet_rows, keys, strict=True)
    ]
    labels = _list_labels(sheet_rows, keys)
    labels = labels.join(_find_days(history, labels["key"], first.frame), "key", "left")
    answers = labels.drop_nulls("is_spam")
    if not answers["day"].count():
        cause = "no row has a truth yet"
        if len(answers):
            cause = "no labelled message of this sheet is in the history"
        remedy = 'Fill in "truth", and give the history that has the sheet\'s mail.'
        raise InputError(cause, remedy, place)
    draw = next((draw for draw in history.draws if draw.number == first.sheet_id), None)
    if draw is None:
        frame = _fit_frame(history, labels, first.frame)
        seen_revision = first.frame.last_revision if first.frame else 0
        draw = Draw(first.sheet_id, frame, seen_revision, history.start_revision())
    history.write_draw(draw, labels.drop_nulls("day"))
    yield Note("labels-stored", f"Labels stored from {place}: {answers['day'].count():,}.")
    if unmatched := answers["day"].null_count():
        text = f"Truths that have no message in the history: {unmatched:,}."
        yield Note("unmatched-labels", text, level="warning")
    if not draw.frame:
        text = (
            "The sheet was drawn from other mail than the history has for those days, so its "
            "labels give no rate here. Draw the next sample from the history."
        )
        yield Note("sheet-of-other-mail", text, level="warning")


def store_aimed_labels(
    history: History, shown: str, messages: pl.DataFrame, is_spam: bool | None
) -> int:
    """Label chosen messages, which stand only for themselves, and return their number.

    `messages` has `id`, `day` and `flagged`. The answer replaces an earlier one about the message
    that was `shown`, and None takes that back. The other messages keep any label that they have.
    """
    [number] = schema.find_keys(pl.Series([shown]))
    if is_spam is None:
        history.delete_draw(number)
        return 0
    others = history.read_labels().filter(pl.col("draw") != number).drop_nulls("is_spam")
    labels = messages.with_columns(schema.find_keys(messages["id"])).unique(["key", "day"])
    labels = labels.filter(
        (pl.col("key") == number) | ~pl.col("key").is_in(others["key"].implode())
    )
    labels = labels.sort("day", "key").with_columns(
        draw=pl.lit(number),
        position=pl.int_range(pl.len()),
        weight=pl.lit(1.0),
        is_readable=pl.lit(True),
        is_spam=pl.lit(is_spam),
    )
    history.write_draw(Draw(number, None, 0, history.start_revision()), labels)
    return len(labels)
