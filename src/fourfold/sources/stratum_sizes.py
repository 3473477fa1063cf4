"""Sampling weights derived from stratum sizes, for tables that include the unlabelled rows."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fourfold.errors import InputError, Note, format_option, quote
from fourfold.labels.vocabulary import MISSING, fold_label, to_vocabulary_word
from fourfold.sources.numbers import NO_STRATUM
from fourfold.sources.source import DerivedSource, ExtraColumns, RolesByFilter, Source
from fourfold.tally.rows import GroupKey, Mask, Rows

if TYPE_CHECKING:
    import polars as pl

SIZES_NOTE = Note(
    "strata-sizes",
    "The figures are estimates for all of this table. Each labelled row stands for its share of "
    "its stratum, whose size is that in the table.",
)
_MOST_EXPECTED = 5  # A stratum that was due fewer labels may well have got none by chance.


class StratumWeights(NamedTuple):
    """By a stratum's folded name: its weight, and the stratum that it has joined, if any."""

    weight: Mapping[str, float]
    joined: Mapping[str, str]

    def apply(self, rows: Rows) -> Rows:
        strata = rows.labels["stratum"]
        if self.joined:
            strata = strata.renamed(lambda label: self.joined.get(fold_label(label), label))
        by_code = np.array([self.weight.get(fold_label(label), 0.0) for label in strata.labels])
        weight = by_code[strata.codes] * (1 if rows.weight is None else rows.weight)
        return replace(rows, labels={**rows.labels, "stratum": strata}, weight=weight)


def _find_neighbour(
    empty: str, parts: Mapping[str, Sequence[str]], sizes: Counter[str], labelled: Counter[str]
) -> str | None:
    """Return the smallest labelled stratum that shares the most leading columns with `empty`.

    Only strata of several columns are joined, and only if the lack of labels may be chance.
    """
    if not parts[empty] or sizes[empty] * labelled.total() / sizes.total() > _MOST_EXPECTED:
        return None
    differences = {name: list(map(str.__ne__, parts[name], parts[empty])) for name in +labelled}
    return min(differences, key=lambda name: (differences[name], sizes[name], name))


def _stand_for_the_table(rows: Rows, is_labelled: Mask) -> bool:
    """Return whether the labelled rows' weights already add up to each stratum's rows."""
    codes = rows.labels["stratum"].codes
    stood_for = np.bincount(codes, np.where(is_labelled, rows.mass, 0))
    return np.allclose(stood_for, np.bincount(codes, rows.copies), rtol=0.01)


def stratum_weights(rows: Rows, labels: Sequence[str] | None) -> StratumWeights | None:
    """Return each stratum's size divided by that of its labelled rows, by any weights they have.

    Returns None if the rows have no strata, or the labelled ones stand for them all already.
    """
    if "stratum" not in rows.labels:
        return None
    unknown = MISSING - set(map(fold_label, labels or ()))
    is_labelled = rows.labels["truth"].lookup(lambda x: to_vocabulary_word(x) not in unknown) > 0
    if is_labelled.all() or _stand_for_the_table(rows, is_labelled):
        return None
    strata, mass = rows.labels["stratum"], np.nan_to_num(rows.mass)
    totals, of_labelled = (np.bincount(strata.codes, x) for x in (mass, mass * is_labelled))
    sizes, labelled, parts = Counter[str](), Counter[str](), dict[str, Sequence[str]]()
    for code in np.flatnonzero(totals):
        label = strata.labels[code]
        name = fold_label(label)
        parts[name] = tuple(map(fold_label, label.parts)) if isinstance(label, GroupKey) else ()
        sizes[name] += totals[code]
        labelled[name] += of_labelled[code]
    joined = {}
    for name in sorted(sizes.keys() - (+labelled).keys() - set(NO_STRATUM)):
        neighbour = _find_neighbour(name, parts, sizes, labelled) if labelled.total() else None
        if neighbour is None:
            raise InputError(
                f"no row of the stratum {quote(name)} has a truth, so nothing represents its "
                f"{sizes[name]:,.0f} rows",
                "Label some of them, or delete them to measure only the rest.",
                format_option("strata"),
            )
        joined[name] = neighbour
    for name, neighbour in joined.items():
        sizes[neighbour] += sizes[name]
    weights = {name: sizes[name] / n_labelled for name, n_labelled in (+labelled).items()}
    return StratumWeights(weights, joined) if max(weights.values(), default=0) > 1 else None


class StratumWeightedSource(DerivedSource):
    """A source whose labelled rows are weighted by their strata, if it has unlabelled ones."""

    def __init__(self, source: Source, labels: Sequence[str] | None) -> None:
        super().__init__(source)
        self.filters, self._labels = source.filters, labels
        self._weights: StratumWeights | None = None

    def reading_notes(self) -> Iterator[Note]:
        yield from super().reading_notes()
        if self._weights:
            yield SIZES_NOTE

    def _add_weights(self, rows: Rows) -> Rows:
        self._weights = stratum_weights(rows, self._labels)
        if not self._weights:
            return rows
        return self._weights.apply(rows)

    def rows(self, wanted: RolesByFilter) -> dict[str, Rows]:
        return {name: self._add_weights(rows) for name, rows in self._source.rows(wanted).items()}

    def iter_filter_rows(self, wanted: RolesByFilter) -> Iterator[tuple[str, Rows]]:
        return (
            (name, self._add_weights(rows)) for name, rows in self._source.iter_filter_rows(wanted)
        )

    def batches(
        self, wanted: RolesByFilter, beside: ExtraColumns
    ) -> Iterator[tuple["pl.DataFrame", dict[str, Rows]]]:
        """Yield batches, weighted with the weights from the last full read."""
        for about, batch in self._source.batches(wanted, beside):
            if weights := self._weights:
                batch = {name: weights.apply(rows) for name, rows in batch.items()}
            yield about, batch
