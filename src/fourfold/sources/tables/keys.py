"""How the rows of a table of predictions find their partners in a table of truths."""

from collections.abc import Iterator, Sequence
from itertools import product

import polars as pl
from polars import selectors as cs

from fourfold.errors import InputError, format_empty_option, format_list, format_option, quote
from fourfold.sources.tables.columns import Header
from fourfold.sources.tables.joining import normalize_id
from fourfold.sources.tables.names import (
    KEY_NAMES,
    detect_fallback_role,
    detect_role,
    is_like_a_key,
    normalize_name,
)
from fourfold.sources.tables.table import LazyTable
from fourfold.sources.tables.text.tidying import LabelLines

_MOST_TRIED = 12  # columns of each table, in the search for a key that was not named


def resolve_key_name(given: str, header: Header, *, is_ours: bool) -> str:
    """Of OURS=THEIRS, or of more names, each file takes its own or else the one that it has."""
    names = [given] if header.find(given) else given.split("=")
    names = names if is_ours else names[::-1]
    return header.require(next(filter(header.find, names), names[0]), format_option("id"))


def _possible_keys(table: LazyTable) -> dict[str, pl.Series]:
    names = [n for n in table.header.names if not detect_role(n) and not detect_fallback_role(n)]
    names = sorted(names, key=lambda name: not is_like_a_key(name))[:_MOST_TRIED]
    if len(table.header.names) == 1 or not names:
        return {}
    rows = table.lazy({str(at): name for at, name in enumerate(names)})
    with table.reading():
        cells = rows.select(normalize_id(~cs.nested())).collect()
    return {names[int(column.name)]: column for column in cells}


def _reordered(ours: LazyTable, theirs: LazyTable) -> Iterator[tuple[str, str]]:
    """Pairs of columns that hold the same items, but not line for line."""
    for (own, a), (other, b) in product(
        _possible_keys(ours).items(), _possible_keys(theirs).items()
    ):
        are_unique = a.n_unique() > 0.9 * len(a) and b.n_unique() > 0.9 * len(b)
        are_alike = (
            normalize_name(own) == normalize_name(other)
            or is_like_a_key(own)
            or is_like_a_key(other)
        )
        is_shared = are_unique and a.is_in(b.implode()).sum() > min(len(a), len(b)) / 2
        if is_shared and (are_alike or len(a) > 20) and not a.equals(b, check_names=False):
            yield own, other


def find_keys(ours: LazyTable, theirs: LazyTable, given: str | None) -> tuple[str, str] | None:
    """None means that they are to be paired by line."""
    if given is not None:
        if not given:
            return None
        return (
            resolve_key_name(given, ours.header, is_ours=True),
            resolve_key_name(given, theirs.header, is_ours=False),
        )
    own, other = (table.header.find(*KEY_NAMES) for table in (ours, theirs))
    if own and other:
        return own, other
    by_line = f"If the lines are in the same order, give {format_empty_option('id')}."
    for a, b in _reordered(ours, theirs):
        if normalize_name(a) == normalize_name(b) and is_like_a_key(a):
            return a, b
        if a.strip() and b.strip():
            how = format_option("id", a if a == b else f"{a}={b}")
        else:
            how = 'both the name "id"'
        raise InputError(
            f"its {quote(a)} and the {quote(b)} of {theirs.name} hold the same items, but not "
            "line for line",
            f"To join them, give {how}. {by_line}",
            ours.name,
        )
    if own or other:
        keyed, keyless = (ours, theirs) if own else (theirs, ours)
        remedy = (
            f"Name the keys with {format_option('id', 'OURS=THEIRS')}. {by_line} "
            f"{keyless.header.inventory}"
        )
        cause = f"no column is named as a key, like the {quote(own or other)} of {keyed.name}"
        raise InputError(cause, remedy, keyless.name)
    return None


def refuse_unpaired(
    ours: Sequence[LazyTable], lengths: Sequence[int], theirs: LazyTable, due: int
) -> None:
    place = ", ".join(table.name for table in ours)
    bare = [t for t in (*ours, theirs) if isinstance(t, LabelLines) and not t.has_header]
    later = {label for table in bare for label in table.labels[1:]}
    titles = [
        table for table in bare if table.labels[0] not in later and not _is_number(table.labels[0])
    ]
    heed = (
        f"If a first line is a header, name it with {format_option('truth')} or "
        f"{format_option('verdict')}."
    )
    if sum(lengths) != due:
        remedy = f"Give a line for each truth, or a key with {format_option('id')}."
        if len(lengths) > 1 and set(lengths) == {due}:
            remedy = 'For several systems on the same items, use "compare".'
        elif titles:
            remedy += f" {heed}"
        cause = f"there are {sum(lengths):,} predictions, but {theirs.name} has {due:,} truths"
        raise InputError(f"{cause}, and no key says which belong together", remedy, place)
    if len(titles) == len(ours) + 1 and len(later) < due / 2:
        first = format_list(dict.fromkeys(table.labels[0] for table in titles))
        cause = f"the first lines ({first}) could be headers, or items of a class that never recurs"
        raise InputError(
            cause, f'{heed} If they are items, put the line "label" above them.', place
        )


def _is_number(text: str) -> bool:
    return text.lstrip("-+").replace(".", "", 1).isdigit()
