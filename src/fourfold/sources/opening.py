"""Selection of the `Source` class that fits the user's input."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fourfold.errors import InputError, format_option
from fourfold.options import capabilities
from fourfold.sources.arrays.source import ArraySource
from fourfold.sources.arrays.values import is_table
from fourfold.sources.numbers import check_count_total
from fourfold.sources.plan import ReadPlan
from fourfold.sources.source import ONLY_FILTER, RolesByFilter, Source
from fourfold.tally.rows import Categorical, Rows
from fourfold.tally.tally import Tally


def _counts_to_rows(cells: Sequence[int]) -> Rows:
    labels = {
        "truth": Categorical(("spam", "ham"), np.array([0, 1, 0, 1])),
        "verdict": Categorical(("spam", "ham"), np.array([0, 0, 1, 1])),
    }
    return Rows(labels, counts=np.array(cells))


class CountsSource(Source):
    """A binary confusion matrix given as four counts, of which `tn` may be unknown."""

    available = frozenset({capabilities.RESULTS})

    def __init__(self, tp: int | None, fp: int | None, fn: int | None, tn: int | None) -> None:
        given = {"tp": tp, "fp": fp, "fn": fn}
        if missing := [format_option(cell) for cell, count in given.items() if count is None]:
            cause = f"{' and '.join(missing)} must be given too"
            raise InputError(cause, f"Only {format_option('tn')} may be left out.")
        self.filters, self._tn_known = {ONLY_FILTER: ["verdict"]}, tn is not None
        self._cells = [count or 0 for count in (tp, fp, fn, tn)]
        if not any(self._cells):
            raise InputError("every count is 0", "Give the counts of at least one message.")
        check_count_total(np.array(self._cells), "")

    def rows(self, wanted: RolesByFilter) -> dict[str, Rows]:
        return {ONLY_FILTER: _counts_to_rows(self._cells)}

    def tally(self, rows: Rows) -> Tally:
        return replace(Tally.from_rows(rows), tn_known=self._tn_known)


def open_source(plan: ReadPlan) -> Source:
    """Return a source for the counts, matrix, tables, mail or arrays that `plan` names."""
    columns = (plan.data, plan.verdict, plan.score)
    if all(given is None for given in columns) and is_table(plan.truth):
        plan = replace(plan, data=plan.truth, truth=None)
    if plan.typed_counts:
        if any(given is not None for given in (*columns, plan.truth)):
            raise InputError("there are both counts and a table", "Give one or the other.")
        return CountsSource(*plan.typed_counts)
    if plan.matrix:
        from fourfold.sources.matrices.source import MatrixSource

        if plan.data is None and not isinstance(plan.truth, str):
            plan = replace(plan, data=plan.truth, truth=None)
        return MatrixSource(plan)
    if plan.data is not None or plan.ham or plan.spam or plan.mailboxes:
        from fourfold.sources.gathering import open_tables  # Polars loads only when needed

        try:
            return open_tables(plan)
        except InputError:
            from fourfold.sources.matrices.opening import refuse_printed_matrix

            refuse_printed_matrix(plan)
            raise
    if plan.truth is None:
        remedy = (
            f"Give a table or a log, mail with {format_option('ham')} and {format_option('spam')}, "
            "or the counts of a confusion matrix."
        )
        raise InputError("there is nothing to evaluate", remedy)
    return ArraySource(plan)
