"""Reversible escaping of text written to CSV files and workbooks.

Text that a spreadsheet would run as a formula gets a leading apostrophe. Control characters, and
those that XML forbids, are written in the form <U+001B>.
"""

import re

# Leading apostrophes are matched too, so that the user's can be told from the one we add.
FORMULA = r"^'*(\s*[=+\-@]|\t)"
PLAIN_NUMBER = r"^[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|inf)$"
GUARDED = r"^'('*(?:\s*[=+\-@]|\t))"
_CODES = (
    *(code for code in range(0x20) if chr(code) not in "\t\n"),
    *range(0x7F, 0xA0),
    *range(0x2028, 0x202F),
    *range(0x2066, 0x206A),
    *(0xFFFE, 0xFFFF),
)
SPELLED = {chr(code): f"<U+{code:04X}>" for code in _CODES} | {"<U+": "<U+003C>U+"}
UNSPELLED = {spelled: raw for raw, spelled in SPELLED.items()}
_TO_ESCAPE, _TO_UNESCAPE = (
    re.compile("|".join(map(re.escape, table))) for table in (SPELLED, UNSPELLED)
)


def escape_controls(text: str) -> str:
    return _TO_ESCAPE.sub(lambda match: SPELLED[match[0]], text)


def escape_formula(cell: object) -> object:
    """Escape control characters, and prefix an apostrophe to text that looks like a formula."""
    if not isinstance(cell, str):
        return cell
    text = escape_controls(cell)
    if re.match(FORMULA, text) and not re.fullmatch(PLAIN_NUMBER, text):
        return "'" + text
    return text


def unescape_formula(text: str) -> str:
    """Reverse `escape_formula`."""
    return _TO_UNESCAPE.sub(lambda match: UNSPELLED[match[0]], re.sub(GUARDED, r"\1", text))
