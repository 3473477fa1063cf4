"""The `extract` command: convert mail or logs to a results table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from fourfold.analyses.findings import Findings
from fourfold.analyses.inputs import make_provenance, make_read_plan, open_input
from fourfold.options import capabilities
from fourfold.options.settings import Settings
from fourfold.sources.outputs import TABLE_FORMATS, Output


@dataclass(frozen=True, kw_only=True)
class ExtractFindings(Findings):
    """A summary of the table that `extract` wrote."""

    rows: int
    unlabelled: int
    filters: Sequence[str]
    output: str

    def to_json_fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("rows", "unlabelled", "filters", "output")}

    def records(self) -> list[dict[str, object]]:
        return [self.to_json_fields()]


def extract(settings: Settings) -> ExtractFindings:
    """Write the input to `settings.output` as a results table, and return a summary."""
    output = str(settings.output)
    Output(output, TABLE_FORMATS).check_name()
    source = open_input(replace(make_read_plan(settings), labels_role="copied"), settings)
    source.require(capabilities.PLAIN_ROWS, "extract")
    frame = source.table()
    Output(output, TABLE_FORMATS, source.provenance.paths, private=True).write_table(frame)
    rows, unlabelled = frame.select(pl.len(), pl.col("truth").null_count()).collect().row(0)
    return ExtractFindings(
        rows=rows,
        unlabelled=unlabelled,
        filters=list(source.filters),
        output=output,
        provenance=make_provenance(source, settings, ()),
    )
