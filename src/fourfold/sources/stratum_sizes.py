"""Sampling weights derived from stratum sizes, for tables that include the unlabelled rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from fourfold.errors import InputError, Note, format_option, quote
from fourfold.labels.vocabulary import MISSING, fold_label, to_vocabulary_word
from fourfold.sources.numbers import NO_STRATUM
from fourfold.sources.source import DerivedSource, ExtraColumns, RolesByFilter, Source
from fourfold.tally.rows import Rows

if TYPE_CHECKING:
    import polars as pl

SIZES_NOTE = Note(
    "strata-sizes",
    "Each labelled row stands for its share of its stratum, whose size is that in the table.",
)


def stratum_weights(rows: Rows, labels: Sequence[str] | None) -> dict[str, float] | None:
    """Return each stratum's size divided by its number of labelled rows.

    Returns None if the rows have no strata, have weights already, or are all labelled.
    """
    if "stratum" not in rows.labels or rows.weight is not None:
        return None
    unknown = MISSING - set(map(fold_label, labels or ()))
    is_labelled = (
        rows.labels["truth"].lookup(lambda label: to_vocabulary_word(label) not in unknown) > 0
    )
    strata = rows.labels["stratum"].renamed(fold_label)
    sizes, labelled = (
        np.bincount(strata.codes, copies, len(strata.labels)).tolist()
        for copies in (rows.copies, rows.copies * is_labelled)
    )
    weights = {}
    for name, size, n_labelled in zip(map(str, strata.labels), sizes, labelled, strict=True):
        if size and name not in NO_STRATUM and not n_labelled:
            raise InputError(
                f"no row of the stratum {quote(name)} has a truth, so nothing represents its "
                f"{size:,.0f} rows",
                "Label some of them, or delete them to measure only the rest.",
                format_option("strata"),
            )
        if n_labelled:
            weights[name] = size / n_labelled
    if any(weight > 1 for weight in weights.values()):
        return weights
    return None


def apply_stratum_weights(rows: Rows, weights: Mapping[str, float]) -> Rows:
    strata = rows.labels["stratum"]
    weight_by_code = np.array([weights.get(fold_label(label), np.nan) for label in strata.labels])
    return replace(rows, weight=weight_by_code[strata.codes])


class StratumWeightedSource(DerivedSource):
    """A source whose labelled rows are weighted by their strata, if it has unlabelled ones."""

    def __init__(self, source: Source, labels: Sequence[str] | None) -> None:
        super().__init__(source)
        self.filters, self._labels = source.filters, labels
        self._weights: dict[str, float] | None = None

    def reading_notes(self) -> Iterator[Note]:
        yield from super().reading_notes()
        if self._weights:
            yield SIZES_NOTE

    def _add_weights(self, rows: Rows) -> Rows:
        self._weights = stratum_weights(rows, self._labels)
        if not self._weights:
            return rows
        return apply_stratum_weights(rows, self._weights)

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
                batch = {name: apply_stratum_weights(rows, weights) for name, rows in batch.items()}
            yield about, batch
