"""Building a results table from the headers that filters added to stored mail."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from fourfold.errors import InputError, Note, format_option, quote
from fourfold.labels.vocabulary import UNSCANNED_WORD
from fourfold.products.product import Product
from fourfold.sources.about import ROLES, MessageInfo
from fourfold.sources.collected import CollectedTable, cluster_copies
from fourfold.sources.deliveries import FLAG_WORDS
from fourfold.sources.mail.detection import ProductDetector
from fourfold.sources.mail.message import MOST_HEADER_BYTES
from fourfold.sources.mail.stamping import (
    PART,
    STAMP,
    FiledItem,
    HeaderBatch,
    HeaderJob,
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
_FEWEST_OF_SECOND = 2
_REJECTED = Note(
    "rejected-mail",
    "Mail that the server rejected is in no folder, so spam stopped and good mail lost may both "
    "be too low. The filter's log has it.",
)


@dataclass
class HeaderScanPass:
    """One pass over the mail, which keeps every filter's results until the site's is detected."""

    job: HeaderJob
    extra_columns: Sequence[str] = ()  # the fields of `Filed`, for a server's mail

    def __post_init__(self) -> None:
        self.found, self._spool, self._products = HeaderBatch(), Spool(), self.job.products

    def take(self, items: Iterable[FiledItem]) -> None:
        """Read the items' headers, and spool their rows to disk."""
        with show_progress("Reading mail") as advance:
            for batch in read_batches(items, self.job):
                self._spool.write(batch.rows)
                self.found.add(batch)
                advance(batch.sides.total())

    @cached_property
    def _rows(self) -> pl.LazyFrame:
        return self._spool.blocks([*MessageInfo._fields, *self.extra_columns, "stamps"]).lazy()

    def copies(self) -> pl.LazyFrame:
        """Return the rows without any filter's results."""
        return self._rows.drop("stamps")

    def _has_stamp(self, product: Product) -> pl.Expr:
        mark = f"{STAMP}{self._products.index(product)}{PART}"
        return pl.col("stamps").str.contains(mark, literal=True).fill_null(False)

    def _find_second_filter(self, product: Product) -> tuple[Product, pl.Expr] | None:
        """Return a filter that judged mail which `product` never saw, and a mask of that mail.

        A server may have one filter for each domain, or have changed its filter. The second must
        be on most of the other mail or, as it may mark only spam, on most of the Junk in
        the accounts that `product` never saw.
        """
        survey, total = self.found.survey, self.found.sides.total()
        skips_good_mail = ProductDetector(survey, self.found.sides).marks_only_spam(product)
        if skips_good_mail or product.headers.missing_header_means == "low":
            return None
        if survey.count(product.name) in (0, total):
            return None
        is_unseen = ~self._has_stamp(product)
        for other in self._products:
            if other is product or survey.count(other.name) < _FEWEST_OF_SECOND:
                continue
            has_other = self._has_stamp(other)
            is_elsewhere = is_unseen.all().over("account")
            shares = self._rows.select(
                alone=is_unseen.filter(has_other).mean(),
                of_unseen=has_other.filter(is_unseen).mean(),
                of_junk=has_other.filter(is_elsewhere, pl.col("filed") == "junk").mean(),
            )
            alone, *of_unseen = shares.fill_null(0).collect().row(0)
            if alone > 0.5 and max(of_unseen) > 0.5:
                its_own = self._rows.filter(is_elsewhere, has_other).select("account").collect()
                is_its_account = pl.col("account").is_in(its_own["account"].unique().implode())
                return other, (is_unseen & has_other) | is_its_account
        return None

    def results(
        self, place: str, *, adds_second_filter: bool = False
    ) -> tuple[pl.LazyFrame, list[Note]]:
        """Return the rows and notes for the filters that were named or detected.

        A server's mail that another filter judged is left out, unless that filter is added.
        """
        totals, detection = self.found, ProductDetector(self.found.survey, self.found.sides)
        outside = totals.outside[True] + totals.skipped.too_early, totals.outside[False]
        notes = [*totals.skipped.notes(), *self.job.period.notes(detection.total, *outside, place)]
        rows, products = self._rows, self.job.named_products
        if not products:
            product, note = detection.choose(place, totals.likely_fields)
            products, notes = [product], [*notes, note]
        second, owned = None, dict[str, pl.Expr]()
        if self.extra_columns and len(products) == 1:
            second = self._find_second_filter(products[0])
        if second:
            other, is_of_other = second
            if adds_second_filter and not self.job.headers:
                owned = {products[0].name: ~is_of_other, other.name: is_of_other}
                products = [*products, other]
            else:
                rows = rows.filter(~is_of_other)
                notes.append(_second_filter_note(other))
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
            is_its_mail = owned.get(product.name, pl.lit(True))
            columns += (pl.when(is_its_mail).then(c) for c in self._columns(product, detection))
            notes += totals.survey.notes(product.name)
            notes += (
                note
                for note in _header_notes(product, detection)
                if not (second and note.code == "no-header")
            )
        if totals.oversized:
            text = f"Messages with a header past {MOST_HEADER_BYTES >> 20} MiB are unscanned"
            text += f": {len(totals.oversized):,}, the first at {totals.oversized[0]}."
            notes.append(Note("header-too-large", text, level="warning"))
        return rows.select(pl.exclude("stamps"), *columns), [*notes, _REJECTED]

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
            is_from_site |= parts["verdict"].str.to_lowercase().is_in(FLAG_WORDS)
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
            is_marked = verdict.str.to_lowercase().is_in([*FLAG_WORDS, UNSCANNED_WORD])
            parts = {role: pl.when(is_marked).then(part) for role, part in parts.items()}
            parts["verdict"] = parts["verdict"].fill_null("No")
            if detection.survey.count(name, lambda shape: shape.flagged and not shape.has_score):
                parts = {"verdict": parts["verdict"]}
        return [part.alias(f"{name}_{role}") for role, part in parts.items()]


def _second_filter_note(product: Product) -> Note:
    text = (
        f"Mail that only {product.name} judged is left out. For that mail, give "
        f"{format_option('headers', product.name)}."
    )
    return Note("second-filter", text, "warning")


def _header_notes(product: Product, detection: ProductDetector) -> Iterator[Note]:
    """Yield notes about a filter's missing or conflicting headers."""
    name, dialect, survey, total = product.name, product.headers, detection.survey, detection.total
    absent = total - survey.count(name, lambda shape: shape.is_result)
    is_many = absent > _MANY_UNSCANNED * total
    if detection.marks_only_spam(product):
        text = f"Here {name} marks only spam, so mail without its mark counts as delivered."
        yield Note("marks-only-spam", text)
    elif absent and (dialect.when_absent or is_many):
        text = f"{absent:,} of {total:,} messages have no result of {name}. {dialect.when_absent}"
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
    scan_pass.take((item, None) for item in iter_items(mailboxes, skipped, job.period))
    refuse_if_unread(mailboxes, scan_pass.found.sides, skipped, job.period)
    rows, notes = scan_pass.results(place)
    rows, copy_notes = cluster_copies(rows)
    table = CollectedTable.from_rows(
        place, rows, list_mailbox_paths(mailboxes), scan_pass.found.survey
    )
    return table, [*copy_notes, *notes]
