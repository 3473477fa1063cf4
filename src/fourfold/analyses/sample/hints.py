"""Hints: values that suggest a message's class, and so divide a sample into strata."""

from collections.abc import Iterable, Mapping

import numpy as np
import polars as pl

from fourfold.errors import InputError, format_option
from fourfold.labels.vocabulary import IS_SPAM, MISSING, fold_label, to_vocabulary_word
from fourfold.sources.source import UNREADABLE_REASONS
from fourfold.stats.designs.strata import max_hint_strata
from fourfold.tally.rows import Ints

MOST_VALUES = 20_000
_RARE, _NOT_STORED = "(rare values)", "(not stored)"
_FEWEST_TO_DIVIDE, _FEWEST_FOR_REFUSED = 4, 6
_BAND_QUANTILES = (0.02, 0.1, 0.5, 0.9, 0.98)  # Disagreements lie in a score's tails.


def _normalize_hint(cell: str) -> str:
    """Return "spam" or "ham" for a known label, "" if it is missing, or else the folded text."""
    word = to_vocabulary_word(cell)
    if word in IS_SPAM:
        return "spam" if IS_SPAM[word] else "ham"
    return "" if word in MISSING else fold_label(cell)


class Hints:
    """An encoder that gives each distinct hint value an integer code, in order of appearance."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def numbered(self, cells: pl.Series) -> Ints:
        """Return each cell's code. Fractional numbers are rounded first, to limit the codes."""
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

    def are_readable(self, codes: Iterable[int]) -> bool:
        cells = list(self._numbers)
        return not any(cells[code] in UNREADABLE_REASONS for code in codes)

    def kinds(self, numbers: Ints, labels: int) -> dict[str, list[int]]:
        """Group the codes into as many named categories as the labels allow, pooling the rarest.

        Mail that cannot be read stays apart from the rest, unless there are hardly any labels.
        """
        sizes, cells = np.bincount(numbers), list(self._numbers)
        used = np.flatnonzero(sizes).tolist()
        unreadable = {code: cells[code] for code in used if cells[code] in UNREADABLE_REASONS}
        given = {code: cells[code] for code in used if code not in unreadable}
        names = _band_numeric_hints(given, sizes) or {
            code: _normalize_hint(cell) for code, cell in given.items()
        }
        most = max_hint_strata(labels)
        if labels < min(_FEWEST_TO_DIVIDE, len(numbers)):
            return _pool_rarest(names | unreadable, sizes, most, _RARE)
        reasons = 2 if labels >= _FEWEST_FOR_REFUSED else 1  # Refused mail has its own estimate.
        kinds = _pool_rarest(unreadable, sizes, max(most // 2, reasons), _NOT_STORED)
        kinds |= _pool_rarest(names, sizes, max(most - len(kinds), 1), _RARE)
        return dict(sorted(kinds.items()))


def _pool_rarest(
    names: Mapping[int, str], sizes: Ints, most: int, pool: str
) -> dict[str, list[int]]:
    """Return the codes by name, with all but the commonest names under `pool`."""
    kinds: dict[str, list[int]] = {}
    for code, name in names.items():
        kinds.setdefault(name, []).append(code)
    by_size = sorted(kinds, key=lambda name: (-sizes[kinds[name]].sum(), name))
    if len(by_size) > most:
        kinds[pool] = [code for name in by_size[most - 1 :] for code in kinds.pop(name)]
    return kinds


def _band_numeric_hints(cells: dict[int, str], sizes: Ints) -> dict[int, str] | None:
    """Return each value's quantile band if the values are many distinct numbers, or else None."""
    filled = {code: cell for code, cell in cells.items() if _normalize_hint(cell)}
    figures = pl.Series(list(filled.values()), dtype=pl.String).cast(pl.Float64, strict=False)
    if figures.null_count() or len(figures) <= 2 * len(_BAND_QUANTILES):
        return None
    values, counts = figures.to_numpy(), sizes[list(filled)]
    order = np.argsort(values)
    middles = (counts[order].cumsum() - counts[order] / 2) / counts.sum()
    band = np.searchsorted(_BAND_QUANTILES, middles)[np.argsort(order)]
    names = {b: f"{values[band == b].min():g} to {values[band == b].max():g}" for b in set(band)}
    return dict.fromkeys(cells, "") | {code: names[b] for code, b in zip(filled, band, strict=True)}
