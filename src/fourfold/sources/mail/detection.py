"""Whose headers are the user's own filter's, as against a sender's or a forger's."""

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
    survey: ScanCensus
    sides: Counter[str | None]

    @property
    def total(self) -> int:
        return self.sides.total()

    def _told(self, name: str) -> int:
        """Stamps of a kind that all mail gets."""
        has_results = self.survey.of(name, lambda shape: shape.is_result)
        is_silent = self.marks_only_spam(WITH_HEADERS[name])
        if has_results and not is_silent:
            return self.survey.of(name)
        return 0

    def _share(self, name: str, side: str | None) -> float:
        return self.survey.of(name, lambda shape: shape.side == side) / self.sides[side]

    def _is_on_most(self, name: str) -> bool:
        return self._told(name) > self.total / 2

    def _is_in_each_class(self, name: str) -> bool:
        """One's own filter sees both. A sender's stamp is on the mail of some senders."""
        return all(self._share(name, side) >= 0.5 for side in self.sides)

    def _marks(self, name: str) -> int:
        is_marked = "verdict" in self.survey.roles(name)
        return self.survey.of(name, lambda s: s.flagged if is_marked else s.is_result)

    def _follows_spam(self, name: str) -> bool:
        """Whether a filter that is silent on good mail marked this mail."""
        if not (WITH_HEADERS[name].headers.silence and self._marks(name)):
            return False
        if self.sides["spam"]:
            of_ham = self._share(name, "ham") if self.sides["ham"] else 0
            return self._share(name, "spam") >= max(_SOME_SPAM, of_ham)
        return not self.sides["ham"] and self._marks(name) >= self.total * _SOME_MAIL

    def _candidates(self) -> list[str]:
        dialects = {name: p.headers for name, p in WITH_HEADERS.items() if not p.headers.refusal}
        on_most = sorted(filter(self._is_on_most, dialects), key=self._told, reverse=True)
        in_each = list(filter(self._is_in_each_class, on_most))
        sparse = [name for name in dialects if name not in in_each and self._follows_spam(name)]
        nearly_all = [name for name in in_each if self._told(name) > self.total * _NEARLY_ALL]
        if nearly_all:
            fewest = self._told(in_each[0]) * _CLEARLY_FEWER
            leading = [name for name in in_each if self._told(name) > fewest]
            if firm := [name for name in leading if not dialects[name].gives_way]:
                return firm
            # A stamp that flags little of what a silent filter marks may be a relay's.
            return leading + [n for n in sparse if self._marks(n) > 2 * self._flags(leading)]
        firm = [name for name in in_each if not dialects[name].gives_way]
        marking = [name for name in sparse if self._marks(name) > self._flags(dialects) / 2]
        if firm:
            return firm + [name for name in marking if self._marks(name) > 2 * self._flags(firm)]
        return marking or in_each or [name for name in on_most if not dialects[name].gives_way]

    def _flags(self, names: Iterable[str]) -> int:
        return max(self.survey.of(name, lambda shape: shape.flagged) for name in names)

    def choose(self, place: str, likely_fields: Counter[str]) -> tuple[Product, Note]:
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
        found = ", ".join(f"{name} on {count:,}" for name, count in (+counts).most_common())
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
            f"{cause} {self.total:,} messages (found: {found or 'none'})", remedy, place
        )

    def marks_only_spam(self, product: Product) -> bool:
        """Then the few other stamps are the senders', and no mark means delivered."""
        flagged = self.survey.of(product.name, lambda shape: shape.flagged)
        others = self.survey.of(product.name) - flagged
        is_silent = flagged > 0 and others <= (self.total - flagged) / 2
        # With scores on both classes, mail without a stamp is internal mail that it never saw.
        scored = self.survey.of(product.name, lambda shape: shape.has_score)
        scored_spam = self.survey.of(product.name, lambda shape: shape.has_score and shape.flagged)
        scores_both = flagged / 2 < scored_spam < scored
        return product.headers.silence == "delivered" and is_silent and not scores_both

    def floor(self, name: str) -> float | None:
        """The score below which this site's filter writes nothing, so that a stamp is another's."""
        floors: Counter[str] = Counter()
        for shape, count in self.survey.items():
            if shape.filter == name and shape.flagged and shape.floor:
                floors[shape.floor] += count
        is_mostly_silent = self.survey.of(name) < self.total * _NEARLY_ALL
        if floors and is_mostly_silent:
            return float(max(floors, key=floors.__getitem__))
        return None
