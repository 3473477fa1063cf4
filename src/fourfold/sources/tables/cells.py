"""Parsing of table columns as labels, scores, weights, counts and rule hits."""

from collections.abc import Callable, Collection
from typing import Any, NoReturn

import numpy as np
import polars as pl

from fourfold.errors import InputError, format_option, quote
from fourfold.labels.vocabulary import MISSING
from fourfold.sources.numbers import (
    THOUSANDS,
    WEIGHTS,
    check_weight_range,
    mark_invalid_counts,
    mark_invalid_weights,
)
from fourfold.sources.tables.names import UNCOMPUTED
from fourfold.tally.class_matrix import ClassMatrix
from fourfold.tally.rows import Categorical, Floats, Ints

Locate = Callable[[object], str]  # from a cell's value to its place

_SAMPLE_ROWS, _FEW_VALUES = 10_000, 6
_NO_SCORE = [*MISSING, "none"]


def to_categorical(cells: pl.Series) -> Categorical:
    """Encode a column as sorted string labels, with None as the last label."""
    return _encode_by_comparing(cells) or _encode_by_hashing(cells)


def _encode_by_comparing(cells: pl.Series) -> Categorical | None:
    """Encode a column by comparing it with each value in its first rows.

    This is ten times as fast as hashing. Returns None unless those values are few and complete.
    """
    if len(cells) <= _SAMPLE_ROWS or cells.dtype.is_float():
        return None
    values = cells.head(_SAMPLE_ROWS).drop_nulls().unique()
    if len(values) > _FEW_VALUES:
        return None
    encoded, n_unmatched = _encode_by_hashing(values), cells.count()
    null_code = len(encoded.labels) - 1
    codes = np.full(len(cells), null_code, np.int8)
    for value, code in zip(values, encoded.codes, strict=True):
        matches = cells.eq_missing(value).rechunk()
        codes -= matches.to_numpy().view(np.int8) * (null_code - code)
        n_unmatched -= int(matches.sum())
    return None if n_unmatched else Categorical(encoded.labels, codes)


def _encode_by_hashing(cells: pl.Series) -> Categorical:
    cells = cells.cast(pl.String)
    names = cells.drop_nulls().unique().sort()
    codes = cells.cast(pl.Enum(names)).to_physical().cast(pl.Int32).fill_null(len(names))
    return Categorical(
        (*names.to_list(), None),
        codes.to_numpy().astype(_choose_code_dtype(len(names)), copy=False),
    )


def _choose_code_dtype(labels: int) -> type[np.integer[Any]]:
    return np.int8 if labels < 100 else np.int32


def read_labels(cells: pl.Series, locate: Locate) -> Categorical:
    """Encode a column of labels, rejecting nested values and uncomputed formulas."""
    _refuse_nested(cells, "label", locate)
    labels = to_categorical(cells)
    if UNCOMPUTED in labels.labels:
        _refuse_formula(locate)
    return labels


def cast_plain_numbers(rows: pl.DataFrame, names: Collection[str]) -> pl.DataFrame | None:
    """Cast text columns to floats, or return None if a cell is not a number or missing."""
    for text in (rows[name] for name in names if rows[name].dtype == pl.String):
        numbers = text.cast(pl.Float64, strict=False)
        if numbers.null_count() > text.null_count():
            odd = (numbers.is_null() & text.is_not_null()).arg_true()
            tidied = pl.select(tidy_number(pl.lit(text.gather(odd)))).to_series()
            parsed = tidied.cast(pl.Float64, strict=False)
            if not (parsed.is_not_null() | tidied.is_in(_NO_SCORE)).all():
                return None
            numbers = numbers.scatter(odd, parsed)
        rows = rows.with_columns(numbers)
    return rows


def _refuse_nested(cells: pl.Series, what: str, locate: Locate) -> None:
    if cells.dtype.is_nested() or cells.dtype == pl.Object:
        cause = f"this column holds {cells.dtype}, not one {what} for each row"
        if what == "label":
            hint = f" For multilabel data, give {format_option('multi_label', ';')}."
        else:
            hint = ""
        raise InputError(cause, f"Choose another column.{hint}", locate(None))


def _refuse_formula(locate: Locate) -> NoReturn:
    cause = "this cell holds a formula that was never computed"
    remedy = "Open the workbook in a spreadsheet program, and save it."
    raise InputError(cause, remedy, locate(UNCOMPUTED))


def _as_text(cells: pl.Series, what: str, locate: Locate) -> pl.Series:
    _refuse_nested(cells, what, locate)
    text = cells.cast(pl.String)
    if (text == UNCOMPUTED).any():
        _refuse_formula(locate)
    return text


def _refuse_cell(
    cells: pl.Series, bad: pl.Series, cause: str, remedy: str, locate: Locate
) -> NoReturn:
    value = cells.filter(bad).sort()[0]
    shown = "an empty cell" if value is None else quote(value)
    raise InputError(f"{shown} {cause}", remedy, locate(value))


def tidy_number(text: pl.Expr) -> pl.Expr:
    """Normalise spaces, minus signs and percentages for casting. Decimal marks are unchanged."""
    spelled = text.str.strip_chars().str.to_lowercase()
    return spelled.str.replace_all("[−–]", "-").str.replace(r"\s*%$", "e-2")


def read_scores(cells: pl.Series, decimal_comma: bool, locate: Locate) -> Floats:
    """Parse scores, allowing percentages and decimal commas. Missing scores become NaN."""
    remedy = (
        "Correct this cell, empty it if the scan failed, or choose another "
        f"{format_option('score')}."
    )
    return _read_numbers(cells, "score", remedy, decimal_comma, locate)


def read_weights(
    cells: pl.Series, truth: Categorical, decimal_comma: bool, locate: Locate
) -> Floats:
    weights = _read_numbers(cells, "weight", WEIGHTS, decimal_comma, locate).astype(float)
    bad = mark_invalid_weights(weights, truth)
    if bad.any():
        _refuse_cell(cells, pl.Series(bad), "is not a weight", WEIGHTS, locate)
    return check_weight_range(weights, format_option("weight"))


def _read_numbers(
    cells: pl.Series, what: str, not_number_remedy: str, decimal_comma: bool, locate: Locate
) -> Floats:
    if cells.dtype == pl.Float32:
        return cells.to_numpy()
    if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
        return cells.cast(pl.Float64).to_numpy()
    cells = _as_text(cells, what, locate)
    scores = cells.cast(pl.Float64, strict=False)
    if scores.null_count() == cells.null_count():
        return scores.to_numpy()

    text = pl.select(tidy_number(pl.lit(cells))).to_series()
    has_comma = text.str.contains(r"^[-+]?[\d.]*,[\d.,]+(e[-+]?\d+)?$")
    if has_comma.any():
        if text.str.contains(r"^[-+]?[\d,]*\.\d").any():
            remedy = f"Write every {what} with the same decimal mark, and no thousands separator."
            cause = f"has a comma, and other {what}s have a decimal point"
            _refuse_cell(cells, has_comma, cause, remedy, locate)
        if not decimal_comma and text.filter(has_comma).str.contains(THOUSANDS).all():
            cause = "could have a decimal comma or a thousands separator"
            _refuse_cell(
                cells, has_comma, cause, "Write it with a decimal point, or neither.", locate
            )
    scores = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    invalid = scores.is_null() & ~text.is_in(_NO_SCORE).fill_null(True)
    if invalid.any():
        _refuse_cell(cells, invalid, "is not a number", not_number_remedy, locate)
    return scores.to_numpy()


def read_counts(cells: pl.Series, locate: Locate) -> Ints:
    """Parse non-negative whole numbers, allowing unambiguous thousands separators."""
    text = _as_text(cells, "count", locate).str.strip_chars()
    unclear = text.str.contains(r"^[1-9]\d{0,2}[.,]000$")
    if unclear.any() and not cells.dtype.is_numeric():
        cause = "could have a decimal mark or a thousands separator"
        _refuse_cell(cells, unclear, cause, "Write the count with digits alone.", locate)
    # A count is whole, so a mark before three digits can only separate thousands. A single
    # point does not pass for one, since 1.234 is more often a weight.
    grouped = text.str.contains(r"^[1-9]\d{0,2}(([,'’\s]\d{3})+|(\.\d{3}){2,})$").fill_null(False)
    digits = text.str.replace_all(r"\D", "").zip_with(grouped, text.str.replace(",", "."))
    counts = digits.cast(pl.Float64, strict=False).to_numpy()
    bad = mark_invalid_counts(counts)
    if bad.any():
        remedy = "A count is a whole number of identical rows, 0 or more, in digits alone."
        _refuse_cell(cells, pl.Series(bad), "is not a count", remedy, locate)
    return counts.astype(np.int64)


_CHUNK_ROWS = 50_000  # Rule names take far more memory than their codes, so read in chunks.
_OWN_SCORE = r"=[-+]?[\d.]+|\([-+]?[\d.]+\)(?:\[[^\]]*\]|\{[^}]*\})?"  # A=1.2 or A(1.2)[option]
_WITH_POINTS = r"(?<rule>\w+)[=(](?<points>[-+]?[\d.]+)"
_OPTIONS = r"\)(?:\[[^\]]*\]|\{[^}]*\})"


def split_rule_lists(cells: pl.Expr) -> pl.Expr:
    """Split each cell into a list of distinct rule names, without their points."""
    bare = cells.str.replace_all(_OWN_SCORE, "")
    is_list = bare.str.contains(r"^\s*[\[({]")  # as Python or JSON prints one
    bare = pl.when(is_list).then(bare.str.replace_all(r"""[\[\](){}'"]""", " ")).otherwise(bare)
    return bare.str.extract_all(r"[^\s,;|]+").list.unique().name.keep()


def read_hits(cells: pl.Series) -> ClassMatrix:
    """Return a sparse indicator matrix of the rules that each row triggered."""
    from scipy import sparse

    code_by_rule: dict[str, int] = {}
    columns, ends = [np.empty(0, np.int32)], [np.zeros(1, np.int64)]
    for piece in cells.fill_null("").to_frame("rules").iter_slices(_CHUNK_ROWS):
        lists = piece.select(split_rule_lists(pl.col("rules"))).to_series()
        sizes = lists.list.len()
        names = to_categorical(lists.filter(sizes > 0).explode().cast(pl.String))
        rule_codes = [
            code_by_rule.setdefault(name, len(code_by_rule))
            for name in names.labels
            if name is not None
        ]
        columns.append(np.array(rule_codes, np.int32)[names.codes])
        ends.append(ends[-1][-1] + sizes.cast(pl.Int64).cum_sum().to_numpy())
    hit = np.concatenate(columns)
    shape = len(cells), len(code_by_rule)
    matrix = sparse.csr_array((np.ones(len(hit), bool), hit, np.concatenate(ends)), shape)
    return ClassMatrix(tuple(code_by_rule), matrix)


def read_stated_points(cells: pl.LazyFrame) -> dict[str, tuple[float, float]]:
    """Return each rule's minimum and maximum points in the column "rules", as in A=1.2."""
    if "rules" not in cells.collect_schema():
        return {}
    scored = pl.col("rules").str.replace_all(_OPTIONS, ")").str.extract_all(_WITH_POINTS)
    parts = cells.select(scored).explode("rules").drop_nulls().unique()
    pairs = parts.select(pl.col("rules").str.extract_groups(_WITH_POINTS)).unnest("rules")
    points = pl.col("points").cast(pl.Float64, strict=False)
    ranges = pairs.group_by("rule").agg(low=points.min(), high=points.max()).drop_nulls()
    return {rule: (low, high) for rule, low, high in ranges.collect(engine="streaming").iter_rows()}


def as_series(column: Categorical) -> pl.Series:
    return pl.Series(column.labels, dtype=pl.String).gather(column.codes)
