"""Reading of vendors' published figures, kept as text to preserve their precision."""

import re

from fourfold.errors import InputError, format_list, format_option, quote
from fourfold.labels.vocabulary import MISSING, normalize_label, to_vocabulary_word
from fourfold.options import capabilities
from fourfold.options.capabilities import Capabilities
from fourfold.options.parsers import PathName
from fourfold.sources.disk.files import InputFile
from fourfold.sources.source import Provenance
from fourfold.sources.tables.columns import Header
from fourfold.sources.tables.formats import TableOptions, open_records
from fourfold.sources.tables.names import normalize_name
from fourfold.sources.tables.text.tidying import RecordsTable
from fourfold.stats import registry

_NAMES = ("vendor", "product", "name")
_COUNTS = ("spam_count", "ham_count", "message_count", "tp", "fp", "fn")
_FIELDS = (*_COUNTS, "fp_rate", "definition")
_Vendor = tuple[str, dict[str, str]]  # its place in the file, and its figures by key


def _resolve_column(column: str, header: Header) -> str | None:
    """Return the field or measure that a column holds, or None if the column is ignored."""
    name = normalize_name(column).replace("false_positive_rate", "fp_rate")
    if name in _FIELDS:
        return name
    if name in ("", "note", "notes", "source", *_NAMES):
        return None
    try:
        return registry.find_measure(column).key
    except InputError as error:
        place = f"{header.place}, column {quote(column)}"
        remedy = f"Name it after a measure, such as sensitivity, or one of {format_list(_FIELDS)}."
        raise InputError(error.cause, remedy, place) from None


def read_vendors(
    path: PathName, sheet: str | None, encoding: str | None
) -> tuple[dict[str, _Vendor], Provenance, Capabilities]:
    """Return each vendor's location and figures, with the file's provenance and capabilities."""
    file, sought = InputFile(path), {*_NAMES, *_FIELDS}
    table = RecordsTable(
        open_records(file, TableOptions(sheet, encoding, frozenset(sought))),
        sought,
    )
    header = table.header
    name_column = header.find(*_NAMES) or header.require("vendor", format_option("vendors"))
    keys = {column: key for column in header.names if (key := _resolve_column(column, header))}
    vendors: dict[str, _Vendor] = {}
    columns = {f"c{index}": column for index, column in enumerate([name_column, *keys])}
    for name, *cells in table.lazy(columns).collect().iter_rows():
        place = table.locate(name_column, name).rpartition(", column")[0]
        if not normalize_label(name) or normalize_label(name) in vendors:
            raise InputError(
                "this vendor's name is missing or repeated", "Give each row a unique name.", place
            )
        if capabilities.WORKBOOK in table.available:
            # A workbook stores 90% as 0.9, whose precision would imply 85% to 95%.
            cells = [cell and re.sub(r"^0\.\d$", r"\g<0>0", cell) for cell in cells]
        figures = {
            key: cell.replace(",", ".") if table.decimal_comma and key not in _COUNTS else cell
            for key, cell in zip(keys.values(), cells, strict=True)
            if to_vocabulary_word(cell) not in (*MISSING, "-", "?", "unknown")
        }
        if not figures.keys() - {*_COUNTS, "definition", "prevalence"}:
            raise InputError("this vendor has no rate", "Give one, or delete the row.", place)
        vendors[normalize_label(name)] = place, figures
    return vendors, Provenance(file.name, (file.given,)), table.available
