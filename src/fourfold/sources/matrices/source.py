"""A confusion matrix as a source, with the classes across the top and down the side."""

import re
from itertools import chain, dropwhile, islice

import numpy as np
import polars as pl

from fourfold.errors import InputError, Note, format_list, format_option, parse_choice, quote
from fourfold.labels.classes import MOST_CLASSES
from fourfold.labels.conventions import Relabelling
from fourfold.labels.vocabulary import IS_SPAM, MISSING, fold_label, to_vocabulary_word
from fourfold.sources.matrices.opening import MOST_ROWS, open_matrix
from fourfold.sources.numbers import check_count_total
from fourfold.sources.plan import ReadPlan
from fourfold.sources.source import ONLY_FILTER, ROW_CAPABILITIES, Provenance, RolesByFilter, Source
from fourfold.sources.tables.cells import read_counts
from fourfold.sources.tables.text.records import TOTAL, Record, is_blank
from fourfold.stats import registry
from fourfold.tally.rows import Categorical, Ints, Rows

_TRUTH = r"truth|true|actuals?|real|reference|observed|obs|gold"
_VERDICT = r"verdicts?|predicted|predictions?|preds?"
_OF_SHARES = re.compile(r"(?i)%|error|\brate\b")
_SIDE = re.compile(rf"(?i)\b(?:({_TRUTH})|{_VERDICT})\b")
_PREFIX = re.compile(rf"(?i)^(?:{_TRUTH}|{_VERDICT})[\s:_=]+(?=\S)")


def _is_count(cell: str) -> bool:
    return bool(re.fullmatch(r"\d[\d.,]*(e\+?\d+)?", cell))


def _lacks_row_labels(header: list[str], body: list[Record]) -> bool:
    """Return whether the row labels are missing, as when pandas saves without the index."""
    is_square = len(body) == len(header) and all(_is_count(cells[0]) for _, cells in body)
    return is_square and bool(header[0]) and not _SIDE.fullmatch(header[0].split("\\")[0].strip())


def _name_rows_as_columns(names: list[str], body: list[Record]) -> tuple[list[str], list[Record]]:
    """Return the header and the body of a square whose rows are in the order of its columns."""
    rows = [(line, [name, *cells]) for name, (line, cells) in zip(names, body, strict=True)]
    return ["", *names], rows


def _has_digits(cells: list[str]) -> bool:
    return any(map(str.isdigit, "".join(cells)))


def _is_measure(name: str) -> bool:
    try:
        registry.find_measure(name)
    except InputError:
        return bool(_OF_SHARES.search(name))
    return True


def _is_total(name: str) -> bool:
    return bool(TOTAL.fullmatch(name)) or fold_label(name) in ("all", "support")


def _repeats_row_sums(body: list[Record], at: int) -> bool:
    """Return whether the column is the sum of those to its left, of which there are several."""
    rows = [cells[1 : at + 1] for _, cells in body]
    if at < max(len(body), 3) or not all(map(str.isdecimal, chain(*rows))):
        return False
    return all(sum(map(int, left)) == int(own) for *left, own in rows)


def _find_bare_counts(records: list[Record]) -> list[Record]:
    """Return the rows of a square of counts that names no class, or none for any other layout."""
    filled = [(line, [cell.strip() for cell in cells if cell.strip()]) for line, cells in records]
    rows = list(dropwhile(lambda record: len(record[1]) < 2, filled))
    is_square = all(len(cells) == len(rows) and all(map(_is_count, cells)) for _, cells in rows)
    return rows if is_square else []


class MatrixSource(Source):
    """A source that reads counts from a confusion matrix."""

    def __init__(self, plan: ReadPlan) -> None:
        self._records, paths = open_matrix(plan)
        self.available = ROW_CAPABILITIES | self._records.available
        self.filters = {ONLY_FILTER: ["verdict"]}
        non_blank = (record for record in self._records.read() if not is_blank(record[1]))
        records = list(islice(non_blank, MOST_ROWS))
        if body := _find_bare_counts(records):
            above = ""
            header, body = _name_rows_as_columns(self._name_bare_counts(plan, len(body)), body)
        else:
            above, header, body = self._read_layout(records)
            if _lacks_row_labels(header, body):
                header, body = _name_rows_as_columns(header, body)
        self._row_labels = [cells[0] for _, cells in body]
        self._column_labels = header[1:]
        self._name_positions(plan)
        self._refuse_extra_columns(body)
        self._counts = self._drop_totals(np.array([self._parse_counts(record) for record in body]))
        check_count_total(self._counts, self._records.name)
        side, why = self._find_truth_axis(plan.truth, header[0], above)
        self._truth_in_rows = side == "rows"
        if plan.labels is None:
            self._refuse_unpaired_names(Relabelling(plan.relabel))
        text = f"The matrix's {side} were taken as the truth, {why}."
        self.provenance = Provenance(self._records.name, paths, (Note("matrix-sides", text),))

    def _name_bare_counts(self, plan: ReadPlan, size: int) -> list[str]:
        if plan.labels is None or len(plan.labels) != size:
            raise InputError(
                f"these are bare counts, without the names of their {size} classes",
                f"Give the names in the rows' order, as in {format_option('labels', 'ham,spam')}, "
                "or write them across the top. scikit-learn sorts them.",
                self._records.name,
            )
        return list(plan.labels)

    def _name_positions(self, plan: ReadPlan) -> None:
        """Give the user's names to classes that pandas has only numbered."""
        positions = list(map(str, range(len(plan.labels or ()))))
        are_numbered = self._row_labels == self._column_labels == positions
        if plan.labels and are_numbered and set(plan.labels) != set(positions):
            self._row_labels, self._column_labels = list(plan.labels), list(plan.labels)

    def _refuse_extra_columns(self, body: list[Record]) -> None:
        """Raise if a column with no row of its name holds a measure, a sum or words."""
        rows = {_PREFIX.sub("", name) for name in self._row_labels}
        for at, name in enumerate(self._column_labels, 1):
            if _PREFIX.sub("", name) in rows or _is_total(name):
                continue
            column = [cells[at] for _, cells in body]
            has_others = not all(re.fullmatch(r"[\d,'’\s]*(\.0*|(\.\d{3})+)?", x) for x in column)
            if has_others or _is_measure(name) or _repeats_row_sums(body, at):
                raise InputError(
                    f"the extra column {quote(name)} does not hold the counts of a class",
                    "Delete it. Keep the classes' names, and then a column for each class.",
                    self._records.name,
                )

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

    def _read_layout(self, records: list[Record]) -> tuple[str, list[str], list[Record]]:
        """Return the title above the header, the header and the body, without empty columns."""
        widths = [sum(bool(cell.strip()) for cell in cells) for _, cells in records]
        widest = max(widths, default=0)
        start = next((at for at, n in enumerate(widths) if n >= max(widest - 1, 2)), len(records))
        while start + 1 < len(records) and not _has_digits(records[start + 1][1][1:]):
            start += 1  # A row with no counts under it is a title, not the header.
        if not 3 <= len(records) - start <= MOST_CLASSES + 2:
            raise InputError(
                f"this is not a matrix of 2 to {MOST_CLASSES:,} classes",
                "Write the classes across the top and down the side, with one count for each pair "
                "and no extra column.",
                self._records.name,
            )
        used_columns = sorted(
            {i for _, row in records[start:] for i, cell in enumerate(row) if cell.strip()}
        )
        (_, header), *body = records[start:]
        lacks_corner = header[used_columns[0]].strip() and len(header) == used_columns[-1]
        if lacks_corner:
            header = ["", *header]
        for number, cells in body:
            if self._records.separator and len(cells) <= used_columns[-1]:
                cause = f"this row has {len(cells)} cells, and others {used_columns[-1] + 1}"
                raise InputError(cause, "Write 0 for none.", self._records.place(number))

        def keep_used(cells: list[str]) -> list[str]:
            return [cells[at].strip() if at < len(cells) else "" for at in used_columns]

        title = " ".join(records[start - 1][1]) if start else ""
        return title, keep_used(header), [(line, keep_used(cells)) for line, cells in body]

    def _parse_counts(self, record: Record) -> Ints:
        line, cells = record
        if any(re.fullmatch(r"0[.,]\d*[1-9]\d*|.*%", cell) for cell in cells[1:]):
            cause = "these are shares, and not counts"
            remedy = "Give the matrix before it was normalized."
            raise InputError(cause, remedy, self._records.place(line))
        counts = pl.Series([cell or "0" for cell in cells[1:]], dtype=pl.String)
        return read_counts(counts, lambda _: self._records.place(line))

    def _is_class(self, name: str) -> bool:
        return fold_label(name) == "support" and name in self._row_labels

    def _drop_totals(self, counts: Ints) -> Ints:
        """Check and drop a last row or column of totals, with its name. The rest must be named."""
        for axis, names in enumerate((self._row_labels, self._column_labels)):
            if _is_total(names[-1]) and not self._is_class(names[-1]):
                counts, totals = np.split(counts, [-1], axis)
                if not np.array_equal(counts.sum(axis), totals.ravel()):
                    line = "column" if axis else "row"
                    cause = f"the {line} {quote(names[-1])} is not the sum of the rest"
                    raise InputError(cause, "Correct it, or delete it.", self._records.name)
                names.pop()
            if "" in names or len(set(names)) < len(names):
                cause = (
                    f"each class needs a name of its own, and the matrix has {format_list(names)}"
                )
                raise InputError(cause, "Name every row and column once.", self._records.name)
        return counts

    def _find_truth_axis(self, requested: object, corner: str, above: str) -> tuple[str, str]:
        """Return whether the ground truth is in the "rows" or "columns", and why."""
        if requested is not None:
            option = format_option("truth")
            return parse_choice(option, str(requested), ("rows", "columns")), f"as {option} says"
        # A corner such as "actual \\ predicted" names the rows first.
        hints = list(zip(corner.split("\\"), ("rows", "columns"), strict=False))
        hints += [(" ".join(filter(_PREFIX.match, self._row_labels)), "rows")]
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
