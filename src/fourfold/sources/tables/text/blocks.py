"""A file of text in blocks of whole rows, which every core parses. Few are in memory at once."""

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

BLOCK, MOST_LINE, _MOST_THREADS = 1 << 21, 1 << 24, 8
_Given = TypeVar("_Given")
_Made = TypeVar("_Made")
# From a block, and which columns. All are text, but for those that may be read as numbers.
Parse = Callable[[bytes, Sequence[str], Collection[str]], pl.DataFrame]


def map_in_threads(work: Callable[[_Given], _Made], given: Iterable[_Given]) -> Iterator[_Made]:
    """In order, and unlike `Executor.map` never far ahead."""
    threads, waiting = min(pl.thread_pool_size(), _MOST_THREADS), deque[Future[_Made]]()
    with ThreadPoolExecutor(threads) as pool:
        for each in given:
            waiting.append(pool.submit(work, each))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def _quotes_in(text: bytes) -> int:
    if b'"' not in text:
        return 0
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord('"')))


def read_line_blocks(
    file: IO[bytes], size: int, edges: list[int], *, quoted: bool = False, most: int = MOST_LINE
) -> Iterator[bytes]:
    """Each with a line end on either side, and its end added to the `edges`.

    If cells can be `quoted`, none ends inside one, unless it would take the `most` bytes more.
    """
    while block := file.read(size):
        parts, stop = [b"\n", block, file.readline(most)], file.tell() + most
        is_open = quoted and (_quotes_in(block) + parts[-1].count(b'"')) % 2
        while is_open and file.tell() < stop and (line := file.readline(most)):
            parts.append(line)
            is_open ^= line.count(b'"') % 2
        edges.append(file.tell())
        lines = b"".join(parts)
        yield lines if lines.endswith(b"\n") else lines + b"\n"


@dataclass(frozen=True)
class BlockFile:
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
        def read(span: tuple[int, int]) -> pl.DataFrame:
            with self.path.open("rb") as file:
                # From a line end, or Polars could take a row for the mark of a compressed file.
                file.seek(start := max(span[0] - 1, 0))
                block = file.read(span[1] - start)
            return then(self.parse(block, names, numbers))

        return map_in_threads(read, self._spans())

    def lazy(self) -> pl.LazyFrame:
        def source(
            names: list[str] | None, wanted: pl.Expr | None, most: int | None, _: int | None
        ) -> Iterator[pl.DataFrame]:
            for frame in self.frames(names or self.names):
                frame = frame if most is None else frame.head(most)
                yield frame if wanted is None else frame.filter(wanted)
                if most is not None and not (most := most - len(frame)):
                    return

        return register_io_source(source, schema=dict.fromkeys(self.names, pl.String))
