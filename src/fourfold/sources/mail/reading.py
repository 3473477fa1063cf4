"""Building a results table from the headers that filters added to stored mail."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from fourfold.errors import InputError, Note, format_option, quote
from fourfold.labels.vocabulary import IS_SPAM, UNSCANNED_WORD
from fourfold.products.product import Product
from fourfold.sources.about import ROLES, MessageInfo
from fourfold.sources.collected import CollectedTable, cluster_copies
from fourfold.sources.mail.detection import ProductDetector
from fourfold.sources.mail.message import MOST_HEADER_BYTES
from fourfold.sources.mail.stamping import (
    PART,
    STAMP,
    HeaderBatch,
    HeaderJob,
    ItemWithCells,
    read_batches,
)
from fourfold.sources.mail.walking import (
    Mailbox,
    format_mailbox_names,
    iter_items,
    list_mailbox_paths,
    refuse_if_unread,
)
from fourfold.sources.progress import show_progress
from fourfold.sources.tables.table import LazyTable
from fourfold.sources.tables.text.scanning import Spool

_MANY_UNSCANNED = 0.1
_FLAGS = [word for word, is_spam in IS_SPAM.items() if is_spam]
_REJECTED = Note(
    "rejected-mail",
    "Mail that the server rejected is in no folder, so spam stopped and good mail lost may both "
    "be too low. The filter's log has it.",
)


@dataclass
class HeaderScanPass:
    """One pass over the mail, which keeps every filter's results until the site's is detected."""

    job: HeaderJob
    extra_columns: Sequence[str] = ()  # names of the extra columns, such as account and folder

    def __post_init__(self) -> None:
        self.found, self._spool, self._products = HeaderBatch(), Spool(), self.job.products

    def take(self, items: Iterable[ItemWithCells]) -> None:
        """Read the items' headers, and spool their rows to disk."""
        with show_progress("Reading mail") as advance:
            for batch in read_batches(items, self.job):
                self._spool.write(batch.rows)
                self.found.add(batch)
                advance(batch.sides.total())

    def results(self, place: str) -> tuple[pl.LazyFrame, list[Note]]:
        """Return the rows and notes for the filters that were named or detected."""
        totals, detection = self.found, ProductDetector(self.found.survey, self.found.sides)
        outside = totals.outside[True] + totals.skipped.too_early, totals.outside[False]
        notes = [*totals.skipped.notes(), *self.job.period.notes(detection.total, *outside, place)]
        products = self._products
        if not self.job.headers:
            product, note = detection.choose(place, totals.likely_fields)
            products, notes = [product], [*notes, note]
        columns = []
        for product in products:
            is_silent = not totals.survey.count(product.name, lambda shape: shape.is_result)
            if is_silent and self.job.may_be_silent:
                verdict = "No" if product.headers.missing_header_means == "delivered" else None
                columns.append(pl.lit(verdict, pl.String).alias(f"{product.name}_verdict"))
                continue
            if is_silent:
                name = quote(product.name)
                raise InputError(
                    f"none of the {detection.total:,} messages has a result of {name}",
                    f"Leave out {format_option('headers')} to see whose headers there are.",
                    place,
                )
            columns += self._columns(product, detection)
            notes += (*totals.survey.notes(product.name), *_header_notes(product, detection))
        if totals.oversized:
            text = f"Messages with a header past {MOST_HEADER_BYTES >> 20} MiB are unscanned"
            text += f": {len(totals.oversized):,}, the first at {totals.oversized[0]}."
            notes.append(Note("header-too-large", text, level="warning"))
        cells = [*MessageInfo._fields, *self.extra_columns]
        rows = self._spool.blocks([*cells, "stamps"]).lazy().select(*cells, *columns)
        return rows, [*notes, _REJECTED]

    def _columns(self, product: Product, detection: ProductDetector) -> list[pl.Expr]:
        """Return expressions that extract one filter's columns from the packed `stamps` cell."""
        number, name = self._products.index(product), product.name
        cell = f"[^{STAMP}{PART}]"
        parts = {
            role: pl.col("stamps").str.extract(
                f"{STAMP}{number}{PART}(?:{cell}*{PART}){{{position}}}({cell}+)"
            )
            for position, role in enumerate(ROLES)
            if role in detection.survey.roles(name)
        }
        floor = detection.find_score_floor(name)
        if floor is not None and "score" in parts:
            is_from_site = (parts["score"].cast(pl.Float64, strict=False) >= floor).fill_null(True)
            is_from_site |= parts["verdict"].str.to_lowercase().is_in(_FLAGS)
            parts = {role: pl.when(is_from_site).then(part) for role, part in parts.items()}
        if (
            product.headers.flags_only_spam
            and parts.keys() >= {"verdict", "score"}
            and detection.survey.count(name, lambda shape: shape.flagged)
        ):
            unflagged = pl.when(parts["score"].is_not_null()).then(pl.lit("No"))
            parts["verdict"] = parts["verdict"].fill_null(unflagged)
        if detection.marks_only_spam(product):
            verdict = parts["verdict"]
            is_marked = verdict.str.to_lowercase().is_in([*_FLAGS, UNSCANNED_WORD])
            parts = {role: pl.when(is_marked).then(part) for role, part in parts.items()}
            parts["verdict"] = parts["verdict"].fill_null("No")
            if detection.survey.count(name, lambda shape: shape.flagged and not shape.has_score):
                parts = {"verdict": parts["verdict"]}
        return [part.alias(f"{name}_{role}") for role, part in parts.items()]


def _header_notes(product: Product, detection: ProductDetector) -> Iterator[Note]:
    """Yield notes about a filter's missing or conflicting headers."""
    name, dialect, survey, total = product.name, product.headers, detection.survey, detection.total
    absent = total - survey.count(name, lambda shape: shape.is_result)
    if detection.marks_only_spam(product):
        text = f"Here {name} marks only spam, so mail without its mark counts as delivered."
        yield Note("marks-only-spam", text)
    elif absent and (dialect.when_absent or absent > _MANY_UNSCANNED * total):
        text = f"{absent:,} of {total:,} messages have no result of {name}. {dialect.when_absent}"
        is_many = absent > _MANY_UNSCANNED * total
        yield Note("no-header", text.rstrip(), "warning" if is_many else "info")
    has_verdicts = "verdict" in survey.roles(name)
    if (
        has_verdicts
        and detection.messages_by_label["spam"]
        and not survey.count(name, lambda s: s.flagged)
    ):
        text = (
            f"No message bears {name}'s mark for spam. If yours marks it in another way, give "
            f"the {format_option('threshold')} at which it does."
        )
        yield Note("no-marks", text, level="warning")
    if conflicts := survey.count(name, lambda shape: shape.conflict):
        text = (
            f"Messages with headers of {name} that disagree, as forged or upstream ones do: "
            f"{conflicts:,}. The {dialect.counts} was taken."
        )
        yield Note("conflicting-headers", text, level="warning")


def read_mail(mailboxes: Sequence[Mailbox], job: HeaderJob) -> tuple[LazyTable, list[Note]]:
    """Return a results table with a row for each message in the mailboxes, and its notes."""
    scan_pass, place = HeaderScanPass(job), format_mailbox_names(mailboxes)
    skipped = scan_pass.found.skipped
    scan_pass.take((item, ()) for item in iter_items(mailboxes, skipped, job.period))
    refuse_if_unread(mailboxes, scan_pass.found.sides, skipped, job.period)
    rows, notes = scan_pass.results(place)
    rows, copy_notes = cluster_copies(rows)
    table = CollectedTable.from_rows(
        place, rows, list_mailbox_paths(mailboxes), scan_pass.found.survey
    )
    return table, [*copy_notes, *notes]
