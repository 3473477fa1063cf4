"""Strata without weights: the unlabelled rows tell how many messages each label stands for."""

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
    """Return each stratum's size over its labels; None if every row of a stratum has a truth."""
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
    for name, size, known in zip(map(str, strata.labels), sizes, labelled, strict=True):
        if size and name not in NO_STRATUM and not known:
            raise InputError(
                f"no row of the stratum {quote(name)} has a truth, so nothing stands for its "
                f"{size:,.0f} rows",
                "Label some of them, or delete them to measure only the rest.",
                format_option("strata"),
            )
        if known:
            weights[name] = size / known
    if any(weight > 1 for weight in weights.values()):
        return weights
    return None


def apply_stratum_weights(rows: Rows, weights: Mapping[str, float]) -> Rows:
    strata = rows.labels["stratum"]
    of_label = np.array([weights.get(fold_label(label), np.nan) for label in strata.labels])
    return replace(rows, weight=of_label[strata.codes])


class StratumWeightedSource(DerivedSource):
    """A source whose labelled rows are weighted by their strata, if it has unlabelled ones."""

    def __init__(self, source: Source, labels: Sequence[str] | None) -> None:
        super().__init__(source)
        self.filters, self._labels = source.filters, labels
        self._weights: dict[str, float] | None = None

    def notes_on_reading(self) -> Iterator[Note]:
        yield from super().notes_on_reading()
        if self._weights:
            yield SIZES_NOTE

    def _weighted(self, rows: Rows) -> Rows:
        self._weights = stratum_weights(rows, self._labels)
        if not self._weights:
            return rows
        return apply_stratum_weights(rows, self._weights)

    def rows(self, wanted: RolesByFilter) -> dict[str, Rows]:
        return {name: self._weighted(own) for name, own in self._source.rows(wanted).items()}

    def rows_apart(self, wanted: RolesByFilter) -> Iterator[tuple[str, Rows]]:
        return ((name, self._weighted(own)) for name, own in self._source.rows_apart(wanted))

    def batches(
        self, wanted: RolesByFilter, beside: ExtraColumns
    ) -> Iterator[tuple["pl.DataFrame", dict[str, Rows]]]:
        """The weights are those of the last reading of all the rows."""
        for about, batch in self._source.batches(wanted, beside):
            if weights := self._weights:
                batch = {name: apply_stratum_weights(rows, weights) for name, rows in batch.items()}
            yield about, batch
