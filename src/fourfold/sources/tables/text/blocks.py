"""Parallel parsing of a text file in blocks of whole rows, with bounded memory."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple, TypeVar

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source

BLOCK, MOST_LINE, _MAX_THREADS = 1 << 21, 1 << 24, 8
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
# A parser takes a block, the columns to read as text, and those that it may read as numbers.
Parse = Callable[[bytes, Sequence[str], Collection[str]], pl.DataFrame]


def map_in_threads(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """Yield results in order. Unlike `Executor.map`, this consumes the input lazily."""
    threads, waiting = min(pl.thread_pool_size(), _MAX_THREADS), deque[Future[_Result]]()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def _count_quotes(text: bytes) -> int:
    if b'"' not in text:
        return 0
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord('"')))


def _read_to_closing_quote(file: IO[bytes], most: int) -> bytes:
    """Return the lines up to the one that closes a quoted cell, or nothing if none does."""
    start, size = file.tell(), 1 << 10
    while True:
        text = file.read(size) + file.readline(most)
        data = np.frombuffer(text, np.uint8)
        quotes, ends = (np.flatnonzero(data == ord(mark)) for mark in '"\n')
        ends = np.append(ends, len(text) - 1)
        closing = ends[np.searchsorted(quotes, ends, "right") % 2 == 1]
        length = int(closing[0]) + 1 if len(closing) else 0
        file.seek(start + length)
        if length or size >= most or len(text) < size:
            return text[:length]
        size *= 16 if size < BLOCK // 16 else 4


def read_line_blocks(
    file: IO[bytes], size: int, edges: list[int], *, quoted: bool = False, most: int = MOST_LINE
) -> Iterator[bytes]:
    """Yield blocks of whole lines, and append each block's end offset to `edges`.

    Each block starts and ends with a newline. If `quoted`, a block is extended by up to `most`
    bytes so that it does not end inside a quoted cell. A quote that stays open is a stray one.
    """
    while block := file.read(size):
        parts = [b"\n", block, file.readline(most)]
        is_open = quoted and (_count_quotes(block) + parts[-1].count(b'"')) % 2
        if is_open:
            parts.append(_read_to_closing_quote(file, most))
        edges.append(file.tell())
        lines = b"".join(parts)
        yield lines if lines.endswith(b"\n") else lines + b"\n"


class Span(NamedTuple):
    """Whole rows of a file, between two offsets. They are odd if no fast parser can read them."""

    path: Path
    start: int
    end: int
    parse: Parse | None

    def read(self) -> bytes:
        with self.path.open("rb") as file:
            # Start at a newline, or Polars could mistake a row for a compression signature.
            start = file.seek(max(self.start - 1, 0))
            return file.read(self.end - start)


def join_spans(spans: Iterable[Span]) -> list[Span]:
    """Join neighbours that have one parser, up to a size that is worth a thread."""
    joined: list[Span] = []
    for span in spans:
        last = joined[-1] if joined else span
        follows = (last.path, last.end, last.parse) == (span.path, span.start, span.parse)
        if joined and follows and last.end - last.start < BLOCK:
            joined[-1] = last._replace(end=span.end)
        elif span.start < span.end:
            joined.append(span)
    return joined


@dataclass(frozen=True)
class BlockFile:
    """Text with known row boundaries, whose spans can be parsed independently."""

    names: Sequence[str]
    spans: Sequence[Span]

    def frames(
        self,
        names: Sequence[str],
        numbers: Collection[str] = (),
        then: Callable[[pl.DataFrame], pl.DataFrame] = lambda frame: frame,
    ) -> Iterator[pl.DataFrame]:
        """Parse the columns `names` of each block, and apply `then` in the worker thread."""

        def read(span: Span) -> pl.DataFrame:
            assert span.parse
            return then(span.parse(span.read(), names, numbers))

        return map_in_threads(read, join_spans(self.spans))

    def lazy(self) -> pl.LazyFrame:
        def source(
            names: list[str] | None, predicate: pl.Expr | None, limit: int | None, _: int | None
        ) -> Iterator[pl.DataFrame]:
            for frame in self.frames(names or self.names):
                frame = frame if limit is None else frame.head(limit)
                yield frame if predicate is None else frame.filter(predicate)
                if limit is not None and not (limit := limit - len(frame)):
                    return

        return register_io_source(source, schema=dict.fromkeys(self.names, pl.String))
