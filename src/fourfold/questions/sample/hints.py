"""Cheap labels, as a few kinds to draw from. Nothing rests on their being right."""

import numpy as np
import polars as pl

from fourfold.errors import InputError, format_option
from fourfold.judging.vocabulary import IS_SPAM, MISSING, fold_label, to_vocabulary_word
from fourfold.tally.rows import Ints

MOST_VALUES = 20_000
_RARE = "(rare values)"
_CUTS = (0.02, 0.1, 0.5, 0.9, 0.98)  # a score disagrees at one of its ends


def _meaning(cell: str) -> str:
    if (known := to_vocabulary_word(cell)) in IS_SPAM:
        return "spam" if IS_SPAM[known] else "ham"
    return "" if known in MISSING else fold_label(cell)


class Hints:
    """Each distinct value gets a number as it is met."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def numbered(self, cells: pl.Series) -> Ints:
        figures = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        coarse = figures.round(4).round_sig_figs(3).cast(pl.String)
        cells = coarse.zip_with((figures % 1 != 0).fill_null(False), cells).fill_null("")
        for cell in cells.unique().sort():
            self._numbers.setdefault(cell, len(self._numbers))
        if len(self._numbers) > MOST_VALUES:
            cause = f"this column has more than {MOST_VALUES:,} values"
            raise InputError(
                cause, "A hint is a label, a score or a folder.", format_option("strata")
            )
        return cells.replace_strict(self._numbers, return_dtype=pl.UInt16).to_numpy()

    def kinds(self, numbers: Ints, most: int) -> dict[str, list[int]]:
        """At most so many, each with the numbers of its values."""
        sizes, cells = np.bincount(numbers), list(self._numbers)
        used = np.flatnonzero(sizes).tolist()
        names = _bands({at: cells[at] for at in used}, sizes) or {
            at: _meaning(cells[at]) for at in used
        }
        kinds: dict[str, list[int]] = {}
        for at, name in names.items():
            kinds.setdefault(name, []).append(at)
        by_size = sorted(kinds, key=lambda name: (-sizes[kinds[name]].sum(), name))
        if len(by_size) > most:
            kinds[_RARE] = [at for name in by_size[most - 1 :] for at in kinds.pop(name)]
        return dict(sorted(kinds.items()))


def _bands(cells: dict[int, str], sizes: Ints) -> dict[int, str] | None:
    """If the values are many numbers, each one's band."""
    filled = {at: cell for at, cell in cells.items() if _meaning(cell)}
    figures = pl.Series(list(filled.values()), dtype=pl.String).cast(pl.Float64, strict=False)
    if figures.null_count() or len(figures) <= 2 * len(_CUTS):
        return None
    values, counts = figures.to_numpy(), sizes[list(filled)]
    order = np.argsort(values)
    middles = (counts[order].cumsum() - counts[order] / 2) / counts.sum()
    band = np.searchsorted(_CUTS, middles)[np.argsort(order)]
    names = {b: f"{values[band == b].min():g} to {values[band == b].max():g}" for b in set(band)}
    return dict.fromkeys(cells, "") | {at: names[b] for at, b in zip(filled, band, strict=True)}
