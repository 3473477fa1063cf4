"""Which filters' logs a file holds."""

import re
from collections import Counter
from collections.abc import Iterator

from fourfold.errors import InputError, format_list, quote
from fourfold.products.catalog import PRODUCTS
from fourfold.products.product import LogFormat
from fourfold.sources.disk.files import InputFile
from fourfold.sources.disk.packing import strip_compression_suffix
from fourfold.sources.logs.lines import MOST_LINE, STAMP

_TOLD_WITHIN = 1 << 22  # bytes, but for a system log, where other programs' lines come first
_CONTAINER = r"(?:\S+ +\|\S* )?"
_SYSLOG = re.compile(_CONTAINER + STAMP.pattern + r"\S* \S+ [\w./-]+(?:\[\d+])?: ")
_TABLE_ENDINGS = (".csv", ".tsv", ".parquet", ".xlsx")
_OF_A_RESULT = re.compile(r"(?i) is (?:not )?spam\b|(?:score|hits)[=:] ?-?\d")
_PROGRAM = re.compile(r" (?!postfix|dovecot)([\w./-]{2,40})\[\d+]: ")
_ON_SOME_MAIL = 0.1


def _refuse_unknown_filter(block: str, lesser: LogFormat, place: str) -> None:
    """A mail server logs as sent what it hands to a filter, whatever that does with it."""
    programs: Counter[str] = Counter()
    for found in _OF_A_RESULT.finditer(block):
        start = block[max(found.start() - 1000, 0) : found.start()].rpartition("\n")[2]
        programs.update(_PROGRAM.findall(start, 0, 120)[:1])
    for program, results in programs.most_common(1):
        if results > _ON_SOME_MAIL * len(lesser.marker.findall(block)):
            raise InputError(
                f"{quote(program)} filters this mail, and its lines are of no known form, while "
                f"{lesser.title}'s do not show what it flagged",
                f"Give the mailboxes, whose headers may tell. For what {lesser.title} itself "
                "refused, give only its own lines.",
                place,
            )


def _each_products_first(block: str) -> Iterator[tuple[str, LogFormat]]:
    for product in PRODUCTS:
        if log := next((log for log in product.logs if log.marker.search(block)), None):
            yield product.name, log


def detect_log_formats(file: InputFile) -> list[tuple[str, LogFormat]]:
    """The kinds of log that a file holds, each with its filter's name."""
    if strip_compression_suffix(file.name).lower().endswith(_TABLE_ENDINGS):
        return []
    with file.path.open(encoding="utf-8-sig", errors="replace") as text:
        block, with_lesser = text.read(_TOLD_WITHIN), ""
        is_syslog, lesser = _SYSLOG.match(block), list[tuple[str, LogFormat]]()
        while block:
            block += text.readline(MOST_LINE)
            found = list(_each_products_first(block))
            if own := [(name, log) for name, log in found if not log.gives_way]:
                return own
            if found and not lesser:
                lesser, with_lesser = found, block
            block = text.read(_TOLD_WITHIN) if is_syslog else ""
    for _, log in lesser:
        _refuse_unknown_filter(with_lesser, log, file.name)
    if is_syslog and not lesser:
        cause = "this is a system log, but no line is the result of a known filter"
        writers = [p.name for p in PRODUCTS if any(log.is_live for log in p.logs)]
        raise InputError(cause, f"Give the log of one of {format_list(writers)}.", file.name)
    return lesser
