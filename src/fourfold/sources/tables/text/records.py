"""Raw rows of text, and detection of the header among them."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import polars as pl

from fourfold.errors import InputError, Note
from fourfold.options.capabilities import Capabilities
from fourfold.sources.guards import GUARDED, UNSPELLED
from fourfold.sources.tables.names import (
    LONGEST_NAME,
    detect_fallback_role,
    detect_role,
    normalize_name,
)
from fourfold.sources.tables.text.blocks import Span

Record = tuple[int, list[str]]  # a line number, and the cells that start on that line

HEADER_WITHIN = 100  # records
_FIGURE = re.compile(r"[-+\d.,eE\s]+")
TOTAL = re.compile(r"(grand |sub ?)?(totals?|sum|summe|gesamt|average|mean):?", re.IGNORECASE)


class QuoteError(InputError):
    """Delimited text could not be parsed, usually because of a stray double quote."""


def empty_file_error(place: str) -> InputError:
    return InputError("the file is empty", "Check that it was saved completely.", place, "no-mail")


@dataclass(frozen=True)
class Records:
    """Rows of text that can be read again, to find the line of a bad cell."""

    name: str
    read: Callable[[], Iterator[Record]]
    unit: str = "line"
    separator: str | None = None  # None where cells have places of their own, as in a sheet
    available: Capabilities = frozenset()  # which reading options apply
    # Given the header's line and the column names, this returns spans for a faster reader, if
    # one is safe. `read_span` reads the odd ones among them.
    scan: Callable[[int, list[str]], Sequence[Span] | None] = lambda line, names: None
    read_span: Callable[[Span], Iterable[Record]] = lambda span: ()
    # Given the header's line and width, this returns another parse if only that one fits.
    reread: "Callable[[int, int], Records | None]" = lambda line, width: None
    is_guarded: bool = True  # whether fourfold escapes formulas when it writes this format
    set_cell: Callable[[int, int, str], None] | None = None  # by line and column, to a plain word

    fields: Sequence[str] = ()  # the paths to nested values, which are not among the columns
    notes: Sequence[Note] = ()

    def head(self, most: int = HEADER_WITHIN) -> list[Record]:
        """Return the first rows, stopping at a bad quote, which may turn out to be plain text."""
        rows: list[Record] = []
        try:
            rows.extend(islice(self.read(), most))
        except QuoteError:
            if not rows:
                raise
        return rows

    def place(self, line: int) -> str:
        return f"{self.name}, {self.unit} {line:,}"


def as_cell(value: object) -> str:
    return "" if value is None else str(value)


def is_blank(cells: Sequence[str]) -> bool:
    return not "".join(cells).strip()


class HeaderScore(NamedTuple):
    """How much a row looks like a header. Scores compare field by field, and the highest wins."""

    usual_roles: int = 0  # up to 2, counting the columns that the user named
    has_two_roles: bool = False  # counting the fallback names too
    filled_cells: int = 0

    @property
    def is_recognised(self) -> bool:
        return self.usual_roles > 0 or self.has_two_roles


def find_header_row(
    records: Iterable[Record], sought: Collection[str]
) -> tuple[HeaderScore, Record]:
    """Return the score and the record of the likeliest header.

    That is the first row that names the expected columns or, failing that, the widest row.
    """

    def score_row(cells: list[str]) -> HeaderScore:
        filled = [cell for cell in cells if cell and not cell.isspace()]
        words = {cell for cell in filled if len(cell) < LONGEST_NAME}
        names = [
            normalize_name(word)
            for word in words
            if not _FIGURE.fullmatch(word) or word.strip() in sought
        ]
        usual = len({name if name in sought else detect_role(name) for name in names} - {None})
        further = len(set(map(detect_fallback_role, names)) - {None, *map(detect_role, names)})
        # Two roles make a table. More would favour a row whose labels are such words.
        return HeaderScore(min(usual, 2), usual + further >= 2, len(filled))

    scored = ((score_row(record[1]), record) for record in islice(records, HEADER_WITHIN))
    return max(scored, key=lambda pair: pair[0], default=(HeaderScore(), (0, [])))


def unescape_formulas(frame: pl.LazyFrame) -> pl.LazyFrame:
    unguarded = pl.col(pl.String).str.replace(GUARDED, "${1}")
    return frame.with_columns(unguarded.str.replace_many(UNSPELLED))
