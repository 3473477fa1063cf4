"""From what the user gave to a source of the right kind."""

from dataclasses import replace

from fourfold.errors import InputError, named
from fourfold.options.questions import REPORT
from fourfold.options.settings import Settings
from fourfold.sources.arrays.source import ArraySource
from fourfold.sources.counts import CountsSource
from fourfold.sources.shapes import is_table
from fourfold.sources.source import Source


def open_source(settings: Settings) -> Source:
    columns = (settings.data, settings.verdict, settings.score)
    if all(given is None for given in columns) and is_table(settings.truth):
        settings = replace(settings, data=settings.truth, truth=None)
    cells = (settings.tp, settings.fp, settings.fn, settings.tn)
    # An audit's counts are the vendor's, and no input of the user's own.
    if settings.question == REPORT and any(count is not None for count in cells):
        if any(given is not None for given in (*columns, settings.truth)):
            raise InputError("there are both counts and a table", "Give one or the other.")
        return CountsSource(*cells)
    if settings.matrix:
        from fourfold.sources.grid import GridSource

        return GridSource(settings)
    if settings.data is not None or settings.ham or settings.spam or settings.mailboxes:
        from fourfold.sources.gathering import open_tables  # Polars loads only when needed

        return open_tables(settings)
    if settings.truth is None:
        remedy = (
            f"Give a table or a log, mail with {named('ham')} and {named('spam')}, or the counts "
            "of a table."
        )
        raise InputError("there is nothing to evaluate", remedy)
    return ArraySource(settings)
