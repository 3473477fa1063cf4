"""A confusion matrix typed as a grid, with the classes across the top and down the side."""

import re
from itertools import islice

import numpy as np
import polars as pl

from fourfold.errors import InputError, Note, format_list, format_option, parse_choice, quote
from fourfold.labels.classes import MOST_CLASSES
from fourfold.labels.conventions import Relabelling
from fourfold.labels.vocabulary import IS_SPAM, MISSING, fold_label, to_vocabulary_word
from fourfold.options.parsers import as_list
from fourfold.sources.disk.files import InputFile
from fourfold.sources.plan import ReadPlan
from fourfold.sources.source import ONLY_FILTER, ROW_CAPABILITIES, Provenance, RolesByFilter, Source
from fourfold.sources.tables.cells import read_counts
from fourfold.sources.tables.formats import TableOptions, open_records
from fourfold.sources.tables.text.records import HEADER_WITHIN, TOTAL, Record, is_blank
from fourfold.tally.rows import Categorical, Ints, Rows

_TRUTH, _VERDICT = r"truth|true|actual|real|reference", r"verdict|predicted|prediction|pred"
_SIDE = re.compile(rf"(?i)\b(?:({_TRUTH})|{_VERDICT})\b")
_PREFIX = re.compile(rf"(?i)^(?:{_TRUTH}|{_VERDICT})[\s:_=]+(?=\S)")


def _is_count(cell: str) -> bool:
    return bool(re.fullmatch(r"\d[\d.,]*(e\+?\d+)?", cell))


def _lacks_row_labels(header: list[str], body: list[Record]) -> bool:
    """Return whether the row labels are missing, as when pandas saves without the index."""
    is_square = len(body) == len(header) and all(_is_count(cells[0]) for _, cells in body)
    return is_square and bool(header[0]) and not _SIDE.fullmatch(header[0].split("\\")[0].strip())


class GridSource(Source):
    """A source that reads counts from a confusion matrix in a file."""

    def __init__(self, plan: ReadPlan) -> None:
        files = as_list(plan.data)
        if len(files) != 1:
            raise InputError(
                "a grid is read from one file", "Name exactly one.", format_option("matrix")
            )
        file = InputFile(files[0])
        self._records = open_records(file, TableOptions(plan.sheet, plan.encoding))
        self.available = ROW_CAPABILITIES | self._records.available
        self.filters = {ONLY_FILTER: ["verdict"]}
        above, (_, header), body = self._read_layout()
        if _lacks_row_labels(header, body):  # the rows are then in the order of the columns
            body = [(n, [name, *cells]) for name, (n, cells) in zip(header, body, strict=True)]
            header = ["", *header]
        self._row_labels = [cells[0] for _, cells in body]
        self._column_labels = header[1:]
        self._counts = self._drop_totals(np.array([self._parse_counts(record) for record in body]))
        if _is_count(header[0]) and self._row_labels != self._column_labels:
            raise InputError(
                "these are bare counts, or the classes down the side are not those across the top",
                "Put a line with the classes' names above them.",
                file.name,
            )
        side, why = self._find_truth_axis(plan.truth, header[0], above)
        self._truth_in_rows = side == "rows"
        if plan.labels is None:
            self._refuse_unpaired_names(Relabelling(plan.relabel))
        text = f"The grid's {side} were taken as the truth, {why}."
        self.provenance = Provenance(file.name, (file.given,), (Note("matrix-sides", text),))

    def _refuse_unpaired_names(self, relabelling: Relabelling) -> None:
        """Raise if both a row and a column are unmatched, which suggests a misspelt class."""

        def by_class(names: list[str]) -> dict[object, str]:
            bare = [_PREFIX.sub("", name) for name in names]
            renamed = relabelling.map_labels(bare)
            words = {to_vocabulary_word(renamed.get(name, name)): name for name in bare}
            return {IS_SPAM.get(w, w): name for w, name in words.items() if w not in MISSING}

        down, across = by_class(self._row_labels), by_class(self._column_labels)
        rows = [name for key, name in down.items() if key not in across]
        columns = [name for key, name in across.items() if key not in down]
        if rows and columns:
            raise InputError(
                f"there is no column for the row {format_list(rows, 3)}, and no row for the column "
                f"{format_list(columns, 3)}",
                "Correct the name, or give "
                f"{format_option('relabel', f'{rows[0]}={columns[0]}')}. If they "
                f"are different classes, list every class with {format_option('labels')}.",
                self._records.name,
            )

    def _read_layout(self) -> tuple[str, Record, list[Record]]:
        """Return the title above the header, the header and the body, without empty columns."""
        non_blank = (record for record in self._records.read() if not is_blank(record[1]))
        records = list(islice(non_blank, MOST_CLASSES + HEADER_WITHIN + 1))
        widths = [sum(bool(cell.strip()) for cell in cells) for _, cells in records]
        widest = max(widths, default=0)
        start = next((at for at, n in enumerate(widths) if n >= max(widest - 1, 2)), len(records))
        while start + 1 < len(records) and not any(
            map(str.isdigit, "".join(records[start + 1][1][1:]))
        ):
            start += 1  # A row with no counts under it is a title, not the header.
        if not 3 <= len(records) - start <= MOST_CLASSES + 2:
            raise InputError(
                f"this is not a grid of 2 to {MOST_CLASSES:,} classes",
                "Write the classes across the top and down the side, and counts between them.",
                self._records.name,
            )
        used_columns = sorted(
            {i for _, row in records[start:] for i, cell in enumerate(row) if cell.strip()}
        )
        (line, header), *body = records[start:]
        if (
            header[used_columns[0]].strip() and len(header) == used_columns[-1]
        ):  # the corner was left out
            header = ["", *header]
        for number, cells in body:
            if self._records.separator and len(cells) <= used_columns[-1]:
                cause = f"this row has {len(cells)} cells, and others {used_columns[-1] + 1}"
                raise InputError(cause, "Write 0 for none.", self._records.place(number))
        grid = [
            (number, [cells[i].strip() if i < len(cells) else "" for i in used_columns])
            for number, cells in ((line, header), *body)
        ]
        return " ".join(records[start - 1][1]) if start else "", grid[0], grid[1:]

    def _parse_counts(self, record: Record) -> Ints:
        line, cells = record
        counts = pl.Series([cell or "0" for cell in cells[1:]], dtype=pl.String)
        return read_counts(counts, lambda _: self._records.place(line))

    def _drop_totals(self, counts: Ints) -> Ints:
        for axis, names in enumerate((self._row_labels, self._column_labels)):
            if TOTAL.fullmatch(names[-1]) or fold_label(names[-1]) == "all":
                counts, totals = np.split(counts, [-1], axis)
                if not np.array_equal(counts.sum(axis), totals.ravel()):
                    line = "column" if axis else "row"
                    cause = f"the {line} {quote(names[-1])} is not the sum of the rest"
                    raise InputError(cause, "Correct it, or delete it.", self._records.name)
                names.pop()
            if "" in names or len(set(names)) < len(names):
                cause = f"each class needs a name of its own, and the grid has {format_list(names)}"
                raise InputError(cause, "Name every row and column once.", self._records.name)
        return counts

    def _find_truth_axis(self, requested: object, corner: str, above: str) -> tuple[str, str]:
        """Return whether the ground truth is in the "rows" or "columns", and why."""
        if requested is not None:
            option = format_option("truth")
            return parse_choice(option, str(requested), ("rows", "columns")), f"as {option} says"
        # A corner such as "actual \\ predicted" names the rows first.
        hints = [(corner, "rows"), (" ".join(filter(_PREFIX.match, self._row_labels)), "rows")]
        hints += [(" ".join(filter(_PREFIX.match, self._column_labels)), "columns")]
        if _SIDE.fullmatch(above.strip()):
            hints.append((above, "columns"))
        for text, side in hints:
            if match := _SIDE.search(text.replace("_", " ")):
                other = "columns" if side == "rows" else "rows"
                return side if match[1] else other, f"because it says {quote(match[0])}"
        return (
            "rows",
            f"as is usual. If it is the other way round, give {format_option('truth', 'columns')}",
        )

    def rows(self, wanted: RolesByFilter) -> dict[str, Rows]:
        down, across = (
            Categorical(tuple(_PREFIX.sub("", name) for name in names), codes.ravel())
            for names, codes in zip(
                (self._row_labels, self._column_labels), np.indices(self._counts.shape), strict=True
            )
        )
        truth, verdict = (down, across) if self._truth_in_rows else (across, down)
        return {ONLY_FILTER: Rows({"truth": truth, "verdict": verdict}, None, self._counts.ravel())}
