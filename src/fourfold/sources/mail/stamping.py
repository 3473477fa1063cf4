"""Parsing filters' headers in batches of messages, in parallel when there is much mail."""

import csv
import io
import os
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple

from fourfold.products.catalog import WITH_HEADERS, find_by_headers
from fourfold.products.dialect import HeaderDialect
from fourfold.products.product import Product
from fourfold.sources.about import ScanCensus
from fourfold.sources.mail.folders import Filed
from fourfold.sources.mail.headers import FieldReader, find_filter_like_fields, read_message_info
from fourfold.sources.mail.message import Item, Message, SkippedMessages, open_item
from fourfold.sources.period import Period

FiledItem = tuple[Item, Filed | None]  # an item, and its folder if it lies on a server
_DialectMatch = tuple[int, str, HeaderDialect]
_BATCH, _BATCH_BYTES = 500, 1 << 22
# Fewer batches do not repay starting workers, and with more workers the disk is the limit.
_WORTH_PROCESSES, _MOST_PROCESSES = 16, 8
# This many messages per class and batch are searched for an unknown filter's fields.
_SURVEYED = 20
# These separators are safe, because unfolding removes them from header values.
STAMP, PART = "\x1e", "\x1f"


class HeaderJob(NamedTuple):
    """Which filters' headers to read, and for what period. It is sent to each worker process."""

    headers: tuple[str, ...]
    pattern: str | None
    period: Period
    # If set, a filter without results is no error, so that one that stopped can be reported.
    may_be_silent: bool = False
    with_points: bool = False  # whether the rules keep the points that a header gives them
    reads_results: bool = True  # false where a log gives them
    seeks_second_filter: bool = False  # whether others' headers matter, though one is named

    @property
    def named_products(self) -> list[Product]:
        requested = (find_by_headers(name, self.pattern) for name in self.headers)
        return list({product.name: product for product in requested}.values())

    @property
    def products(self) -> list[Product]:
        """The products whose headers to parse: those named, or all if none was."""
        if not self.reads_results:
            return []
        named = self.named_products
        if named and not self.seeks_second_filter:
            return named
        return list(
            {product.name: product for product in (*WITH_HEADERS.values(), *named)}.values()
        )


@dataclass
class HeaderBatch:
    """The rows and counts from a batch of messages.

    A row holds a message's `MessageInfo`, its `Filed` cells if it has any, and one cell with
    every filter's result.
    """

    rows: str = ""  # as CSV
    sides: Counter[str | None] = field(default_factory=Counter)  # the rows, by truth
    outside: Counter[bool] = field(default_factory=Counter)  # outside the period, by whether dated
    # A server's mail by folder kind and day, in the period or not. Training folders are left out.
    days: Counter[tuple[str, str]] = field(default_factory=Counter)
    survey: ScanCensus = field(default_factory=ScanCensus)
    skipped: SkippedMessages = field(default_factory=SkippedMessages)
    oversized: list[str] = field(default_factory=list)
    likely_fields: Counter[str] = field(default_factory=Counter)  # of some of the messages

    def add(self, other: "HeaderBatch") -> None:
        """Add another batch's counts, but not its rows."""
        self.sides.update(other.sides)
        self.outside.update(other.outside)
        self.days.update(other.days)
        self.survey.update(other.survey)
        self.skipped.add(other.skipped)
        self.oversized += other.oversized
        self.likely_fields.update(other.likely_fields)


@lru_cache(maxsize=1)
def _build_readers(
    job: HeaderJob,
) -> tuple[FieldReader, Callable[[frozenset[str]], list[_DialectMatch]]]:
    """Return the job's field reader, and a cached lookup of dialects by the fields present."""
    products, named = job.products, {product.name for product in job.named_products}

    @lru_cache(maxsize=1024)
    def matching_dialects(names: frozenset[str]) -> list[_DialectMatch]:
        narrowed = (p.headers.restrict_to(names, is_named=p.name in named) for p in products)
        return [
            (index, products[index].name, dialect)
            for index, dialect in enumerate(narrowed)
            if dialect.forms
        ]

    return FieldReader(name for p in products for name in p.headers.fields), matching_dialects


def read_batch(batch: Sequence[FiledItem], job: HeaderJob) -> HeaderBatch:
    """Parse the filters' headers of each message in the batch that falls within the period."""
    read_fields, matching_dialects = _build_readers(job)
    result, text = HeaderBatch(), io.StringIO()
    writer = csv.writer(text)
    messages = ((m, filed) for item, filed in batch for m in open_item(item, result.skipped))
    for message, filed in messages:
        fields = read_fields(message.head or b"")
        info, stamps = read_message_info(message, fields), ""
        dialects = matching_dialects(frozenset(fields))
        if filed and filed.filed == "trash" and not ("received" in fields or dialects):
            continue  # It never came in: it is a deleted draft, or sent mail.
        if filed and info.date and not filed.training:
            result.days[filed.filed, info.date] += 1
        if not job.period.holds(info.date):
            result.outside[bool(info.date)] += 1
            continue
        if message.head is None:
            result.oversized.append(message.place)
        for number, name, dialect in dialects:
            if stamp := dialect.read(fields):
                result.survey.record(name, message.truth, *stamp)
                cells = stamp.scan.as_stored(with_points=job.with_points)
                stamps += PART.join([f"{STAMP}{number}", *(cell or "" for cell in cells)])
        if result.sides[message.truth] < _SURVEYED:
            result.likely_fields.update(find_filter_like_fields(message.head or b""))
        result.sides[message.truth] += 1
        writer.writerow([*info, *(filed or ()), stamps])
    result.rows = text.getvalue()
    return result


def _split_into_batches(items: Iterable[FiledItem]) -> Iterator[list[FiledItem]]:
    batch, size = list[FiledItem](), 0
    for entry in items:
        batch.append(entry)
        size += len(entry[0].head or b"") if isinstance(entry[0], Message) else 0
        if len(batch) == _BATCH or size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    yield batch


def read_batches(items: Iterable[FiledItem], job: HeaderJob) -> Iterator[HeaderBatch]:
    """Yield the parsed batches in order, using worker processes only if there are many."""
    batches = _split_into_batches(items)
    first = list(islice(batches, _WORTH_PROCESSES))
    if len(first) < _WORTH_PROCESSES or os.cpu_count() == 1:
        yield from (read_batch(batch, job) for batch in chain(first, batches))
        return
    # Unlike the standard library's, these processes neither fork nor run the user's script again.
    from loky import ProcessPoolExecutor, cpu_count

    workers = min(cpu_count(), _MOST_PROCESSES)
    with ProcessPoolExecutor(workers) as pool:
        pending = deque(pool.submit(read_batch, first.pop(0), job) for _ in range(len(first)))
        for batch in batches:
            pending.append(pool.submit(read_batch, batch, job))
            while pending and (len(pending) > _WORTH_PROCESSES or pending[0].done()):
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
