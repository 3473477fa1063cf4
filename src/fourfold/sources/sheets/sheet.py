"""Write a review sheet, and read it back as a stratified sample."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from fourfold.errors import InputError, format_option
from fourfold.options import capabilities
from fourfold.options.capabilities import Capabilities
from fourfold.products.cleaning import strip_subject_tags
from fourfold.sources.outputs import Output
from fourfold.sources.plan import ReadPlan
from fourfold.sources.sheets.classes import MAIL_CLASSES
from fourfold.sources.sheets.codes import (
    KEY_COLUMN,
    SAMPLED_VERDICT_COLUMN,
    build_review_design,
    decode_row_codes,
    list_own_classes,
    list_sheet_notes,
    read_sheet_rows,
    require_labels_in_every_stratum,
)
from fourfold.sources.source import (
    ONLY_FILTER,
    ROW_CODE_COLUMN,
    Provenance,
)
from fourfold.sources.tables.columns import ColumnRoles, Header, find_columns
from fourfold.sources.tables.default_clusters import cluster_by_sender
from fourfold.sources.tables.names import detect_role, normalize_name
from fourfold.sources.tables.part import TablePart
from fourfold.sources.tables.stacked import TableSource
from fourfold.sources.tables.table import DerivedTable, LazyTable
from fourfold.stats.designs.review import ReviewDesign


def _join_decoded_columns(table: LazyTable, decoded: pl.DataFrame) -> LazyTable:
    """Return the sheet with the values encoded in its row codes added as columns."""
    columns = {name: name for name in table.header.names}
    rows = table.lazy(columns | {KEY_COLUMN: table.header.require(ROW_CODE_COLUMN, "a sheet")})
    return DerivedTable(table, rows.join(decoded.lazy(), KEY_COLUMN, maintain_order="left"))


def _find_sheet_columns(header: Header, plan: ReadPlan) -> ColumnRoles:
    """Return the column roles of the sampled filter, and of other filters if the plan needs them.

    An unprefixed `score` column belongs to the sampled filter.
    """
    is_named = plan.verdict is not None or plan.score is not None
    wants_others = is_named or plan.needs_scores or plan.joins_filters
    has_others = is_named or any(detect_role(name) in ("verdict", "score") for name in header.names)
    if plan.needs_scores and not has_others:
        remedy = (
            "Give the mail or log that it came from, and the sheet as "
            f"{format_option('truth_from')}."
        )
        raise InputError("a review sheet holds no scores", remedy, header.place)
    sheet_plan = replace(
        plan, verdict=SAMPLED_VERDICT_COLUMN, score=None, count=False, cluster=plan.cluster or False
    )
    roles = find_columns(header, sheet_plan)
    filters = {ONLY_FILTER: {"verdict": SAMPLED_VERDICT_COLUMN}}
    if wants_others and has_others:
        others = find_columns(
            header, replace(sheet_plan, verdict=plan.verdict, score=plan.score)
        ).filters
        if "verdict" in others.get(ONLY_FILTER, ()):
            others["verdict"] = others.pop(ONLY_FILTER)
        elif ONLY_FILTER in others:
            others[ONLY_FILTER]["verdict"] = SAMPLED_VERDICT_COLUMN
        keeps_sheet_filter = plan.joins_filters and plan.threshold is None
        filters = filters | others if keeps_sheet_filter else others
    return replace(roles, filters=filters)


class SheetSource(TableSource):
    """Review sheets read as a stratified sample, with each labelled row weighted by its stratum."""

    def __init__(
        self,
        tables: Sequence[LazyTable],
        plan: ReadPlan,
        provenance: Provenance,
        available: Capabilities,
    ) -> None:
        self._plan, sheet_rows = plan, read_sheet_rows(tables, plan.truth)
        self._review, decoded = build_review_design(sheet_rows), decode_row_codes(sheet_rows)
        sheets = (_join_decoded_columns(table, decoded) for table in tables)
        parts = [TablePart(sheet, _find_sheet_columns(sheet.header, plan)) for sheet in sheets]
        if plan.cluster is None and plan.predicts_new_mail:
            parts, notes = cluster_by_sender(parts, plan)
            provenance += Provenance(notes=tuple(notes))
        super().__init__(parts, provenance, available)
        self.mark_as_review_sample(plan)
        self.classes = list_own_classes(sheet_rows)
        self.provenance += Provenance(
            notes=tuple(list_sheet_notes(self._review, sheet_rows[0].code.frame, plan))
        )

    def find_review_design(self, name: str) -> ReviewDesign | None:
        if not self._review.estimated_from:
            names = (self.classes or MAIL_CLASSES).names
            remedy = f'Fill in "truth" with {" or ".join(names)}.'
            raise InputError("no row has a truth yet", remedy, self.provenance.description)
        plan = self._plan
        is_sampled_filter = (
            self.parts[0].columns.filters[name].get("verdict") == SAMPLED_VERDICT_COLUMN
        )
        is_as_drawn = (
            is_sampled_filter and (plan.threshold, plan.positive, plan.labels) == (None,) * 3
        )
        for option in ("unsure_as", "unscanned_as"):
            if is_as_drawn and getattr(plan, option) != "ham":
                cause = "a sheet's own verdicts were settled when it was drawn"
                raise InputError(cause, "Leave it out.", format_option(option))
        is_binary = (self.classes or MAIL_CLASSES).is_binary
        is_exact = is_as_drawn and is_binary and not plan.searches_thresholds
        if not is_exact or plan.by is not None or plan.joins_filters:
            require_labels_in_every_stratum(self._review, self.provenance.description)
        return self._review if is_exact else None


def sheet_conflict_error(what: str) -> InputError:
    """Return the error for an operation, `what`, that cannot be applied to a review sheet."""
    return InputError(
        f"{what} does not apply: {capabilities.PLAIN_ROWS.when_missing}",
        capabilities.PLAIN_ROWS.remedy,
    )


def write_sheet(rows: pl.DataFrame, output: Output) -> None:
    """Write a review sheet, stripping subject tags that would reveal the filter's verdict."""
    for name in (name for name in rows.columns if normalize_name(name) == "subject"):
        subjects = [subject and strip_subject_tags(subject) for subject in rows[name]]
        rows = rows.with_columns(pl.Series(name, subjects, pl.String))
    output.write_table(rows.lazy(), for_people=True)
