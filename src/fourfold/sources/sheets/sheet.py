"""A review sheet, written and read back as a stratified sample."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from fourfold.errors import InputError, named
from fourfold.options import needs
from fourfold.options.needs import Needs
from fourfold.options.questions import COMPARE, TUNE
from fourfold.options.settings import Settings
from fourfold.products.cleaning import untagged
from fourfold.sources.outputs import Output
from fourfold.sources.sheets.codes import (
    CODE,
    VERDICT,
    decoded,
    marks_of,
    refuse_unread_strata,
    review_of,
)
from fourfold.sources.source import (
    ONLY_FILTER,
    SHEET_COLUMN,
    Origin,
)
from fourfold.sources.tables.columns import Columns, Header, find_columns
from fourfold.sources.tables.names import plain, role_of
from fourfold.sources.tables.part import Part
from fourfold.sources.tables.stacked import TableSource
from fourfold.sources.tables.table import DerivedTable, LazyTable
from fourfold.stats.designs.review import Review


def _with_codes(table: LazyTable, meant: pl.DataFrame) -> LazyTable:
    """A sheet's rows, with what their codes say as columns."""
    columns = {name: name for name in table.header.names}
    rows = table.lazy(columns | {CODE: table.header.require(SHEET_COLUMN, "a sheet")})
    return DerivedTable(table, rows.join(meant.lazy(), CODE, maintain_order="left"))


def _columns(header: Header, settings: Settings) -> Columns:
    """The sheet's own filter, whose a plain `score` is; and others, where they are wanted."""
    is_named = settings.verdict is not None or settings.score is not None
    needs_scores = settings.threshold is not None or settings.what_if or settings.question == TUNE
    wants_others = is_named or needs_scores or settings.question == COMPARE
    has_others = is_named or any(role_of(name) in ("verdict", "score") for name in header.names)
    if needs_scores and not has_others:
        remedy = f"Give the mail or log that it came from, and the sheet as {named('truth_from')}."
        raise InputError("a review sheet holds no scores", remedy, header.place)
    own = replace(settings, verdict=VERDICT, score=None, count=False, campaign=False)
    found = find_columns(header, own)
    filters = {ONLY_FILTER: {"verdict": VERDICT}}
    if wants_others and has_others:
        others = find_columns(
            header, replace(own, verdict=settings.verdict, score=settings.score)
        ).filters
        if "verdict" in others.get(ONLY_FILTER, ()):
            others["verdict"] = others.pop(ONLY_FILTER)
        elif ONLY_FILTER in others:
            others[ONLY_FILTER]["verdict"] = VERDICT
        is_beside = settings.question == COMPARE and settings.threshold is None
        filters = filters | others if is_beside else others
    return replace(found, filters=filters)


class SheetSource(TableSource):
    """A stratified sample: each labelled row stands for its share of its stratum."""

    drawn_by_us = True

    def __init__(
        self, tables: Sequence[LazyTable], settings: Settings, origin: Origin, has: Needs
    ) -> None:
        marks = marks_of(tables, settings.truth)
        self._review, meant = review_of(marks), decoded(marks)
        sheets = (_with_codes(table, meant) for table in tables)
        super().__init__(
            [Part(each, _columns(each.header, settings)) for each in sheets], origin, has
        )
        self.has -= {needs.PLAIN_ROWS}
        self.origin += Origin(notes=tuple(self._review.cautions()))

    def review_of(self, name: str, settings: Settings) -> Review | None:
        if not self._review.estimated_from:
            remedy = 'Fill in "truth" with spam or ham.'
            raise InputError("no row has a truth yet", remedy, self.origin.description)
        is_own = self.parts[0].columns.filters[name].get("verdict") == VERDICT
        as_it_was = (
            is_own and (settings.threshold, settings.positive, settings.labels) == (None,) * 3
        )
        for name in ("unsure_as", "unscanned_as") if as_it_was else ():
            if name in settings.given:
                cause = "a sheet's own verdicts were settled when it was drawn"
                raise InputError(cause, "Leave it out.", named(name))
        is_plain_report = (
            as_it_was and settings.by is None and settings.question not in COMPARE | TUNE
        )
        if not is_plain_report:
            refuse_unread_strata(self._review, self.origin.description)
        return self._review if as_it_was and settings.question != TUNE else None


def refusal(what: str) -> InputError:
    return InputError(f"{what} does not apply: {needs.PLAIN_ROWS.lacking}", needs.PLAIN_ROWS.remedy)


def write_sheet(rows: pl.DataFrame, output: Output) -> None:
    for name in (name for name in rows.columns if plain(name) == "subject"):
        subjects = [each and untagged(each) for each in rows[name]]
        rows = rows.with_columns(pl.Series(name, subjects, pl.String))
    output.write_table(rows.lazy(), for_people=True)
