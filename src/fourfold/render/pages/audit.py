"""An audit in words and tables."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from fourfold.analyses.audit.claims import RATES, CountRange, Range, Reading, VendorClaims
from fourfold.analyses.audit.testing import AuditFindings, ClaimTest, VendorFindings
from fourfold.errors import Note, format_option
from fourfold.render import numbers
from fourfold.render.document import (
    DOZEN,
    Block,
    BulletList,
    Chart,
    Figure,
    Heading,
    Table,
    Text,
    make_section,
)
from fourfold.render.numbers import join_with_and
from fourfold.render.pages.page import Page
from fourfold.render.parts import charts
from fourfold.render.parts.remarks import filter_notes
from fourfold.stats.estimate import Estimate
from fourfold.stats.registry import find_measure

_SHARES_OF = {"fpr": "good mail", "fdr": "flagged mail", "fp_share": "all mail"}
_COUNTS = {
    "tp": "spam stopped",
    "fp": "good mail lost",
    "fn": "spam missed",
    "tn": "good mail delivered",
    "messages": "all messages",
}
_UNKNOWN = "not known"


def _between(low: str, high: str) -> str:
    return low if low == high else f"{low} to {high}"


def _rate(span: Range | None) -> str:
    if not span:
        return _UNKNOWN
    return _between(*map(numbers.format_percent, span))


def _lost(reading: Reading) -> str:
    span = reading.lost_per_10000
    if not span or span[1] == 10_000:
        return _UNKNOWN
    return _between(*map(numbers.format_number, span))


def _count(span: CountRange | None) -> str:
    if span is None or span == (0, None):
        return _UNKNOWN
    if span[1] is None:
        return f"{span[0]:,} or more"
    return _between(f"{span[0]:,}", f"{span[1]:,}")


def _verdict(brochure: VendorClaims) -> str:
    if not brochure.consistent:
        return (
            "These figures cannot all be true, for no whole numbers of messages give them: "
            f"{', '.join(brochure.conflict)}."
        )
    fitting = [_SHARES_OF[claim.measure.key] for claim in brochure.possible_meanings()]
    if not fitting:
        is_alone = len(brochure.figures()) == 1
        if is_alone:
            return "This figure can be true."
        return "These figures can all be true."
    if len(fitting) == 1:
        return f'The false-positive rate fits only as a "share of {fitting[0]}".'
    choices = f"{', of '.join(fitting[:-1])} or of {fitting[-1]}"
    return f"The false-positive rate could be a share of {choices}."


def _beyond_its_test(brochure: VendorClaims) -> Iterator[str]:
    if brochure.consistent and (least := brochure.least_shown()):
        yield (
            "But the test is too small for the claim: even with no error, it can show no "
            f"false-positive rate below {numbers.format_one_in(least)}."
        )


def _fitting(brochure: VendorClaims) -> dict[str, Reading]:
    if not brochure.readings:
        return {"": brochure.as_stated} if brochure.consistent else {}
    return {f"if of {_SHARES_OF[k]}": r for k, r in brochure.readings.items() if r.consistent}


def _meaning(readings: Collection[Reading]) -> Iterator[str]:
    spans = [each.lost_per_10000 for each in readings]
    if spans and all(_lost(each) != _UNKNOWN for each in readings):
        ends = [end for span in spans for end in span or ()]
        lost = _between(numbers.format_number(min(ends)), numbers.format_number(max(ends)))
        yield f"That means {lost} of every 10,000 good messages lost."


def _ranges(readings: Mapping[str, Reading], level: float, has_room: bool) -> Iterator[Block]:
    each = readings.values()
    rows = [["lost per 10,000 good", *map(_lost, each)]]
    rows += [[key, *(_rate(reading.rates[key]) for reading in each)] for key in RATES]
    if any(reading.messages for reading in each):
        rows += [
            [title, *(_count(getattr(r, name)) for r in each)] for name, title in _COUNTS.items()
        ]
    yield Heading("What fits the figures as printed")
    yield Table(["", *readings], rows)
    if keys := [key for key in RATES if any(key in reading.intervals for reading in each)]:
        limits = [[key, *(_rate(reading.intervals.get(key)) for reading in each)] for key in keys]
        title = (
            "What a test of that size can tell, at "
            f"{numbers.format_given_percent(level)} confidence"
        )
        yield from make_section(title, lambda: [Table(["", *readings], limits)], fits=has_room)


def _about_the_mix(brochures: Iterable[VendorClaims]) -> Iterator[Text]:
    if any(len(each.possible_meanings()) > 1 and each.spam_share is None for each in brochures):
        yield Text(
            f"To turn each meaning into good mail lost, give the {format_option('prevalence')}."
        )


def _with_yours(trials: Iterable[ClaimTest]) -> str:
    return join_with_and(
        [
            f"{t.claim} (yours is {numbers.format_value(find_measure(t.measure), t.value)})"
            for t in trials
        ]
    )


def _of_own_results(audit: AuditFindings) -> Iterator[str]:
    """A claim stands only if every figure does, whatever a false-positive rate may mean."""
    if audit.contradicted:
        refuted = _with_yours(audit.contradicted)
        yield f"The claim does not stand: your own results contradict {refuted}."
        return
    if because := next(filter(None, (trial.because for trial in audit.trials)), None):
        yield f"Your own results cannot bear the claim out: {because}"
        return
    by_outcome: dict[str, list[ClaimTest]] = {}
    for trial in audit.trials:
        by_outcome.setdefault(trial.outcome, []).append(trial)
    if by_outcome.keys() == {"supported"}:
        if audit.brochure.consistent:
            stands = "stands: "
        else:
            stands = "does not stand, though "
        yield f"The claim {stands}your own results support {_with_yours(audit.trials)}."
    elif by_outcome:
        verbs = {
            "contradicted": "contradict",
            "too few to tell": "are too few to tell of",
            "supported": "support",
        }
        clauses = [
            f"{verb} {_with_yours(by_outcome[o])}" for o, verb in verbs.items() if o in by_outcome
        ]
        said = "; they ".join(clauses)
        if audit.brochure.consistent:
            state = "is neither borne out nor refuted:"
        else:
            state = "fails, and"
        yield f"The claim {state} your own results {said}."


def _lost_picture(readings: Mapping[str, Reading]) -> Iterator[Chart]:
    spans = {name: r.lost_per_10000 for name, r in readings.items() if _lost(r) != _UNKNOWN}
    rows = {
        name: (Estimate(value=sum(span) / 2, low=span[0], high=span[1]), 0, _lost(readings[name]))
        for name, span in spans.items()
        if span
    }
    if len(rows) > 1:
        caption = "The range is what the figures, as printed, allow."
        yield charts.interval_chart("Good mail lost, per 10,000", caption, rows, as_percent=False)


def _trial_picture(trial: ClaimTest, level: float) -> Chart:
    measure = find_measure(trial.measure)
    claimed = Estimate(value=trial.worst, low=trial.worst, high=trial.worst)
    yours = Estimate(value=trial.value, low=trial.low, high=trial.high)
    rows = {
        "claimed, at worst": (claimed, 1, numbers.format_value(measure, trial.worst)),
        "your own results": (yours, 0, numbers.format_value(measure, trial.value)),
    }
    caption = f"Yours has its {numbers.format_given_percent(level)} interval."
    return charts.interval_chart(
        f"The claim {trial.claim}", caption, rows, as_percent=measure.as_percent
    )


class AuditPage(Page[AuditFindings]):
    def remarks(self) -> Iterator[Note]:
        yield from (Note("ask-vendor", f"Ask: {q}") for q in self.findings.brochure.commands())
        if own := self.findings.own:
            yield from filter_notes({own.name: own})

    def title(self) -> str:
        return f"Audit of {', '.join(self.findings.brochure.figures())}"

    def conclusion(self) -> str:
        brochure, sentences = self.findings.brochure, list(_of_own_results(self.findings))
        if not sentences or not brochure.consistent or brochure.fp_rate:
            sentences.append(_verdict(brochure))
        sentences += _beyond_its_test(brochure)
        if len(sentences) == 1 and brochure.consistent and not self.findings.trials:
            sentences += _meaning(_fitting(brochure).values())
        return " ".join(sentences)

    def evidence(self) -> Iterator[Block]:
        audit, brochure = self.findings, self.findings.brochure
        readings = _fitting(brochure)
        if trials := audit.trials:
            yield _trial_picture((audit.contradicted or trials)[0], brochure.level)
            rows: list[list[str | Figure]] = [
                [
                    Figure(
                        t.claim,
                        f"at worst {numbers.format_value(find_measure(t.measure), t.worst)}",
                    ),
                    t.outcome,
                    numbers.format_estimate(
                        find_measure(t.measure), Estimate(value=t.value, low=t.low, high=t.high)
                    ),
                ]
                for t in trials
            ]
            yield from (Heading("Against your own results"), Table(["claim", "", "yours"], rows, 2))
        else:
            yield from _lost_picture(readings)
        if readings:
            yield from _ranges(readings, brochure.level, has_room=not trials)
        yield from _about_the_mix([brochure])


class VendorsPage(Page[VendorFindings]):
    def remarks(self) -> Iterator[Note]:
        whose: dict[str, list[str]] = {}
        for name, vendor in self.findings.vendors.items():
            for question in vendor.commands():
                whose.setdefault(question, []).append(name)
        return (Note("ask-vendor", f"Ask {', '.join(w)}: {q}") for q, w in whose.items())

    def title(self) -> str:
        return f"Audit of {numbers.pluralize(len(self.findings.vendors), 'vendor')}"

    def conclusion(self) -> str:
        vendors = self.findings.vendors
        false = [name for name, vendor in vendors.items() if not vendor.consistent]
        vague = [name for name, vendor in vendors.items() if len(vendor.possible_meanings()) > 1]
        sentences = ["Each vendor's figures can all be true."]
        if false:
            sentences = [f"The figures of {join_with_and(false, DOZEN)} cannot all be true."]
        if vague:
            sentences.append(
                f"The false-positive rate of {join_with_and(vague, DOZEN)} could mean "
                "more than one "
                "thing, so ask before you compare."
            )
        if bold := [name for name, vendor in vendors.items() if any(_beyond_its_test(vendor))]:
            sentences.append(
                f"The test of {join_with_and(bold, DOZEN)} is too small for what it claims."
            )
        return " ".join(sentences)

    def evidence(self) -> Iterator[Block]:
        vendors = self.findings.vendors
        fitting = [(n, m, r) for n, vendor in vendors.items() for m, r in _fitting(vendor).items()]
        yield from _lost_picture(
            {f"{n}, {m}".removesuffix(", "): r for n, m, r in fitting[: 2 * DOZEN]}
        )
        said = {name: [_verdict(each), *_beyond_its_test(each)] for name, each in vendors.items()}
        yield BulletList([f"{name}: {' '.join(sentences)}" for name, sentences in said.items()])
        rows: list[list[str | Figure]] = [
            [
                Figure(name, meaning),
                _rate(r.rates["sensitivity"]),
                _lost(r),
                _rate(r.intervals.get("fpr")),
            ]
            for name, meaning, r in fitting
        ]
        if rows:
            titles = ("good mail lost, per 10,000", "fpr, allowing for the test's size")
            yield Heading("Side by side, in one definition")
            yield Table(["", "spam stopped", *titles], rows)
        yield from _about_the_mix(vendors.values())


def make_audit_page(
    findings: AuditFindings | VendorFindings, everything: bool = False
) -> AuditPage | VendorsPage:
    if isinstance(findings, AuditFindings):
        return AuditPage(findings, everything)
    return VendorsPage(findings, everything)
