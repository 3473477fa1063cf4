"""A fourfold table that was typed in."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fourfold.errors import InputError, format_option
from fourfold.options import needs
from fourfold.sources.source import ONLY_FILTER, RolesByFilter, Source
from fourfold.tally.rows import Categorical, Rows
from fourfold.tally.tally import Tally


def _rows_of_table(cells: Sequence[int]) -> Rows:
    labels = {
        "truth": Categorical(("spam", "ham"), np.array([0, 1, 0, 1])),
        "verdict": Categorical(("spam", "ham"), np.array([0, 0, 1, 1])),
    }
    return Rows(labels, counts=np.array(cells))


class CountsSource(Source):
    has = frozenset({needs.RESULTS})

    def __init__(self, tp: int | None, fp: int | None, fn: int | None, tn: int | None) -> None:
        given = {"tp": tp, "fp": fp, "fn": fn}
        if missing := [format_option(cell) for cell, count in given.items() if count is None]:
            cause = f"{' and '.join(missing)} must be given too"
            raise InputError(cause, f"Only {format_option('tn')} may be left out.")
        self.filters, self._tn_known = {ONLY_FILTER: ["verdict"]}, tn is not None
        self._cells = [count or 0 for count in (tp, fp, fn, tn)]
        if not any(self._cells):
            raise InputError("every count is 0", "Give the counts of at least one message.")

    def rows(self, wanted: RolesByFilter) -> dict[str, Rows]:
        return {ONLY_FILTER: _rows_of_table(self._cells)}

    def tally(self, rows: Rows) -> Tally:
        return replace(Tally.of(rows), tn_known=self._tn_known)
