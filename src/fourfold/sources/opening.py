"""From what the user gave to a source of the right kind."""

from dataclasses import replace

from fourfold.errors import InputError, format_option
from fourfold.sources.arrays.source import ArraySource
from fourfold.sources.counts import CountsSource
from fourfold.sources.plan import ReadPlan
from fourfold.sources.shapes import is_table
from fourfold.sources.source import Source


def open_source(plan: ReadPlan) -> Source:
    columns = (plan.data, plan.verdict, plan.score)
    if all(given is None for given in columns) and is_table(plan.truth):
        plan = replace(plan, data=plan.truth, truth=None)
    if plan.typed_counts:
        if any(given is not None for given in (*columns, plan.truth)):
            raise InputError("there are both counts and a table", "Give one or the other.")
        return CountsSource(*plan.typed_counts)
    if plan.matrix:
        from fourfold.sources.grid import GridSource

        return GridSource(plan)
    if plan.data is not None or plan.ham or plan.spam or plan.mailboxes:
        from fourfold.sources.gathering import open_tables  # Polars loads only when needed

        return open_tables(plan)
    if plan.truth is None:
        remedy = (
            f"Give a table or a log, mail with {format_option('ham')} and {format_option('spam')}, "
            "or the counts "
            "of a table."
        )
        raise InputError("there is nothing to evaluate", remedy)
    return ArraySource(plan)
