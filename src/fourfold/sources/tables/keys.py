"""Detection of the key columns that join predictions to ground truth."""

from collections.abc import Iterator, Sequence
from itertools import product

import polars as pl
from polars import selectors as cs

from fourfold.errors import InputError, format_empty_option, format_list, format_option, quote
from fourfold.options.parsers import as_list
from fourfold.sources.plan import ReadPlan
from fourfold.sources.tables.columns import Header
from fourfold.sources.tables.joining import normalize_id
from fourfold.sources.tables.names import (
    FOLD_NAMES,
    KEY_NAMES,
    MAIN_KEY_COLUMN,
    REPLICATE_NAMES,
    TRIAL_COLUMN,
    detect_fallback_role,
    detect_role,
    is_like_a_key,
    normalize_name,
)
from fourfold.sources.tables.table import DerivedTable, LazyTable
from fourfold.sources.tables.text.label_lines import LabelLines
from fourfold.sources.tables.twins import ID

_WHOLE_KEY = "fourfold_key"
_MAX_CANDIDATES = 12  # columns of each table, in the search for a key that was not named


def resolve_key_name(given: str, header: Header, *, is_ours: bool) -> str:
    """Return the table's key column, given the `id` option as NAME or OURS=THEIRS.

    Predictions (`is_ours`) prefer the first name and ground truth the last. Either falls back on
    any name that it has.
    """
    names = [given] if header.find(given) else given.split("=")
    names = names if is_ours else names[::-1]
    return header.require(next(filter(header.find, names), names[0]), format_option("id"))


def join_cells(table: LazyTable, columns: Sequence[str]) -> pl.Expr:
    """Return several columns' cells as one text, which differs wherever any of them does."""
    cells = (normalize_id(pl.nth(table.header.positions[column])) for column in columns)
    escaped = [cell.str.replace_all(" / ", " // ", literal=True).fill_null("-") for cell in cells]
    return pl.concat_str(escaped, separator=" / ")


def select_key_parts(plan: ReadPlan, ours: LazyTable, gold: LazyTable | None) -> list[str]:
    """Return the names in a key that identify an item.

    A run is no part of an item, and the ground truth need not be repeated for each trial.
    """
    given = as_list(plan.id) or [""]
    if len(given) == 1 and isinstance(given[0], str | int):
        return [str(given[0])]
    for name in given:  # A misspelt name must not be passed over below.
        is_pair = isinstance(name, str) and "=" in name
        ours.header.require(name.partition("=")[0] if is_pair else name, format_option("id"))
    names = list(map(str, given))
    if plan.is_measuring:
        runs = {*REPLICATE_NAMES, *FOLD_NAMES, *map(normalize_name, (plan.replicate, plan.fold))}
        names = [name for name in names if normalize_name(name) not in runs] or names
    if gold:
        names = [name for name in names if any(map(gold.header.find, name.split("=")))] or names
    return names


def combine_key_columns(table: LazyTable, names: Sequence[str], *, is_ours: bool) -> LazyTable:
    """Return the table with a key of several columns as its one column "id"."""
    columns = [resolve_key_name(name, table.header, is_ours=is_ours) for name in names]
    main = max(columns, key=lambda column: len(table.distinct({"cell": column})))
    keyed = DerivedTable.add_columns(
        table,
        join_cells(table, columns).alias(_WHOLE_KEY),
        pl.nth(table.header.positions[main]).alias(MAIN_KEY_COLUMN),
    )
    return DerivedTable.rename_columns(keyed, {ID: _WHOLE_KEY})


def add_trial_column(table: LazyTable, names: Sequence[str]) -> LazyTable:
    """Return the table with the key's columns that tell the rows of one item apart, as one."""
    columns = [resolve_key_name(name, table.header, is_ours=True) for name in names]
    return DerivedTable.add_columns(table, join_cells(table, columns).alias(TRIAL_COLUMN))


def _read_candidate_keys(table: LazyTable) -> dict[str, pl.Series]:
    names = [n for n in table.header.names if not detect_role(n) and not detect_fallback_role(n)]
    names = sorted(names, key=lambda name: not is_like_a_key(name))[:_MAX_CANDIDATES]
    if len(table.header.names) == 1 or not names:
        return {}
    rows = table.lazy({str(at): name for at, name in enumerate(names)})
    with table.convert_errors():
        cells = rows.select(normalize_id(~cs.nested())).collect()
    return {names[int(column.name)]: column for column in cells}


def _are_reordered(ours: pl.Series, theirs: pl.Series) -> bool:
    """Return whether two columns hold mostly the same unique values, but not row for row."""
    if not all(ids.n_unique() > 0.9 * len(ids) for ids in (ours, theirs)):
        return False
    n_shared = ours.is_in(theirs.implode()).sum()
    are_shared = n_shared > min(len(ours), len(theirs)) / 2
    return are_shared and not ours.equals(theirs, check_names=False)


def _find_reordered_columns(ours: LazyTable, theirs: LazyTable) -> Iterator[tuple[str, str]]:
    """Yield pairs of columns that could be one key, with its rows in different orders."""
    for (our_name, our_ids), (their_name, their_ids) in product(
        _read_candidate_keys(ours).items(), _read_candidate_keys(theirs).items()
    ):
        are_named_alike = (
            normalize_name(our_name) == normalize_name(their_name)
            or is_like_a_key(our_name)
            or is_like_a_key(their_name)
        )
        if (are_named_alike or len(our_ids) > 20) and _are_reordered(our_ids, their_ids):
            yield our_name, their_name


def find_keys(ours: LazyTable, theirs: LazyTable, given: str | None) -> tuple[str, str] | None:
    """Return the key columns of the predictions and the ground truth, or None to pair by row."""
    if given is not None:
        if not given:
            return None
        return (
            resolve_key_name(given, ours.header, is_ours=True),
            resolve_key_name(given, theirs.header, is_ours=False),
        )
    our_key, their_key = (table.header.find(*KEY_NAMES) for table in (ours, theirs))
    if our_key and their_key:
        return our_key, their_key
    by_line = f"If the lines are in the same order, give {format_empty_option('id')}."
    reordered = next(_find_reordered_columns(ours, theirs), None)
    if reordered:
        our_name, their_name = reordered
        if normalize_name(our_name) == normalize_name(their_name) and is_like_a_key(our_name):
            return our_name, their_name
        if our_name.strip() and their_name.strip():
            advice = format_option(
                "id", our_name if our_name == their_name else f"{our_name}={their_name}"
            )
        else:
            advice = 'both the name "id"'
        raise InputError(
            f"its {quote(our_name)} and the {quote(their_name)} of {theirs.name} hold the same "
            "items, but not line for line",
            f"To join them, give {advice}. {by_line}",
            ours.name,
        )
    if our_key or their_key:
        keyed, keyless = (ours, theirs) if our_key else (theirs, ours)
        remedy = (
            f"Name the keys with {format_option('id', 'OURS=THEIRS')}. {by_line} "
            f"{keyless.header.inventory}"
        )
        cause = (
            f"no column is named as a key, like the {quote(our_key or their_key)} of {keyed.name}"
        )
        raise InputError(cause, remedy, keyless.name)
    return None


def refuse_unpaired(
    ours: Sequence[LazyTable], lengths: Sequence[int], theirs: LazyTable, due: int
) -> None:
    """Raise if pairing by row is unsafe: the lengths differ, or a first line may be a header.

    `lengths` are the row counts of the prediction tables, and `due` is that of the ground truth.
    """
    place = ", ".join(table.name for table in ours)
    headerless = [t for t in (*ours, theirs) if isinstance(t, LabelLines) and not t.has_header]
    later_labels = {label for table in headerless for label in table.labels[1:]}
    maybe_titled = [
        table
        for table in headerless
        if table.labels[0] not in later_labels and not _is_number(table.labels[0])
    ]
    header_advice = (
        f"If a first line is a header, name it with {format_option('truth')} or "
        f"{format_option('verdict')}."
    )
    if sum(lengths) != due:
        remedy = f"Give a line for each truth, or a key with {format_option('id')}."
        if len(lengths) > 1 and set(lengths) == {due}:
            remedy = 'For several systems on the same items, use "compare".'
        elif maybe_titled:
            remedy += f" {header_advice}"
        cause = f"there are {sum(lengths):,} predictions, but {theirs.name} has {due:,} truths"
        raise InputError(f"{cause}, and no key says which belong together", remedy, place)
    if len(maybe_titled) == len(ours) + 1 and len(later_labels) < due / 2:
        first = format_list(dict.fromkeys(table.labels[0] for table in maybe_titled))
        cause = f"the first lines ({first}) could be headers, or items of a class that never recurs"
        raise InputError(
            cause, f'{header_advice} If they are items, put the line "label" above them.', place
        )


def _is_number(text: str) -> bool:
    return text.lstrip("-+").replace(".", "", 1).isdigit()
