"""Detecting which filter is the site's own, as opposed to a sender's or a forged header."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from fourfold.errors import InputError, Note, format_list, format_option
from fourfold.products.catalog import WITH_HEADERS, unreadable_product_error
from fourfold.products.product import Product
from fourfold.sources.about import ScanCensus

# These thresholds are judgement, not estimates. Where they leave a doubt, the user has to choose.
_NEARLY_ALL = 0.8  # the share of all mail on which a filter counts as scanning everything
_MIN_RATIO_TO_LEADER = 0.8  # a filter on fewer messages than this, relative to the leader, is out
_MIN_SPAM_SHARE = 0.25  # the share of spam that a spam-only filter must have marked
_MIN_MAIL_SHARE = 0.02  # the same, as a share of all mail, where there are no labels
_CLEAR_FACTOR = 2  # one filter flags clearly more than another if it flags this many times as much

_READABLE = [
    name for name, product in WITH_HEADERS.items() if not product.headers.unsupported_reason
]


def _primary(names: Iterable[str]) -> list[str]:
    """Drop the secondary filters, whose headers a sender or a relay often adds."""
    return [name for name in names if not WITH_HEADERS[name].headers.is_secondary]


@dataclass(frozen=True)
class ProductDetector:
    """Picks the site's filter from how often each product's headers occur in spam and in ham.

    `survey` counts the headers by product, and `messages_by_label` counts the messages by
    ground-truth label, which is None for unlabelled mail.
    """

    survey: ScanCensus
    messages_by_label: Counter[str | None]

    @property
    def total(self) -> int:
        return self.messages_by_label.total()

    def _count_scanned(self, name: str) -> int:
        """Count the messages with this filter's headers.

        The count is 0 if the filter marks only spam, or if none of its headers holds a result.
        """
        has_results = self.survey.count(name, lambda shape: shape.is_result)
        is_silent = self.marks_only_spam(WITH_HEADERS[name])
        if has_results and not is_silent:
            return self.survey.count(name)
        return 0

    def _share(self, name: str, side: str | None) -> float:
        return (
            self.survey.count(name, lambda shape: shape.side == side) / self.messages_by_label[side]
        )

    def _is_on_most(self, name: str) -> bool:
        return self._count_scanned(name) > self.total / 2

    def _is_in_each_class(self, name: str) -> bool:
        """Return whether at least half of each class has this filter's headers.

        The site's filter sees both spam and ham, while a sender's sees only that sender's mail.
        """
        return all(self._share(name, side) >= 0.5 for side in self.messages_by_label)

    def _count_marked(self, name: str) -> int:
        """Count the filter's spam verdicts, or all of its results if it gives no verdicts."""
        if "verdict" in self.survey.roles(name):
            return self.survey.count(name, lambda shape: shape.flagged)
        return self.survey.count(name, lambda shape: shape.is_result)

    def _follows_spam(self, name: str) -> bool:
        """Return whether this filter may leave ham unmarked, and its marks track the spam."""
        if not (WITH_HEADERS[name].headers.missing_header_means and self._count_marked(name)):
            return False
        if self.messages_by_label["spam"]:
            of_ham = self._share(name, "ham") if self.messages_by_label["ham"] else 0
            return self._share(name, "spam") >= max(_MIN_SPAM_SHARE, of_ham)
        return (
            not self.messages_by_label["ham"]
            and self._count_marked(name) >= self.total * _MIN_MAIL_SHARE
        )

    def _candidates(self) -> list[str]:
        """Return the names of the filters that could be the site's own.

        Two kinds qualify: a scanner, whose headers are on most messages of each class, and a
        spam-only filter, whose headers are rarer but track the spam.
        """
        on_most = sorted(filter(self._is_on_most, _READABLE), key=self._count_scanned, reverse=True)
        scanners = list(filter(self._is_in_each_class, on_most))
        spam_only = [n for n in _READABLE if n not in scanners and self._follows_spam(n)]
        if scanners and self._count_scanned(scanners[0]) > self.total * _NEARLY_ALL:
            return self._candidates_if_one_scans_all(scanners, spam_only)
        return self._candidates_if_coverage_is_partial(scanners, spam_only) or _primary(on_most)

    def _candidates_if_one_scans_all(self, scanners: list[str], spam_only: list[str]) -> list[str]:
        """Return the scanners on about as much mail as the first, preferring the primary ones."""
        fewest = self._count_scanned(scanners[0]) * _MIN_RATIO_TO_LEADER
        leaders = [name for name in scanners if self._count_scanned(name) > fewest]
        # Secondary headers may come from a relay, so a filter that flags far more stays in doubt.
        return _primary(leaders) or leaders + self._flagging_clearly_more(spam_only, leaders)

    def _candidates_if_coverage_is_partial(
        self, scanners: list[str], spam_only: list[str]
    ) -> list[str]:
        """Prefer primary scanners, then spam-only filters that flag much, then other scanners."""
        fewest = self._max_flagged(_READABLE) / _CLEAR_FACTOR
        active = [name for name in spam_only if self._count_marked(name) > fewest]
        primary = _primary(scanners)
        if primary:
            return primary + self._flagging_clearly_more(active, primary)
        return active or scanners

    def _flagging_clearly_more(self, names: list[str], rivals: list[str]) -> list[str]:
        fewest = _CLEAR_FACTOR * self._max_flagged(rivals)
        return [name for name in names if self._count_marked(name) > fewest]

    def _max_flagged(self, names: Iterable[str]) -> int:
        return max(self.survey.count(name, lambda shape: shape.flagged) for name in names)

    def choose(self, place: str, likely_fields: Counter[str]) -> tuple[Product, Note]:
        """Return the site's filter and a note that names it.

        Raises InputError unless there is exactly one candidate. The error suggests `likely_fields`,
        the header names that look like an unknown filter's.
        """
        counts = Counter({name: self.survey.count(name) for name in WITH_HEADERS})
        candidates = self._candidates()
        if len(candidates) == 1:
            [name] = candidates
            text = f"The headers of {name} were used: {counts[name]:,} of {self.total:,} have them."
            if others := [n for n in WITH_HEADERS if n != name and self._is_on_most(n)]:
                text += (
                    f" Most also have those of {format_list(others)}; "
                    f"use {format_option('headers')} to choose."
                )
            return WITH_HEADERS[name], Note("dialect", text, "warning" if others else "info")
        if not candidates:
            for name, product in WITH_HEADERS.items():
                if product.headers.unsupported_reason and counts[name] > self.total / 2:
                    raise unreadable_product_error(product, place)
        summary = ", ".join(f"{name} on {count:,}" for name, count in (+counts).most_common())
        messages = f"the {self.total:,} messages (found: {summary or 'none'})"
        if candidates:
            cause = f"several filters could be the one that judged {messages}"
        else:
            cause = f"no filter has headers on most of each class of {messages}"
        remedy = (
            'Scan the mail with "fourfold run", or name the filter with '
            f"{format_option('headers')}."
        )
        likely = sorted(likely_fields, key=lambda name: (-likely_fields[name], name))
        if likely and not candidates:
            remedy += (
                " That option also accepts a header name, and these look like a filter's: "
                f"{format_list(likely, 6)}."
            )
        raise InputError(cause, remedy, place)

    def marks_only_spam(self, product: Product) -> bool:
        """Return whether the filter adds headers only to spam at this site.

        If so, unmarked mail counts as delivered, and the few ham headers come from senders.
        """
        flagged = self.survey.count(product.name, lambda shape: shape.flagged)
        others = self.survey.count(product.name) - flagged
        is_silent = flagged > 0 and others <= (self.total - flagged) / 2
        scored = self.survey.count(product.name, lambda shape: shape.has_score)
        scored_and_flagged = self.survey.count(product.name, lambda s: s.has_score and s.flagged)
        most_flagged_have_scores = scored_and_flagged > flagged / 2
        some_unflagged_have_scores = scored > scored_and_flagged
        if most_flagged_have_scores and some_unflagged_have_scores:
            # It scores all that it sees, so mail without its header is internal mail.
            return False
        return product.headers.missing_header_means == "delivered" and is_silent

    def find_score_floor(self, name: str) -> float | None:
        """Return the score below which the site's filter adds no header, if there is one.

        This is the floor that its headers state most often. It applies only if the headers are
        missing from much of the mail. A header with a lower score then came from another site.
        """
        floors: Counter[str] = Counter()
        for shape, count in self.survey.items():
            if shape.filter == name and shape.flagged and shape.floor:
                floors[shape.floor] += count
        is_mostly_silent = self.survey.count(name) < self.total * _NEARLY_ALL
        if floors and is_mostly_silent:
            return float(max(floors, key=floors.__getitem__))
        return None
