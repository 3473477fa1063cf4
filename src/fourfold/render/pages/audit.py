"""The pages for `audit`, which checks vendors' claims."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from fourfold.analyses.audit.claim_tests import AuditFindings, ClaimTest, VendorFindings
from fourfold.analyses.audit.claims import RATES, CountRange, Range, Reading, VendorClaims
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
from fourfold.render.parts.notes import filter_notes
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


def _format_range(low: str, high: str) -> str:
    return low if low == high else f"{low} to {high}"


def _format_rate(span: Range | None) -> str:
    if not span:
        return _UNKNOWN
    return _format_range(*map(numbers.format_percent, span))


def _format_lost(reading: Reading) -> str:
    span = reading.lost_per_10000
    if not span or span[1] == 10_000:
        return _UNKNOWN
    return _format_range(*map(numbers.format_number, span))


def _format_count(span: CountRange | None) -> str:
    if span is None or span == (0, None):
        return _UNKNOWN
    if span[1] is None:
        return f"{span[0]:,} or more"
    return _format_range(f"{span[0]:,}", f"{span[1]:,}")


def _describe_consistency(vendor_claims: VendorClaims) -> str:
    if not vendor_claims.consistent:
        return (
            "These figures cannot all be true, for no whole numbers of messages give them: "
            f"{', '.join(vendor_claims.conflict)}."
        )
    fitting = [_SHARES_OF[claim.measure.key] for claim in vendor_claims.possible_meanings()]
    if not fitting:
        is_alone = len(vendor_claims.figures()) == 1
        if is_alone:
            return "This figure can be true."
        return "These figures can all be true."
    if len(fitting) == 1:
        return f'The false-positive rate fits only as a "share of {fitting[0]}".'
    choices = f"{', of '.join(fitting[:-1])} or of {fitting[-1]}"
    return f"The false-positive rate could be a share of {choices}."


def _warn_if_test_too_small(vendor_claims: VendorClaims) -> Iterator[str]:
    if vendor_claims.consistent and (least := vendor_claims.lowest_demonstrable_rate()):
        yield (
            "But the test is too small for the claim: even with no error, it can show no "
            f"false-positive rate below {numbers.format_one_in(least)}."
        )


def _consistent_readings(vendor_claims: VendorClaims) -> dict[str, Reading]:
    if not vendor_claims.readings:
        return {"": vendor_claims.as_stated} if vendor_claims.consistent else {}
    return {f"if of {_SHARES_OF[k]}": r for k, r in vendor_claims.readings.items() if r.consistent}


def _describe_loss(readings: Collection[Reading]) -> Iterator[str]:
    spans = [reading.lost_per_10000 for reading in readings]
    if spans and all(_format_lost(reading) != _UNKNOWN for reading in readings):
        ends = [end for span in spans for end in span or ()]
        lost = _format_range(numbers.format_number(min(ends)), numbers.format_number(max(ends)))
        yield f"That means {lost} of every 10,000 good messages lost."


def _range_blocks(readings: Mapping[str, Reading], level: float, has_room: bool) -> Iterator[Block]:
    columns = readings.values()
    rows = [["lost per 10,000 good", *map(_format_lost, columns)]]
    rows += [[key, *(_format_rate(reading.rates[key]) for reading in columns)] for key in RATES]
    if any(reading.messages for reading in columns):
        rows += [
            [title, *(_format_count(getattr(r, name)) for r in columns)]
            for name, title in _COUNTS.items()
        ]
    yield Heading("What fits the figures as printed")
    yield Table(["", *readings], rows)
    if keys := [key for key in RATES if any(key in reading.intervals for reading in columns)]:
        limits = [
            [key, *(_format_rate(reading.intervals.get(key)) for reading in columns)]
            for key in keys
        ]
        title = (
            "What a test of that size can tell, at "
            f"{numbers.format_given_percent(level)} confidence"
        )
        yield from make_section(title, lambda: [Table(["", *readings], limits)], fits=has_room)


def _prevalence_hint(all_claims: Iterable[VendorClaims]) -> Iterator[Text]:
    if any(
        len(vendor_claims.possible_meanings()) > 1 and vendor_claims.spam_share is None
        for vendor_claims in all_claims
    ):
        yield Text(
            f"To turn each meaning into good mail lost, give the {format_option('prevalence')}."
        )


def _format_trials(claim_tests: Iterable[ClaimTest]) -> str:
    return join_with_and(
        [
            f"{t.claim} (yours is {numbers.format_value(find_measure(t.measure), t.value)})"
            for t in claim_tests
        ]
    )


def _describe_trials(audit: AuditFindings) -> Iterator[str]:
    """Say whether the user's results support the claim.

    Every figure must be supported, under every possible meaning of its false-positive rate.
    """
    if audit.contradicted:
        refuted = _format_trials(audit.contradicted)
        yield f"The claim does not stand: your own results contradict {refuted}."
        return
    if because := next(filter(None, (test.because for test in audit.claim_tests)), None):
        yield f"Your own results cannot bear the claim out: {because}"
        return
    by_outcome: dict[str, list[ClaimTest]] = {}
    for test in audit.claim_tests:
        by_outcome.setdefault(test.outcome, []).append(test)
    if by_outcome.keys() == {"supported"}:
        if audit.vendor_claims.consistent:
            stands = "stands: "
        else:
            stands = "does not stand, though "
        yield f"The claim {stands}your own results support {_format_trials(audit.claim_tests)}."
    elif by_outcome:
        verbs = {
            "contradicted": "contradict",
            "too few to tell": "are too few to tell of",
            "supported": "support",
        }
        clauses = [
            f"{verb} {_format_trials(by_outcome[o])}"
            for o, verb in verbs.items()
            if o in by_outcome
        ]
        summary = "; they ".join(clauses)
        if audit.vendor_claims.consistent:
            state = "is neither borne out nor refuted:"
        else:
            state = "fails, and"
        yield f"The claim {state} your own results {summary}."


def _loss_chart(readings: Mapping[str, Reading]) -> Iterator[Chart]:
    spans = {name: r.lost_per_10000 for name, r in readings.items() if _format_lost(r) != _UNKNOWN}
    unknown = [name for name in readings if name not in spans]
    rows = {
        name: (
            Estimate(value=sum(span) / 2, low=span[0], high=span[1]),
            0,
            _format_lost(readings[name]),
        )
        for name, span in spans.items()
        if span
    }
    if len(rows) > 1:
        caption = "The range is what the figures, as printed, allow."
        if unknown:
            caption += f" They allow any loss at all for: {'; '.join(unknown)}."
        yield charts.interval_chart("Good mail lost, per 10,000", caption, rows, as_percent=False)


def _trial_chart(test: ClaimTest, level: float) -> Chart:
    measure = find_measure(test.measure)
    claimed = Estimate(value=test.worst, low=test.worst, high=test.worst)
    yours = Estimate(value=test.value, low=test.low, high=test.high)
    rows = {
        "claimed, at worst": (claimed, 1, numbers.format_value(measure, test.worst)),
        "your own results": (yours, 0, numbers.format_value(measure, test.value)),
    }
    caption = f"Yours has its {numbers.format_given_percent(level)} interval."
    return charts.interval_chart(
        f"The claim {test.claim}", caption, rows, as_percent=measure.as_percent
    )


class AuditPage(Page[AuditFindings]):
    def extra_notes(self) -> Iterator[Note]:
        yield from (
            Note("ask-vendor", f"Ask: {q}") for q in self.findings.vendor_claims.list_questions()
        )
        if result := self.findings.user_result:
            yield from filter_notes({result.name: result})

    def title(self) -> str:
        return f"Audit of {', '.join(self.findings.vendor_claims.figures())}"

    def conclusion(self) -> str:
        vendor_claims = self.findings.vendor_claims
        sentences = list(_describe_trials(self.findings))
        if not sentences or not vendor_claims.consistent or vendor_claims.fp_rate:
            sentences.append(_describe_consistency(vendor_claims))
        sentences += _warn_if_test_too_small(vendor_claims)
        if len(sentences) == 1 and vendor_claims.consistent and not self.findings.claim_tests:
            sentences += _describe_loss(_consistent_readings(vendor_claims).values())
        return " ".join(sentences)

    def evidence(self) -> Iterator[Block]:
        audit, vendor_claims = self.findings, self.findings.vendor_claims
        readings = _consistent_readings(vendor_claims)
        if claim_tests := audit.claim_tests:
            yield _trial_chart((audit.contradicted or claim_tests)[0], vendor_claims.level)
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
                for t in claim_tests
            ]
            yield from (Heading("Against your own results"), Table(["claim", "", "yours"], rows, 2))
        else:
            yield from _loss_chart(readings)
        if readings:
            yield from _range_blocks(readings, vendor_claims.level, has_room=not claim_tests)
        yield from _prevalence_hint([vendor_claims])


class VendorsPage(Page[VendorFindings]):
    def extra_notes(self) -> Iterator[Note]:
        vendors_by_question: dict[str, list[str]] = {}
        for name, vendor in self.findings.vendors.items():
            for question in vendor.list_questions():
                vendors_by_question.setdefault(question, []).append(name)
        return (
            Note("ask-vendor", f"Ask {', '.join(w)}: {q}") for q, w in vendors_by_question.items()
        )

    def title(self) -> str:
        return f"Audit of {numbers.pluralize(len(self.findings.vendors), 'vendor')}"

    def conclusion(self) -> str:
        vendors = self.findings.vendors
        inconsistent = [name for name, vendor in vendors.items() if not vendor.consistent]
        vague = [name for name, vendor in vendors.items() if len(vendor.possible_meanings()) > 1]
        sentences = ["Each vendor's figures can all be true."]
        if inconsistent:
            sentences = [f"The figures of {join_with_and(inconsistent, DOZEN)} cannot all be true."]
        if vague:
            sentences.append(
                f"The false-positive rate of {join_with_and(vague, DOZEN)} could mean "
                "more than one "
                "thing, so ask before you compare."
            )
        if undersized := [
            name for name, vendor in vendors.items() if any(_warn_if_test_too_small(vendor))
        ]:
            sentences.append(
                f"The test of {join_with_and(undersized, DOZEN)} is too small for what it claims."
            )
        return " ".join(sentences)

    def evidence(self) -> Iterator[Block]:
        vendors = self.findings.vendors
        fitting = [
            (n, m, r)
            for n, vendor in vendors.items()
            for m, r in _consistent_readings(vendor).items()
        ]
        yield from _loss_chart(
            {f"{n}, {m}".removesuffix(", "): r for n, m, r in fitting[: 2 * DOZEN]}
        )
        verdicts = {
            name: [_describe_consistency(claims), *_warn_if_test_too_small(claims)]
            for name, claims in vendors.items()
        }
        yield BulletList([f"{name}: {' '.join(sentences)}" for name, sentences in verdicts.items()])
        rows: list[list[str | Figure]] = [
            [
                Figure(name, meaning),
                _format_rate(r.rates["sensitivity"]),
                _format_lost(r),
                _format_rate(r.intervals.get("fpr")),
            ]
            for name, meaning, r in fitting
        ]
        if rows:
            titles = ("good mail lost, per 10,000", "fpr, allowing for the test's size")
            yield Heading("Side by side, in one definition")
            yield Table(["", "spam stopped", *titles], rows)
        yield from _prevalence_hint(vendors.values())


def make_audit_page(
    findings: AuditFindings | VendorFindings, show_details: bool = False
) -> AuditPage | VendorsPage:
    if isinstance(findings, AuditFindings):
        return AuditPage(findings, show_details)
    return VendorsPage(findings, show_details)
