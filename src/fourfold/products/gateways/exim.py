"""Exim's content scanning, which gives a score. Its configuration may add a flag to spam."""

from fourfold.products.dialect import EXIMS_REPORTS, SPAM_FLAG, HeaderDialect, HeaderPattern, Parts
from fourfold.products.product import Product
from fourfold.products.scan import SCORE, Scan

_RSPAMDS = dict.fromkeys(EXIMS_REPORTS, r"(?P<of_rspamd>Action): ")
_PLAIN, _WITH_BAR = rf"{SCORE}$", rf"{SCORE} \([-+/*]*\)$"


def _parse_unless_rspamd(parts: Parts) -> Scan:
    return Scan() if "of_rspamd" in parts else Scan(**parts)


_HEADERS = HeaderDialect(
    forms=(
        HeaderPattern({"X-Spam_score": _PLAIN, **SPAM_FLAG, **_RSPAMDS}, _parse_unless_rspamd),
        HeaderPattern({"X-Spam-Score": _WITH_BAR, **SPAM_FLAG, **_RSPAMDS}, _parse_unless_rspamd),
        HeaderPattern({"X-Spam_score": _PLAIN, **SPAM_FLAG}, telling=False),
        HeaderPattern({"X-Spam-Score": _WITH_BAR, **SPAM_FLAG}, telling=False),
        HeaderPattern({"X-Spam-Score": rf"(?=.*\.){SCORE}$", **SPAM_FLAG}, telling=False),
        # Beside a bar, a whole number is cPanel's, and ten times the score.
        HeaderPattern(
            {"X-Spam-Score": _PLAIN, **SPAM_FLAG}, telling=False, without=("X-Spam-Bar",)
        ),
    ),
    remark="scores, and verdicts if spam is flagged",
    is_secondary=False,
    missing_header_means="low",
    flags_only_spam=True,
    when_absent='Without ":true" on its spam condition, Exim marks only spam.',
)
PRODUCT = Product(name="exim", headers=_HEADERS, stale_headers=("x-spam",))
