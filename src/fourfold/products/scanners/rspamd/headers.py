"""The headers that carry rspamd's result, as written by its milter, by rspamc or by Exim."""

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


def _parse_action(parts: Parts) -> Scan:
    return make_scan(parts["action"], parts.get("score"), parts.get("limit"), parts.get("rules"))


def _parse_exim_report(parts: Parts) -> Scan:
    symbols = re.findall(r"Symbol: (\w+)", parts.get("symbols", ""))
    return _parse_action(parts | {"rules": " ".join(symbols)})


def _parse_spamd_result(parts: Parts) -> Scan:
    """Parse X-Spamd-Result, whose True or False says only whether the message was rejected."""
    verdict = "Yes" if "rejected" in parts else None
    return Scan(verdict, parts["score"], parts.get("rules"), limit=parts.get("limit"))


_ACTION = rf"(?P<action>{ANY_ACTION})$"
_RESULT = (
    rf"\w+: (?:(?P<rejected>true)|\w+) \[{SCORE} / ?(?:(?P<limit>{NUMBER})|\w*)];?(?P<rules>.*)"
)
_SHORT_STATUS, _MARK = rf"{YES_NO}score={SCORE}$", r"(?P<verdict>yes)$"
_RSPAMC_FIELDS = {
    "X-Spam-Score": rf"{SCORE} / (?P<limit>{NUMBER})",
    "X-Spam-Symbols": "(?P<rules>.*)",
}
_EXIM_REPORT = rf"Action: (?P<action>{ANY_ACTION}?)(?P<symbols> (?:Symbol|Message[\w-]*): .*)?$"
_EXIMS_SCORE = rf"{SCORE}(?: \([-+/*]*\))?$"
_FORMS = (
    HeaderPattern({"X-Rspamd-Action": _ACTION}, _parse_action),
    HeaderPattern(
        {"X-Spam-Action": _ACTION, **_RSPAMC_FIELDS}, _parse_action, only_with=("X-Spam-Scanner",)
    ),
    HeaderPattern(
        {"X-Spam-Action": rf"(?P<action>{ACTIONS})$", **_RSPAMC_FIELDS},
        _parse_action,
        without=("X-Spam-Scanner",),
    ),
    *(
        HeaderPattern(
            {report: _EXIM_REPORT, "X-Spam-Score": _EXIMS_SCORE, "X-Spam_score": SCORE},
            _parse_exim_report,
        )
        for report in EXIMS_REPORTS
    ),
    HeaderPattern({"X-Spamd-Result": _RESULT}, _parse_spamd_result),
    # Stalwart writes the same status, and cPanel one with a single decimal.
    HeaderPattern({"X-Spam-Status": rf"(?=.*\.\d\d$){_SHORT_STATUS}"}, without=("X-Spam-Result",)),
    HeaderPattern({"X-Spam-Status": CPANELS_STATUS}, without=(*CPANELS_FIELDS, "X-Spam-Result")),
    HeaderPattern({"X-Spam-Status": _SHORT_STATUS}, telling=False, fallback=True),
    HeaderPattern({"X-Spam": _MARK}),
    HeaderPattern({"X-Spam-Flag": _MARK}, only_with=("X-Spamd-Result",)),  # as mailcow marks spam
)

HEADERS = HeaderDialect(
    forms=_FORMS,
    remark="the milter, stock or extended, mailcow, `rspamc --mime`, and behind Exim",
    tried=True,
    is_secondary=False,
    missing_header_means="delivered",
    when_absent="rspamd does not mark mail from local or authenticated senders.",
)
