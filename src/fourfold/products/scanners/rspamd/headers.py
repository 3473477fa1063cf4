"""The header fields in which rspamd's result stands, by its milter, its client or Exim."""

import re

from fourfold.products.dialect import (
    CPANELS_FIELDS,
    CPANELS_STATUS,
    EXIMS_REPORTS,
    YES_NO,
    HeaderDialect,
    HeaderPattern,
    Parts,
)
from fourfold.products.scan import NUMBER, SCORE, Scan
from fourfold.products.scanners.rspamd.actions import ACTIONS, ANY_ACTION, make_scan


def _by_action(parts: Parts) -> Scan:
    return make_scan(parts["action"], parts.get("score"), parts.get("limit"), parts.get("rules"))


def _in_exims_report(parts: Parts) -> Scan:
    symbols = re.findall(r"Symbol: (\w+)", parts.get("symbols", ""))
    return _by_action(parts | {"rules": " ".join(symbols)})


def _by_result(parts: Parts) -> Scan:
    """Its True and False tell only whether the message was rejected."""
    verdict = "Yes" if "rejected" in parts else None
    return Scan(verdict, parts["score"], parts.get("rules"), limit=parts.get("limit"))


_ACTION = rf"(?P<action>{ANY_ACTION})$"
_RESULT = (
    rf"\w+: (?:(?P<rejected>true)|\w+) \[{SCORE} / ?(?:(?P<limit>{NUMBER})|\w*)];?(?P<rules>.*)"
)
_SHORT_STATUS, _MARK = rf"{YES_NO}score={SCORE}$", r"(?P<verdict>yes)$"
_OF_CLIENT = {"X-Spam-Score": rf"{SCORE} / (?P<limit>{NUMBER})", "X-Spam-Symbols": "(?P<rules>.*)"}
_OF_EXIM = rf"Action: (?P<action>{ANY_ACTION}?)(?P<symbols> (?:Symbol|Message[\w-]*): .*)?$"
_EXIMS_SCORE = rf"{SCORE}(?: \([-+/*]*\))?$"
_FORMS = (
    HeaderPattern({"X-Rspamd-Action": _ACTION}, _by_action),
    HeaderPattern({"X-Spam-Action": _ACTION, **_OF_CLIENT}, _by_action, beside=("X-Spam-Scanner",)),
    HeaderPattern(
        {"X-Spam-Action": rf"(?P<action>{ACTIONS})$", **_OF_CLIENT},
        _by_action,
        without=("X-Spam-Scanner",),
    ),
    *(
        HeaderPattern(
            {report: _OF_EXIM, "X-Spam-Score": _EXIMS_SCORE, "X-Spam_score": SCORE},
            _in_exims_report,
        )
        for report in EXIMS_REPORTS
    ),
    HeaderPattern({"X-Spamd-Result": _RESULT}, _by_result),
    # Stalwart writes the same status, and cPanel one with a single decimal.
    HeaderPattern({"X-Spam-Status": rf"(?=.*\.\d\d$){_SHORT_STATUS}"}, without=("X-Spam-Result",)),
    HeaderPattern({"X-Spam-Status": CPANELS_STATUS}, without=(*CPANELS_FIELDS, "X-Spam-Result")),
    HeaderPattern({"X-Spam-Status": _SHORT_STATUS}, telling=False, fallback=True),
    HeaderPattern({"X-Spam": _MARK}),
    HeaderPattern({"X-Spam-Flag": _MARK}, beside=("X-Spamd-Result",)),  # as mailcow marks spam
)

HEADERS = HeaderDialect(
    forms=_FORMS,
    remark="the milter, stock or extended, mailcow, `rspamc --mime`, and behind Exim",
    tried=True,
    gives_way=False,
    silence="delivered",
    when_absent="rspamd does not mark mail from local or authenticated senders.",
)
