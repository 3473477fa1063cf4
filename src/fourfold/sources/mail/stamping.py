"""A batch of messages, read for what filters stamped on them. This runs on every core."""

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
from fourfold.sources.mail.headers import FieldReader, find_filter_like_fields, read_message_info
from fourfold.sources.mail.message import Item, Message, SkippedMessages, open_item
from fourfold.sources.period import Period

Homed = tuple[Item, tuple[str, ...]]  # with more cells for each of its rows
_Concerned = tuple[int, str, HeaderDialect]
_BATCH, _BATCH_BYTES = 500, 1 << 22
_WORTH_PROCESSES, _MOST_PROCESSES = 16, 8  # batches; and past those the disk is the limit
_SURVEYED = 20  # messages of each class in a batch, for the fields of an unknown filter
STAMP, PART = "\x1e", "\x1f"  # no field's value keeps these


class HeaderJob(NamedTuple):
    headers: tuple[str, ...]
    pattern: str | None
    period: Period
    may_be_silent: bool = False  # for it is news when a filter has stopped
    with_points: bool = False  # whether the rules keep the points that a header gives them

    @property
    def products(self) -> list[Product]:
        asked = (find_by_headers(name, self.pattern) for name in self.headers)
        return list({p.name: p for p in asked}.values()) or list(WITH_HEADERS.values())


@dataclass
class HeaderBatch:
    """A row is a message's `About`, its further cells, and all its stamps in one cell."""

    rows: str = ""  # as CSV
    sides: Counter[str | None] = field(default_factory=Counter)  # the rows, by truth
    outside: Counter[bool] = field(default_factory=Counter)  # the period, by whether it is dated
    survey: ScanCensus = field(default_factory=ScanCensus)
    skipped: SkippedMessages = field(default_factory=SkippedMessages)
    oversized: list[str] = field(default_factory=list)
    likely_fields: Counter[str] = field(default_factory=Counter)  # of some of the messages

    def add(self, other: "HeaderBatch") -> None:
        self.sides.update(other.sides)
        self.outside.update(other.outside)
        self.survey.update(other.survey)
        self.skipped.add(other.skipped)
        self.oversized += other.oversized
        self.likely_fields.update(other.likely_fields)


@lru_cache(maxsize=1)
def _prepared(job: HeaderJob) -> tuple[FieldReader, Callable[[frozenset[str]], list[_Concerned]]]:
    products = job.products

    @lru_cache(maxsize=1024)
    def concerned(names: frozenset[str]) -> list[_Concerned]:
        narrowed = (p.headers.among(names, is_named=bool(job.headers)) for p in products)
        return [(at, products[at].name, each) for at, each in enumerate(narrowed) if each.forms]

    return FieldReader(name for p in products for name in p.headers.fields), concerned


def read_batch(batch: Sequence[Homed], job: HeaderJob) -> HeaderBatch:
    (read_fields, concerned), found, text = _prepared(job), HeaderBatch(), io.StringIO()
    writer = csv.writer(text)
    for message, home in (
        (m, home) for item, home in batch for m in open_item(item, found.skipped)
    ):
        fields = read_fields(message.head or b"")
        facts, stamps = read_message_info(message, fields), ""
        if not job.period.holds(facts.date):
            found.outside[bool(facts.date)] += 1
            continue
        if message.head is None:
            found.oversized.append(message.place)
        for number, name, dialect in concerned(frozenset(fields)):
            if read := dialect.read(fields):
                found.survey.see(name, message.truth, *read)
                cells = read.scan.as_stored(with_points=job.with_points)
                stamps += PART.join([f"{STAMP}{number}", *(cell or "" for cell in cells)])
        if found.sides[message.truth] < _SURVEYED:
            found.likely_fields.update(find_filter_like_fields(message.head or b""))
        found.sides[message.truth] += 1
        writer.writerow([*facts, *home, stamps])
    found.rows = text.getvalue()
    return found


def _batches(items: Iterable[Homed]) -> Iterator[list[Homed]]:
    batch, size = list[Homed](), 0
    for each in items:
        batch.append(each)
        size += len(each[0].head or b"") if isinstance(each[0], Message) else 0
        if len(batch) == _BATCH or size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    yield batch


def read_batches(items: Iterable[Homed], job: HeaderJob) -> Iterator[HeaderBatch]:
    """In order. A little mail is not worth the start of more processes."""
    batches = _batches(items)
    first = list(islice(batches, _WORTH_PROCESSES))
    if len(first) < _WORTH_PROCESSES or os.cpu_count() == 1:
        yield from (read_batch(batch, job) for batch in chain(first, batches))
        return
    # Unlike the standard library's, these processes neither fork nor run the user's script again.
    from loky import ProcessPoolExecutor, cpu_count

    workers = min(cpu_count(), _MOST_PROCESSES)
    with ProcessPoolExecutor(workers) as pool:
        waiting = deque(pool.submit(read_batch, first.pop(0), job) for _ in range(len(first)))
        for batch in batches:
            waiting.append(pool.submit(read_batch, batch, job))
            while waiting and (len(waiting) > _WORTH_PROCESSES or waiting[0].done()):
                yield waiting.popleft().result()
        yield from (each.result() for each in waiting)
