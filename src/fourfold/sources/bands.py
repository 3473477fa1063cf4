"""Groups by a continuous column, which are bands of its values."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from fourfold.errors import Note, format_option, quote
from fourfold.labels.vocabulary import MISSING, fold_label, normalize_label
from fourfold.options import capabilities
from fourfold.sources.numbers import THOUSANDS
from fourfold.sources.source import DerivedSource, ExtraColumns, GroupColumn, RolesByFilter, Source
from fourfold.tally.rows import Amounts, Categorical, Floats, GroupKey, Label, Rows

if TYPE_CHECKING:
    import polars as pl

USUAL_BANDS, _MANY_GROUPS = 5, 50
_MOST_FRACTIONS, _MOST_WHOLE_NUMBERS, _TINY_GROUP = 12, 20, 5
_NUMBER = re.compile(r"[-+]?(0|[1-9]\d*)?(?:(?<=\d)|(?=\.\d))([.,]\d+)?(e[-+]?\d{1,2})?")
_OF_AMOUNTS = re.compile(
    r"(^|[\W_])(n|num|age|len|length|size|count|tokens|words|chars|bytes|score|price|amount|income"
    r"|duration|latency|seconds|ms)($|[\W_])"
)
_OF_CODES = re.compile(r"(id|key|code|zip|index|number|no)$")


def _read_numbers(labels: Sequence[str]) -> Floats | None:
    """Return the labels as numbers, with NaN for the missing, or None if any is neither.

    Labels such as "1,200" are numbers only if another one shows that the comma is a decimal mark.
    """
    with_commas = [fold_label(label) for label in labels if "," in label]
    if with_commas and all(re.match(THOUSANDS, label) for label in with_commas):
        return None
    numbers = np.full(len(labels), np.nan)
    for at, label in enumerate(map(fold_label, labels)):
        if _NUMBER.fullmatch(label):
            numbers[at] = float(label.replace(",", "."))
        elif label not in (*MISSING, "inf", "-inf"):  # An infinite value keeps its own group.
            return None
    return numbers


def _is_continuous(title: str, values: Floats, sizes: Amounts) -> bool:
    """Return whether a column's sorted, distinct `values` are amounts, and not categories.

    Whole numbers may be codes, so they also need an amount's name or tiny groups.
    """
    if (values % 1).any():
        return len(values) > _MOST_FRACTIONS
    if len(values) <= _MOST_WHOLE_NUMBERS or _OF_CODES.search(title):
        return False
    is_numbering = values[0] in (0, 1) and values[-1] < 1.2 * len(values)
    return bool(_OF_AMOUNTS.search(title) or (np.median(sizes) < _TINY_GROUP and not is_numbering))


def _name_bands(ends: Floats) -> list[str]:
    """Name each band by its lowest and highest value, with enough digits to keep them apart."""
    distinct = len(set(ends.flat))
    for digits in range(3, 18):
        texts = [
            np.format_float_positional(
                x,
                None if abs(x) >= 10**digits and not x % 1 else digits,
                fractional=False,
                trim="-",
            )
            for x in ends.flat
        ]
        if len(set(texts)) == distinct:
            break
    return [
        low if low == high else f"{low} to {high}"
        for low, high in zip(texts[::2], texts[1::2], strict=True)
    ]


def find_bands(title: str, sizes: Mapping[str, float], count: int | None) -> dict[str, str]:
    """Return the band of each label, from the lowest up, or nothing if the labels are to stay.

    The bands hold about equally many rows. Their `count` is None unless the user gave one.
    """
    labels, numbers = list(sizes), _read_numbers(list(sizes))
    if numbers is None or np.isnan(numbers).all():
        return {}
    known = np.argsort(numbers)[: np.count_nonzero(~np.isnan(numbers))]
    values, value = np.unique(numbers[known], return_inverse=True)
    rows = np.bincount(value, np.array(list(sizes.values()))[known])
    if count is None:
        needs_bands = _is_continuous(title, values, rows)
    else:
        needs_bands = 0 < count < len(values)
    if not needs_bands:
        return {}
    middles = (rows.cumsum() - rows / 2) / rows.sum()
    _, starts, band = np.unique(
        (middles * (count or USUAL_BANDS)).astype(int), return_index=True, return_inverse=True
    )
    names = _name_bands(np.column_stack([values[starts], values[np.append(starts[1:], 0) - 1]]))
    return {labels[at]: names[index] for at, index in zip(known, band[value].tolist(), strict=True)}


def _split(label: Label) -> tuple[str, ...]:
    return label.parts if isinstance(label, GroupKey) else (normalize_label(label),)


class BandedSource(DerivedSource):
    """A source whose groups by a continuous column are bands. They are set by the first read."""

    def __init__(self, source: Source, count: int | None) -> None:
        super().__init__(source)
        self.filters, self._count = source.filters, count
        self._bands: list[dict[str, str]] | None = None
        self._may_be_amounts: list[str] = []  # the columns of many numbers that got no bands

    def _find_bands(self, groups: Categorical, rows: Rows) -> list[dict[str, str]]:
        totals = np.bincount(groups.codes, rows.copies, len(groups.labels))
        used = [(_split(groups.labels[at]), totals[at]) for at in np.flatnonzero(totals)]
        bands = []
        for index, column in enumerate(self.group_columns):
            sizes: dict[str, float] = {}
            for parts, total in used:
                sizes[parts[index]] = sizes.get(parts[index], 0) + total
            bands.append(find_bands(column.title, sizes, self._count))
            is_open = not bands[-1] and self._count is None and not _OF_CODES.search(column.title)
            if is_open and len(sizes) > _MANY_GROUPS and _read_numbers(list(sizes)) is not None:
                self._may_be_amounts.append(column.title)
        return bands

    def _rename(self, label: Label) -> Label:
        assert self._bands
        parts = [
            bands.get(part, part) for bands, part in zip(self._bands, _split(label), strict=True)
        ]
        return GroupKey.from_parts(parts) if isinstance(label, GroupKey) else parts[0] or label

    def _apply_bands(self, rows: Rows) -> Rows:
        groups = rows.labels["group"]
        if self._bands is None:
            self._bands = self._find_bands(groups, rows)
            self.group_columns = [
                GroupColumn(column.title, tuple(dict.fromkeys(bands.values())) or column.order)
                for column, bands in zip(self.group_columns, self._bands, strict=True)
            ]
            if any(self._bands) or self._count == 0:
                self.available |= {capabilities.BANDS}
        if not any(self._bands):
            return rows
        return replace(rows, labels={**rows.labels, "group": groups.renamed(self._rename)})

    def reading_notes(self) -> Iterator[Note]:
        yield from super().reading_notes()
        for column, bands in zip(self.group_columns, self._bands or (), strict=False):
            if bands and self._count is None:
                text = (
                    f"The {len(bands):,} values of {quote(column.title or 'by')} were put in "
                    "bands of about equal size. For a group of each, give "
                    f"{format_option('bands', '0')}."
                )
                yield Note("bands", text)
        for title in self._may_be_amounts:
            text = (
                f"Each number in {quote(title or 'by')} is a group. If they are amounts, give "
                f"{format_option('bands', str(USUAL_BANDS))}."
            )
            yield Note("bands", text)

    def rows(self, wanted: RolesByFilter) -> dict[str, Rows]:
        return {name: self._apply_bands(rows) for name, rows in self._source.rows(wanted).items()}

    def iter_filter_rows(self, wanted: RolesByFilter) -> Iterator[tuple[str, Rows]]:
        for name, rows in self._source.iter_filter_rows(wanted):
            yield name, self._apply_bands(rows)

    def batches(
        self, wanted: RolesByFilter, beside: ExtraColumns
    ) -> Iterator[tuple["pl.DataFrame", dict[str, Rows]]]:
        return self._source.batches(wanted, beside)
