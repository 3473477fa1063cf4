"""Reading users' moves of messages from the lines of a log."""

import re
from collections.abc import Sequence

import polars as pl

from fourfold.products.catalog import PRODUCTS
from fourfold.sources.disk.files import InputFile
from fourfold.sources.logs.lines import find_own_words, find_time, read_blocks
from fourfold.sources.mail.folders import Filed

_PATTERNS = [move.pattern for product in PRODUCTS for move in product.moves]
_SEPARATOR = re.compile(r"[./]")
_LEARNED = {"spam": "junk", "ham": "inbox"}


def has_moves(file: InputFile) -> bool:
    """Return whether the start of a file shows a move."""
    block = next(read_blocks(file), "")
    return any(pattern.search(block) for pattern in _PATTERNS)


def _classify_move(parts: dict[str, str]) -> str | None:
    """Return where a move files a message, or None if it says nothing of its class."""
    if "label" in parts:
        return _LEARNED[parts["label"]]
    source, target = (
        Filed.from_levels("", _SEPARATOR.split(parts[end]), None) for end in ("source", "target")
    )
    if not (source and target) or target.filed == "trash":
        return None
    return target.filed if target.training or target.filed != source.filed else None


def read_moves(files: Sequence[InputFile]) -> pl.DataFrame:
    """Return each account's last move of each message, as id, account, filed and time."""
    moves = []
    for file in sorted(files, key=lambda file: file.modified_at):
        for block in read_blocks(file):
            matches = (match for pattern in _PATTERNS for match in find_own_words(pattern, block))
            for match in sorted(matches, key=re.Match.start):
                parts, time = match.groupdict(), find_time(file, match)
                if filed := _classify_move(parts):
                    moves.append((parts["id"], parts.get("account"), filed, time))
    schema = dict.fromkeys(("id", "account", "filed", "time"), pl.String)
    frame = pl.DataFrame(moves, schema, orient="row").sort("time", maintain_order=True)
    # A learn event names no account, and adds nothing to the move that caused it.
    is_named = pl.col("account").is_not_null()
    frame = frame.filter(is_named | ~is_named.any().over("id"))
    return frame.unique(["id", "account"], keep="last", maintain_order=True)
