"""Reading a history as a results table: its mail, a sample's frame, or its weighted labels."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import NamedTuple

import polars as pl

from fourfold.errors import InputError, Note
from fourfold.labels.vocabulary import UNSURE_WORDS
from fourfold.sources.deliveries import is_refusal, to_word
from fourfold.sources.disk.files import InputFile
from fourfold.sources.disk.paths import ScratchFile
from fourfold.sources.history import schema
from fourfold.sources.history.store import Draw, History, read_history
from fourfold.sources.history.weighting import MOSTLY_LOGGED, combine_samples, keep_reached
from fourfold.sources.period import Period
from fourfold.sources.plan import ReadPlan
from fourfold.sources.sheets.codes import list_sheet_notes, require_labels_in_every_stratum
from fourfold.sources.source import STRATUM_COLUMN, WEIGHT_COLUMN, SamplingFrame, Stream
from fourfold.sources.stream.joining import LOCATION, apply_moves
from fourfold.sources.tables.table import LazyTable
from fourfold.stats.designs.review import ReviewDesign

# New mail is sampled by itself only if there is this much for each label.
_NEW_MAIL_PER_LABEL = 4


class HistoryReading(NamedTuple):
    """The table to analyse, with all the period's mail as `stream`."""

    table: LazyTable
    stream: Stream
    notes: list[Note]
    levels: Mapping[str, Mapping[str, float]]  # "thresholds" and "reject_levels", by filter
    reviews: Mapping[str, ReviewDesign] | None = None  # set if the table is a weighted sample


def _copy_days(
    history: History, period: Period, place: str
) -> tuple[ScratchFile, pl.LazyFrame, list[Note]]:
    """Copy the period's blobs to files, so that the history is not locked during the analysis."""
    scratch, volumes = ScratchFile(), history.days
    days = [day for day in volumes if period.holds(date.fromordinal(day).isoformat())]
    kept = sum(volumes[day] for day in days)
    notes = list(period.notes(kept, sum(volumes.values()) - kept, 0, place))
    if not kept:
        raise InputError("this history has no mail yet", 'Add some with "fourfold watch".', place)
    files = [scratch.path.with_name(str(day)) for day in days]
    for day, file in zip(days, files, strict=True):
        file.write_bytes(history.read_blob(day) or b"")
    return scratch, schema.scan(files, schema.list_columns(history.filters)), notes


def _name_results(messages: pl.LazyFrame, filters: Mapping[str, int]) -> dict[str, str]:
    """Map each result column that has values to its stored name, the busiest filter first."""
    stored = [f"{role}{number}" for number in filters.values() for role in schema.RESULTS]
    counts = messages.select(pl.count(*stored)).collect(engine="streaming").row(0, named=True)
    names: dict[str, str] = {}
    for name, number in sorted(filters.items(), key=lambda item: -counts[f"flagged{item[1]}"]):
        if counts[f"flagged{number}"]:
            roles = (role for role in ("score", "rules", "forced") if counts[f"{role}{number}"])
            names |= {f"{name}_{role}": f"{role}{number}" for role in ("verdict", *roles)}
    return names


def _to_results(messages: pl.LazyFrame, results: Mapping[str, str], *more: str) -> pl.LazyFrame:
    first_recipient = pl.col("recipients").str.extract(r"^(\S+)")
    messages = messages.with_columns(account=pl.coalesce("account", first_recipient))
    return apply_moves(messages).select(
        schema.shown_id(),
        schema.to_date(pl.col("day")).alias("date"),
        *("sender_domain", "sender_hash", "truth", *LOCATION, *more),
        **results,
    )


def _count(messages: pl.LazyFrame) -> int:
    return int(messages.select(pl.len()).collect().item())


def _keep_unasked(
    messages: pl.LazyFrame, draws: Sequence[Draw], labels: pl.DataFrame, plan: ReadPlan
) -> tuple[pl.LazyFrame, int, list[Note]]:
    """Return the mail to sample from, its first revision, and notes.

    That is the mail added since the last sample, unless there is little or a period was chosen.
    """
    reached = keep_reached(labels)
    unasked = messages.filter(
        pl.col("truth").is_null(), ~pl.col("key").is_in(reached["key"].implode())
    )
    notes = []
    if len(reached):
        text = f"Messages that were asked about before are not drawn again: {len(reached):,}."
        notes.append(Note("asked-before", text))
    sampled = [
        draw.frame.last_revision for draw in draws if draw.frame and draw.number in reached["draw"]
    ]
    if sampled and not (plan.since or plan.until):
        new = unasked.filter(pl.col("revision") > max(sampled))
        if _count(new) >= _NEW_MAIL_PER_LABEL * plan.sample_size:
            text = "Only the mail that was added since the last sample is drawn from."
            return new, max(sampled) + 1, [*notes, Note("new-mail", text)]
    if unasked.head(1).collect().is_empty():
        raise InputError(
            "every message has been asked about", "Report on the history.", code="all-asked"
        )
    return unasked, 0, notes


def _with_sample_labels(messages: pl.LazyFrame, labels: pl.DataFrame) -> pl.LazyFrame:
    """Add the sampled labels in a column of their own, since as truths they would need weights."""
    answers = labels.drop_nulls("is_spam").unique(["key", "day"], keep="last", maintain_order=True)
    word = pl.when("is_spam").then(pl.lit("spam")).otherwise(pl.lit("ham"))
    answers = answers.select("key", pl.col("day").cast(pl.Int32), sampled_as=word)
    return messages.join(answers.lazy(), ["key", "day"], "left", maintain_order="left")


def _with_outcomes(messages: pl.LazyFrame, verdict_column: str) -> pl.LazyFrame:
    """Add the columns on a filter's verdicts that `combine_samples` needs."""
    verdict = pl.col(verdict_column)
    return messages.with_columns(
        is_flagged=pl.col(verdict_column.replace("verdict", "flagged")).fill_null(False),
        is_refused=is_refusal(verdict),
        is_unsure=to_word(verdict).is_in(sorted(UNSURE_WORDS)).fill_null(False),
        is_unscanned=verdict.is_null(),
    )


def read_history_file(file: InputFile, plan: ReadPlan) -> HistoryReading:
    """Return what the plan needs of a history, within its period."""
    with read_history(file.path) as history:
        period = Period.parse(plan.since, plan.until, plan.date_order)
        scratch, messages, notes = _copy_days(history, period, file.name)
        draws, labels, revision = history.draws, history.read_labels(), history.revision
        results = _name_results(messages, history.filters)
        levels = history.read_state("levels") or {}
        roots, sent = history.read_state("roots") or (), history.read_sent()
    first_revision, lacks_labelled, more = 0, False, []
    if plan.is_blind:
        unasked, first_revision, unasked_notes = _keep_unasked(messages, draws, labels, plan)
        in_frame = messages.filter(pl.col("revision") >= first_revision)
        messages, lacks_labelled = unasked, _count(unasked) < _count(in_frame)
        notes += unasked_notes
    elif plan.labels_role in ("copied", "optional") and len(labels):
        messages, more = _with_sample_labels(messages, labels), ["sampled_as"]
    facts = messages.select(
        pl.min("day"),
        pl.max("day").alias("last"),
        pl.col("is_stored_only").mean() > MOSTLY_LOGGED,
        pl.col("account").drop_nulls().n_unique(),
        pl.count("truth"),
        (pl.col("revision").eq(0) & pl.col("id").is_null()).sum(),
    ).collect(engine="streaming")
    first_day, last_day, is_stored_only, accounts, truths, migrated = facts.row(0)
    frame = SamplingFrame(
        first_day, last_day, first_revision, revision, is_stored_only, lacks_labelled
    )
    if migrated:
        text = (
            f"Messages that release 1.1 stored have no id, score or place, and show as delivered "
            f'or junked only: {migrated:,}. To fill those in, give "watch" their log or mailboxes.'
        )
        notes.append(Note("migrated-mail", text))
    rows, sample, reviews = _to_results(messages, results, *more), None, None
    verdict_name, verdict_column = next(iter(results.items()))
    if plan.is_measuring and plan.truth_from is None and len(labels):
        sample = combine_samples(_with_outcomes(messages, verdict_column), draws, labels)
    has_labels = bool(sample or truths) or plan.truth_from is not None
    stream = Stream(rows, frame, accounts, has_labels, roots, sent, owner=scratch)
    if sample:
        if not (plan.keeps_verdicts and plan.by is None):
            require_labels_in_every_stratum(sample.review, file.name)
        rows = _to_results(sample.rows, results, STRATUM_COLUMN, WEIGHT_COLUMN)
        reviews = {verdict_name.removesuffix("_verdict"): sample.review}
        notes += list_sheet_notes(sample.review, sample.frame, plan)
        if sample.uncovered:
            text = f"No sample covers {sample.uncovered:,} other messages, so they have no rate."
            notes.append(Note("unsampled-mail", text))
    table = LazyTable(file.name, rows)
    table.paths, table.temp_file_owner = (file.given,), scratch
    return HistoryReading(table, stream, notes, levels, reviews)
