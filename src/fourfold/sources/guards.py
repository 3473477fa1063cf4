"""Text as it is written into CSV and workbooks, so that it stays text and still reads back.

What a spreadsheet would run gets an apostrophe in front. A character that a terminal would obey,
or that XML forbids, is spelled as in <U+001B>.
"""

import re

FORMULA = r"^'*(\s*[=+\-@]|\t)"  # also after apostrophes, or those could not be told from ours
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
_RAW = {spelled: raw for raw, spelled in SPELLED.items()}
_TO_SPELL, _TO_READ = (re.compile("|".join(map(re.escape, each))) for each in (SPELLED, _RAW))


def escape_controls(text: str) -> str:
    return _TO_SPELL.sub(lambda found: SPELLED[found[0]], text)


def escape_formula(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    text = escape_controls(cell)
    if re.match(FORMULA, text) and not re.fullmatch(PLAIN_NUMBER, text):
        return "'" + text
    return text


def unescape_formula(text: str) -> str:
    return _TO_READ.sub(lambda found: _RAW[found[0]], re.sub(GUARDED, r"\1", text))
