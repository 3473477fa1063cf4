"""A vendor's published figures, and the confusion matrices that are consistent with them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

from fourfold.errors import InputError, format_option, parse_choice
from fourfold.options import capabilities, parsers
from fourfold.options.applying import check_options_apply
from fourfold.options.capabilities import Capability
from fourfold.options.parsers import PathName
from fourfold.options.settings import Settings
from fourfold.sources.source import Provenance
from fourfold.stats import claims
from fourfold.stats.bounds import Bound
from fourfold.stats.cells import BinaryConfusion
from fourfold.stats.claims import FeasibleTables, Limit
from fourfold.stats.guarantees import certifiable_rate
from fourfold.stats.proportions import DEFAULT_METHOD, METHODS, clopper_pearson
from fourfold.stats.registry import FALSE_POSITIVE_RATES, find_measure

Range = tuple[float, float]
CountRange = tuple[int, int | None]
_FALSE_POSITIVE_METRICS = {*FALSE_POSITIVE_RATES, "specificity", "ppv"}
RATES = ("sensitivity", *FALSE_POSITIVE_RATES)
COUNTS = {"spam_count": "spam", "ham_count": "ham", "message_count": "total"}
COUNTS |= {cell: cell for cell in ("tp", "fp", "fn")}


@dataclass(frozen=True)
class Reading:
    """The range of each count and rate under one interpretation of the figures.

    None means unbounded or unknown. The ranges reflect only the rounding of the figures;
    `intervals` adds sampling uncertainty.
    """

    consistent: bool
    tp: CountRange | None = None
    fp: CountRange | None = None
    fn: CountRange | None = None
    tn: CountRange | None = None
    messages: CountRange | None = None
    rates: Mapping[str, Range | None] = field(default_factory=dict)
    lost_per_10000: Range | None = None
    intervals: Mapping[str, Range] = field(default_factory=dict)


@dataclass(frozen=True)
class VendorClaims:
    """The figures that one vendor published. `fp_rate` is a false positive rate left undefined."""

    claims: tuple[Bound, ...]
    fp_rate: str | None  # as printed, with its relation, such as "=0.3%" or "<0.1%"
    counts: Mapping[str, int]  # by cell, or "spam", "ham" and "total"
    prevalence: Bound | None
    level: float
    interval: str = DEFAULT_METHOD

    @classmethod
    def parse(
        cls,
        claim: Sequence[str],
        fp_rate: object,
        counts: Mapping[str, Any],
        prevalence: object,
        level: float,
        interval: str = DEFAULT_METHOD,
    ) -> "VendorClaims":
        """Parse the figures, and derive any class totals that the counts imply."""
        known = {
            COUNTS[name]: parsers.parse_whole_number(count, format_option(name))
            for name, count in counts.items()
            if count is not None
        }
        if "tp" in known and "fn" in known:
            known.setdefault("spam", known["tp"] + known["fn"])
        for side, other in (("spam", "ham"), ("ham", "spam")):
            if other in known and known.get("total", -1) >= known[other]:
                known.setdefault(side, known["total"] - known[other])
        bounds = tuple(Bound.parse(text, format_option("claim")) for text in claim)
        if not bounds and fp_rate is None:
            raise InputError(
                "there is no figure to audit",
                f"Give a {format_option('claim')}, an {format_option('fp_rate')} or "
                f"{format_option('vendors')}.",
            )
        rate = None if fp_rate is None else add_relation(str(fp_rate))
        if prevalence is None:
            share = None
        else:
            share = Bound.parse(f"prevalence={prevalence}", format_option("prevalence"))
        vendor = cls(bounds, rate, known, share, level, interval)
        _ = vendor.consistent  # Evaluate it now, so that a bad figure raises here.
        return vendor

    def meaning(self, key: str) -> Bound:
        """Return `fp_rate` interpreted as the metric named `key`."""
        return Bound.parse(f"{key}{self.fp_rate}", format_option("fp_rate"))

    def possible_meanings(self) -> list[Bound]:
        """Return the interpretations of `fp_rate` that fit the other figures."""
        return [self.meaning(key) for key, reading in self.readings.items() if reading.consistent]

    @property
    def spam_share(self) -> float | None:
        if self.counts.get("spam") and self.counts.get("ham"):
            return self.counts["spam"] / (self.counts["spam"] + self.counts["ham"])
        if not self.prevalence:
            return None
        return float(self.prevalence.figure)

    def limits(self) -> Iterator[Limit]:
        """Yield the constraints that the figures place on the confusion matrix."""
        for claim in self.claims:
            yield from claims.ratio_limits(claim.measure, *claims.printed_range(claim))
        for quantity, count in self.counts.items():
            yield from claims.count_limits(quantity, count, count)
        if share := self.prevalence:
            # With counts, the prevalence is a rounded figure. Without them it is taken as exact.
            exact = Fraction(share.figure), Fraction(share.figure)
            span = claims.printed_range(share) if self.counts else exact
            yield from claims.ratio_limits(share.measure, *span)

    def _find_tables(self, key: str | None = None) -> FeasibleTables | None:
        """Return the matrices that fit the figures, with `fp_rate` taken as `key`, or None."""
        if key:
            vendor = replace(self, claims=(*self.claims, self.meaning(key)))
        else:
            vendor = self
        return claims.find_feasible_tables(
            list(vendor.limits()), self.counts.get("spam"), self.counts.get("ham")
        )

    def _make_reading(self, fit: FeasibleTables | None) -> Reading:
        if fit is None:
            return Reading(consistent=False)
        rates = {key: None if (r := fit.rate(find_measure(key))) == (0, 1) else r for key in RATES}
        lost = rates["fpr"] and (rates["fpr"][0] * 10_000, rates["fpr"][1] * 10_000)
        if not self.counts:
            return Reading(True, rates=rates, lost_per_10000=lost)
        tp, fp, fn, tn = ranges = [fit.count(cell) for cell in BinaryConfusion._fields]
        intervals = dict(self._sampling_intervals(ranges))
        return Reading(True, tp, fp, fn, tn, fit.count("total"), rates, lost, intervals)

    def _sampling_intervals(self, ranges: Sequence[CountRange]) -> Iterator[tuple[str, Range]]:
        """Yield each rate's widest confidence interval over the best and worst matrices."""
        tp, fp, fn, tn = ((low, float("nan") if high is None else high) for low, high in ranges)
        extremes = (
            BinaryConfusion(tp[0], fp[1], fn[1], tn[0]),
            BinaryConfusion(tp[1], fp[0], fn[0], tn[1]),
        )
        limits = METHODS.get(self.interval, clopper_pearson)
        for key in RATES:
            shares = [find_measure(key).ratio(cells) for cells in extremes]
            if all(share.bottom > 0 for share in shares):
                ends = [x for s in shares for x in limits(s.top, s.bottom, self.level)]
                if (min(ends), max(ends)) != (0, 1):
                    yield key, (min(ends), max(ends))

    @cached_property
    def as_stated(self) -> Reading:
        """The reading that uses only the unambiguous figures, without `fp_rate`."""
        return self._make_reading(self._find_tables())

    @cached_property
    def readings(self) -> dict[str, Reading]:
        """One reading for each possible definition of `fp_rate`."""
        keys = FALSE_POSITIVE_RATES if self.fp_rate else ()
        return {key: self._make_reading(self._find_tables(key)) for key in keys}

    @property
    def consistent(self) -> bool:
        return any(reading.consistent for reading in self.readings.values() or [self.as_stated])

    def can_be_true(self) -> bool:
        """Return whether any confusion matrix fits. This is cheaper than `consistent`."""
        return any(
            self._find_tables(key) for key in (FALSE_POSITIVE_RATES if self.fp_rate else [None])
        )

    @cached_property
    def conflict(self) -> list[str]:
        """A minimal subset of the figures that cannot all be true, or an empty list."""
        if self.consistent:
            return []
        # Drop each figure in turn, and keep it dropped if the rest still conflict.
        core = self
        for spared in ({"fp_rate": None}, {"prevalence": None}):
            fewer = replace(core, **spared)  # type: ignore[arg-type]
            core = core if fewer.can_be_true() else fewer
        for claim in self.claims:
            fewer = replace(core, claims=tuple(c for c in core.claims if c is not claim))
            core = core if fewer.can_be_true() else fewer
        for name in self.counts:
            fewer = replace(core, counts={k: n for k, n in core.counts.items() if k != name})
            core = core if fewer.can_be_true() else fewer
        return core.figures()

    def figures(self) -> list[str]:
        """Return each published figure as text."""
        figures = [str(claim) for claim in (*self.claims, self.prevalence) if claim]
        if self.fp_rate:
            figures.append(f"fp-rate{self.fp_rate}")
        sizes = {"spam": "spam", "ham": "good", "total": "in all"}
        return figures + [
            f"{count:,} {name.upper() if name in BinaryConfusion._fields else sizes[name]}"
            for name, count in self.counts.items()
        ]

    def lowest_demonstrable_rate(self) -> float | None:
        """Return the lowest false positive rate that the vendor's test size could certify.

        Return None unless the vendor claims a lower one.
        """
        counts = self.counts
        has_both = {"spam", "ham"} <= counts.keys()
        total = counts["spam"] + counts["ham"] if has_both else counts.get("total")
        stated = [claim for claim in self.claims if claim.measure.key in FALSE_POSITIVE_RATES]
        for claim in [*stated, *self.possible_meanings()[-1:]]:
            size = (claim.measure.key == "fpr" and counts.get("ham")) or total
            least = certifiable_rate(size, self.level) if size else 0
            if claim.relation != ">" and claim.figure < least and not counts.get("fp"):
                return least
        return None

    def list_questions(self) -> Iterator[str]:
        """Yield the questions that the vendor must answer to make the figures unambiguous."""
        if not self.consistent:
            return
        if len(self.possible_meanings()) > 1:
            yield "Is the false-positive rate a share of good mail, of flagged mail or of all mail?"
        if self.as_stated.rates["sensitivity"] is None:
            yield "What share of the spam did it catch in the same test?"
        claimed = {claim.measure.key for claim in self.claims}
        if not (self.fp_rate or "fp" in self.counts or claimed & _FALSE_POSITIVE_METRICS):
            yield "How much good mail did it lose in the same test?"
        if not {"spam", "ham"} <= self.counts.keys():
            yield "How many spam and how many good messages were in the test?"

    def as_given(self) -> dict[str, Any]:
        """Return the figures as option values, to record in the result."""
        return {
            "claim": list(map(str, self.claims)),
            "fp_rate": self.fp_rate and self.fp_rate.removeprefix("="),
            **{name: self.counts.get(quantity) for name, quantity in COUNTS.items()},
            "prevalence": self.prevalence and float(self.prevalence.figure),
            "level": self.level,
        }

    def to_json_entry(self) -> dict[str, Any]:
        """Return this vendor's entry in the JSON output."""
        return {
            "consistent": self.consistent,
            "conflict": self.conflict,
            "as_stated": asdict(self.as_stated),
            "readings": {key: asdict(reading) for key, reading in self.readings.items()},
        }

    def records(self) -> Iterator[dict[str, object]]:
        for name, reading in (self.readings or {"as stated": self.as_stated}).items():
            record: dict[str, object] = {"reading": name, "consistent": reading.consistent}
            for key in (*RATES, *BinaryConfusion._fields):
                if key in RATES:
                    span = reading.rates.get(key)
                else:
                    span = getattr(reading, key)
                record[f"{key}_least"], record[f"{key}_most"] = span or (None, None)
            yield record


def add_relation(figure: str) -> str:
    """Prefix a figure with "=" unless it already starts with a relation."""
    figure = figure.strip()
    if figure.startswith(("<", ">", "=", "≤", "≥")):
        return figure
    return f"={figure}"


def capabilities_of_counts(settings: Settings) -> set[Capability]:
    """Return what a vendor's counts allow for: intervals, and of proportions only."""
    if settings.interval in METHODS:
        return {capabilities.SIZES, capabilities.METHOD}
    return {capabilities.SIZES}


def read_vendor_claims(
    path: PathName, settings: Settings
) -> tuple[dict[str, VendorClaims], Provenance]:
    """Read a table of vendors, and return each one's claims and the table's provenance."""
    from fourfold.sources.vendors import read_vendors

    vendors, provenance, read_as = read_vendors(path, settings.sheet, settings.encoding)
    claims_by_vendor, available = {}, set(read_as)
    for name, (place, cells) in vendors.items():
        fp_rate, meaning = cells.pop("fp_rate", None), cells.pop("definition", None)
        prevalence = cells.pop("prevalence", None)
        counts = {key: cells.pop(key) for key in COUNTS if key in cells}
        figures = [key + add_relation(figure) for key, figure in cells.items()]
        if fp_rate and meaning:
            figures, fp_rate = [*figures, meaning + add_relation(fp_rate)], None
        try:
            if meaning:
                parse_choice("definition", meaning, FALSE_POSITIVE_RATES)
            if counts:
                available |= capabilities_of_counts(settings)
            if not prevalence and counts.keys() <= {"message_count"}:
                available.add(capabilities.MIX)
                prevalence = settings.given.get("prevalence")
            claims_by_vendor[name] = VendorClaims.parse(
                figures, fp_rate, counts, prevalence, settings.level, settings.interval
            )
        except InputError as error:
            raise InputError(error.cause, error.remedy, place) from None
    check_options_apply(settings, available)
    return claims_by_vendor, provenance
