"""Parallel parsing of a text file in blocks of whole rows, with bounded memory."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import IO, TypeVar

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


def read_line_blocks(
    file: IO[bytes], size: int, edges: list[int], *, quoted: bool = False, most: int = MOST_LINE
) -> Iterator[bytes]:
    """Yield blocks of whole lines, and append each block's end offset to `edges`.

    Each block starts and ends with a newline. If `quoted`, a block is extended by up to `most`
    bytes so that it does not end inside a quoted cell.
    """
    while block := file.read(size):
        parts, stop = [b"\n", block, file.readline(most)], file.tell() + most
        is_open = quoted and (_count_quotes(block) + parts[-1].count(b'"')) % 2
        while is_open and file.tell() < stop and (line := file.readline(most)):
            parts.append(line)
            is_open ^= line.count(b'"') % 2
        edges.append(file.tell())
        lines = b"".join(parts)
        yield lines if lines.endswith(b"\n") else lines + b"\n"


@dataclass(frozen=True)
class BlockFile:
    """A text file with known row boundaries, whose blocks can be parsed independently."""

    path: Path
    names: Sequence[str]
    edges: Sequence[int]  # where rows start, and the end
    parse: Parse

    def _spans(self) -> Iterator[tuple[int, int]]:
        kept = {edge // BLOCK: edge for edge in reversed(self.edges)}
        return pairwise(sorted({*kept.values(), self.edges[-1]}))

    def frames(
        self,
        names: Sequence[str],
        numbers: Collection[str] = (),
        then: Callable[[pl.DataFrame], pl.DataFrame] = lambda frame: frame,
    ) -> Iterator[pl.DataFrame]:
        """Parse the columns `names` of each block, and apply `then` in the worker thread."""

        def read(span: tuple[int, int]) -> pl.DataFrame:
            with self.path.open("rb") as file:
                # Start at a newline, or Polars could mistake a row for a compression signature.
                start = max(span[0] - 1, 0)
                file.seek(start)
                block = file.read(span[1] - start)
            return then(self.parse(block, names, numbers))

        return map_in_threads(read, self._spans())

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
