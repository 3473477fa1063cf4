"""rspamd's actions, and its result as JSON."""

import re
from collections.abc import Mapping
from typing import Any

from fourfold.products.scan import Scan, parse_rule_names

ACTIONS = "no action|greylist|soft reject|add header|rewrite subject|reject|quarantine|discard"
ANY_ACTION = r"[\w .-]{1,60}"  # a site can define its own
_MEANINGS = {action: action for action in ACTIONS.split("|")}


def make_scan(
    action: str, score: str | None, limit: str | None, rules: str | None, *, skipped: bool = False
) -> Scan:
    # A forced action, as for GTUBE, is a verdict even though the scan was skipped.
    if skipped and action == "no action":
        return Scan()
    return Scan.from_word(action, _MEANINGS, score)._replace(rules=rules, limit=limit)


def _get_number(mapping: Any, key: str) -> str | None:
    number = mapping.get(key) if isinstance(mapping, Mapping) else None
    return repr(number) if type(number) in (int, float) else None


def parse_rspamd_reply(reply: Any) -> Scan | None:
    """Parse a scan reply or a history row, or return None if it holds no result."""
    action = reply.get("action") if isinstance(reply, dict) else None
    if not isinstance(action, str) or not re.fullmatch(ANY_ACTION, action):
        return None
    symbols = reply.get("symbols")
    if isinstance(symbols, dict):
        names = sorted(symbols)
        hits = ",".join(f"{name}({_get_number(symbols[name], 'score') or ''})" for name in names)
    else:  # a history without Redis lists only their names
        hits = symbols if isinstance(symbols, str) else ""
        names = parse_rule_names(hits).split()
    score, limit = _get_number(reply, "score"), _get_number(reply, "required_score")
    scan = make_scan(action, score, limit, " ".join(names), skipped=bool(reply.get("is_skipped")))
    return scan._replace(hits=hits)
