"""A table with a column for each annotator, whose majority is the truth."""

from collections.abc import Sequence
from functools import partial

from fourfold.errors import InputError, format_option
from fourfold.labels.votes import count_votes
from fourfold.options.parsers import as_list
from fourfold.sources.plan import ReadPlan
from fourfold.sources.source import VOTES_COLUMN
from fourfold.sources.tables.cells import as_series, read_labels
from fourfold.sources.tables.names import normalize_name
from fourfold.sources.tables.table import DerivedTable, LazyTable


class _MajorityTable(DerivedTable):
    """The table with the majority as its "truth", and with the votes in place of their columns."""

    def __init__(self, table: LazyTable, columns: Sequence[str], plan: ReadPlan) -> None:
        with table.convert_errors():
            cells = table.lazy({str(at): name for at, name in enumerate(columns)}).collect()
        labels = [read_labels(c, partial(table.locate, columns[int(c.name)])) for c in cells]
        truth, votes = map(as_series, count_votes(labels, plan.relabel, plan.labels))
        used = {normalize_name(name) for name in (*as_list(plan.verdict), *as_list(plan.by))}
        kept = (name for name in table.header.names if normalize_name(name) != "truth")
        rows = table.lazy({n: n for n in kept if n not in columns or normalize_name(n) in used})
        super().__init__(table, rows.with_columns(truth.alias("truth"), votes.alias(VOTES_COLUMN)))
        self._columns, self.available = columns, table.available

    def title(self, column: str) -> str:
        if column != "truth":
            return super().title(column)
        return f"the majority of {', '.join(map(self._table.title, self._columns))}"

    def locate(self, column: str, value: object) -> str:
        if column != "truth":
            return super().locate(column, value)
        holders = (name for name in self._columns if self._table.find_first_row(name, value))
        return self._table.locate(next(holders, self._columns[0]), value)


def take_majority(table: LazyTable, plan: ReadPlan) -> LazyTable:
    """Return the table with one truth, given that `plan.truth` names several columns."""
    flag = format_option("truth")
    columns = [table.header.require(name, flag) for name in as_list(plan.truth)]
    if len(set(columns)) < len(columns):
        raise InputError("a column is named twice", "Name each annotator once.", flag)
    if plan.multi_label:
        raise InputError("sets of labels have no majority", "Name one column.", flag)
    return _MajorityTable(table, columns, plan)
