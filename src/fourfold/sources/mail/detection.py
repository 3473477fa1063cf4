"""Detecting which filter is the site's own, as opposed to a sender's or a forged header."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from fourfold.errors import InputError, Note, format_list, format_option
from fourfold.products.catalog import WITH_HEADERS, unreadable_product_error
from fourfold.products.product import Product
from fourfold.sources.about import ScanCensus

_NEARLY_ALL, _CLEARLY_FEWER = 0.8, 0.8
_SOME_SPAM, _SOME_MAIL = 0.25, 0.02


@dataclass(frozen=True)
class ProductDetector:
    """Picks the site's filter from how often each product's headers occur in spam and in ham.

    `survey` counts the headers by product, and `sides` counts the messages by ground-truth label.
    """

    survey: ScanCensus
    sides: Counter[str | None]

    @property
    def total(self) -> int:
        return self.sides.total()

    def _count_scanned(self, name: str) -> int:
        """Count the messages with this filter's headers, or return 0 if it marks only spam."""
        has_results = self.survey.of(name, lambda shape: shape.is_result)
        is_silent = self.marks_only_spam(WITH_HEADERS[name])
        if has_results and not is_silent:
            return self.survey.of(name)
        return 0

    def _share(self, name: str, side: str | None) -> float:
        return self.survey.of(name, lambda shape: shape.side == side) / self.sides[side]

    def _is_on_most(self, name: str) -> bool:
        return self._count_scanned(name) > self.total / 2

    def _is_in_each_class(self, name: str) -> bool:
        """Return whether at least half of each class has this filter's headers.

        The site's filter sees both spam and ham, while a sender's sees only that sender's mail.
        """
        return all(self._share(name, side) >= 0.5 for side in self.sides)

    def _count_marked(self, name: str) -> int:
        is_marked = "verdict" in self.survey.roles(name)
        return self.survey.of(name, lambda s: s.flagged if is_marked else s.is_result)

    def _follows_spam(self, name: str) -> bool:
        """Return whether this filter may leave ham unmarked, and its marks track the spam."""
        if not (WITH_HEADERS[name].headers.silence and self._count_marked(name)):
            return False
        if self.sides["spam"]:
            of_ham = self._share(name, "ham") if self.sides["ham"] else 0
            return self._share(name, "spam") >= max(_SOME_SPAM, of_ham)
        return not self.sides["ham"] and self._count_marked(name) >= self.total * _SOME_MAIL

    def _candidates(self) -> list[str]:
        """Return the names of the filters that could be the site's own."""
        dialects = {name: p.headers for name, p in WITH_HEADERS.items() if not p.headers.refusal}
        on_most = sorted(filter(self._is_on_most, dialects), key=self._count_scanned, reverse=True)
        in_each = list(filter(self._is_in_each_class, on_most))
        sparse = [name for name in dialects if name not in in_each and self._follows_spam(name)]
        nearly_all = [
            name for name in in_each if self._count_scanned(name) > self.total * _NEARLY_ALL
        ]
        if nearly_all:
            fewest = self._count_scanned(in_each[0]) * _CLEARLY_FEWER
            leading = [name for name in in_each if self._count_scanned(name) > fewest]
            if preferred := [name for name in leading if not dialects[name].gives_way]:
                return preferred
            # A header that flags far less than a spam-only filter does may be a relay's.
            return leading + [
                n for n in sparse if self._count_marked(n) > 2 * self._max_flagged(leading)
            ]
        preferred = [name for name in in_each if not dialects[name].gives_way]
        marking = [
            name for name in sparse if self._count_marked(name) > self._max_flagged(dialects) / 2
        ]
        if preferred:
            return preferred + [
                name
                for name in marking
                if self._count_marked(name) > 2 * self._max_flagged(preferred)
            ]
        return marking or in_each or [name for name in on_most if not dialects[name].gives_way]

    def _max_flagged(self, names: Iterable[str]) -> int:
        return max(self.survey.of(name, lambda shape: shape.flagged) for name in names)

    def choose(self, place: str, likely_fields: Counter[str]) -> tuple[Product, Note]:
        """Return the site's filter and a note that names it.

        Raises InputError unless there is exactly one candidate. The error suggests `likely_fields`,
        the header names that look like an unknown filter's.
        """
        counts = Counter({name: self.survey.of(name) for name in WITH_HEADERS})
        candidates = self._candidates()
        if len(candidates) == 1:
            [name] = candidates
            text = f"The headers of {name} were used: {counts[name]:,} of {self.total:,} have them."
            if others := [n for n in WITH_HEADERS if n != name and self._is_on_most(n)]:
                text += (
                    f" Most also have those of {format_list(others)}; "
                    f"{format_option('headers')} chooses."
                )
            return WITH_HEADERS[name], Note("dialect", text, "warning" if others else "info")
        if not candidates:
            for name, product in WITH_HEADERS.items():
                if product.headers.refusal and counts[name] > self.total / 2:
                    raise unreadable_product_error(product, place)
        summary = ", ".join(f"{name} on {count:,}" for name, count in (+counts).most_common())
        cause = "no filter has headers on most of each class of the"
        if candidates:
            cause = "several filters could be the one that judged the"
        remedy = (
            'Scan the mail with "fourfold run", or name the filter with '
            f"{format_option('headers')}."
        )
        likely = sorted(likely_fields, key=lambda name: (-likely_fields[name], name))
        if likely and not candidates:
            remedy += (
                f" It also takes a field, and these look like a filter's: {format_list(likely, 6)}."
            )
        raise InputError(
            f"{cause} {self.total:,} messages (found: {summary or 'none'})", remedy, place
        )

    def marks_only_spam(self, product: Product) -> bool:
        """Return whether the filter adds headers only to spam at this site.

        If so, unmarked mail counts as delivered, and the few ham headers come from senders.
        """
        flagged = self.survey.of(product.name, lambda shape: shape.flagged)
        others = self.survey.of(product.name) - flagged
        is_silent = flagged > 0 and others <= (self.total - flagged) / 2
        # With scores on both classes, mail without a stamp is internal mail that it never saw.
        scored = self.survey.of(product.name, lambda shape: shape.has_score)
        scored_spam = self.survey.of(product.name, lambda shape: shape.has_score and shape.flagged)
        scores_both = flagged / 2 < scored_spam < scored
        return product.headers.silence == "delivered" and is_silent and not scores_both

    def floor(self, name: str) -> float | None:
        """Return the score below which the site's filter adds no header, if there is one.

        A header with a lower score must have come from another site.
        """
        floors: Counter[str] = Counter()
        for shape, count in self.survey.items():
            if shape.filter == name and shape.flagged and shape.floor:
                floors[shape.floor] += count
        is_mostly_silent = self.survey.of(name) < self.total * _NEARLY_ALL
        if floors and is_mostly_silent:
            return float(max(floors, key=floors.__getitem__))
        return None
