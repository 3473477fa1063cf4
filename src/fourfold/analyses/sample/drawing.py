"""Draw a stratified sample of a live filter's mail for a person to label.

Mail is stratified by verdict, by score, and by an optional "hint": a column, such as another
filter's verdict, that suggests the true class.
"""

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from fourfold.analyses.findings import Findings
from fourfold.analyses.inputs import (
    make_provenance,
    make_read_plan,
    open_input,
    roles_to_read,
    verdict_roles,
)
from fourfold.analyses.measuring.reading import refuse_several
from fourfold.analyses.sample.classes import find_sample_classes
from fourfold.analyses.sample.hints import Hints
from fourfold.errors import InputError, Note, format_option
from fourfold.labels.classes import resolve_labels
from fourfold.labels.resolver import LabelResolver, RowOutcomes
from fourfold.options import capabilities
from fourfold.options.commands import SAMPLE
from fourfold.options.settings import Settings
from fourfold.sources.outputs import SHEET_FORMATS, Output
from fourfold.sources.sheets.classes import MAIL_CLASSES, OwnVerdict, format_classes
from fourfold.sources.sheets.codes import MOST_STRATA, RowCode
from fourfold.sources.sheets.sheet import write_sheet
from fourfold.sources.source import (
    CLASSES_COLUMN,
    EVIDENCE_COLUMN,
    ROW_CODE_COLUMN,
    ExtraColumns,
    ListedClasses,
    SamplingFrame,
    Source,
)
from fourfold.sources.tables.cells import split_rule_lists
from fourfold.stats.designs import strata
from fourfold.stats.designs.review import ReviewDesign
from fourfold.stats.designs.strata import Stratum
from fourfold.stats.estimate import MetricEvaluator
from fourfold.stats.registry import find_measure
from fourfold.tally.rows import Floats, Ints, Mask
from fourfold.tally.tally import Counts


def _forecast_intervals(
    drawn: Sequence[Stratum], error_rate: float, level: float
) -> dict[str, Any]:
    """Return the confidence bounds that the sheet would give at this verdict error rate."""
    marked = [replace(s, errors=round(error_rate * s.labelled)) for s in drawn]
    review = ReviewDesign(marked, sum(s.labelled for s in drawn))
    evaluator = MetricEvaluator(
        counts=Counts(**review.tables[0]._asdict()), design=review, level=level
    )
    rates = {key: evaluator.estimate(find_measure(key)) for key in ("fpr", "sensitivity")}
    figures = (*review.errors(level).items(), *rates.items())
    return {"wrong": error_rate} | {
        f"{key}_{end}": getattr(interval, end)
        for key, interval in figures
        for end in ("low", "high")
    }


@dataclass(frozen=True, kw_only=True)
class SampleFindings(Findings):
    """The size and strata of a sample that was drawn from `messages` messages."""

    size: int
    messages: int
    strata: Sequence[Stratum]
    classes: ListedClasses = MAIL_CLASSES
    verdicts: Sequence[int] = ()  # each stratum's, as an index into the classes
    history: str | None = None  # the one that it was drawn from, where its labels belong

    @property
    def sides(self) -> tuple[int, int]:
        """The numbers of delivered and of flagged messages."""
        flagged = sum(stratum.size for stratum in self.strata if stratum.flagged)
        return self.messages - flagged, flagged

    @cached_property
    def outlook(self) -> list[dict[str, Any]]:
        """The confidence bounds to expect at a few plausible error rates."""
        if not self.classes.is_binary:
            return []
        rates = (0, 0.02, 0.1) if self.size >= 200 else (0, 0.1)
        return [
            _forecast_intervals(self.strata, rate, self.settings_used["level"]) for rate in rates
        ]

    @property
    def is_focused(self) -> bool:
        """Whether `focus` changed the allocation. It cannot once a verdict is fully sampled."""
        _, flagged = strata.allocate_labels_by_verdict(self.size, *self.sides)
        return flagged != sum(stratum.labelled for stratum in self.strata if stratum.flagged)

    def forecast_without_focus(self, wrong: float) -> dict[str, Any]:
        """Return the bounds to expect at error rate `wrong` under the default allocation."""
        shares = strata.allocate_labels_by_verdict(self.size, *self.sides)
        even = map(Stratum, (False, True), self.sides, shares)
        return _forecast_intervals([s for s in even if s.size], wrong, self.settings_used["level"])

    def records(self) -> list[dict[str, object]]:
        names = () if self.classes is MAIL_CLASSES else (*self.classes.names, None)
        return [
            {"flagged": s.flagged, "size": s.size, "drawn": s.labelled}
            | ({} if s.hint is None else {"hint": s.hint})
            | ({"verdict": names[verdict]} if names else {})
            for s, verdict in zip(self.strata, self.verdicts, strict=True)
        ]

    def to_json_fields(self) -> dict[str, Any]:
        drawn = {"size": self.size, "messages": self.messages, "strata": self.records()}
        return drawn | {"outlook": self.outlook}


def _iter_batches(
    source: Source, settings: Settings, classes: ListedClasses, beside: ExtraColumns
) -> Iterator[tuple[pl.DataFrame, RowOutcomes, Floats]]:
    """Yield each batch's extra columns, outcomes and scores. A verdict indexes `classes`."""
    [name] = roles = verdict_roles(source, settings)
    for metadata, batch in source.batches(roles, beside):
        rows = batch[name]
        with source.locate_errors(name):
            pairs = rows.distinct([role for role in ("truth", "verdict") if role in rows.labels])
            resolved = resolve_labels(pairs, classes.positive, classes.names)
        if rows.score is None:
            scores = np.full(len(rows), np.nan)
        else:
            scores = rows.score * settings.sign
        outcomes = LabelResolver(resolved, settings).outcomes(rows)
        if classes is not MAIL_CLASSES and not classes.is_binary:
            order = np.array([*map(classes.names.index, resolved.names), len(classes.names)])
            outcomes = outcomes._replace(verdict=order[outcomes.verdict])
        yield metadata, outcomes, scores


def _list_verdicts(classes: ListedClasses) -> Sequence[int]:
    """Return the verdicts in the order of their strata: the delivered first, and no answer last."""
    return (1, 0) if classes.is_binary else range(len(classes.names) + 1)


def _fetch_rows(
    source: Source, settings: Settings, classes: ListedClasses, positions: Sequence[Ints]
) -> pl.DataFrame:
    """Return the rows at the given positions among those of each verdict."""
    frames, offsets = [], [0] * len(positions)
    starts = np.cumsum([0, *map(len, positions)])
    for metadata, outcomes, _ in _iter_batches(source, settings, classes, ExtraColumns.BLINDED):
        for side, verdict in enumerate(_list_verdicts(classes)):
            rows, at = np.flatnonzero(outcomes.verdict == verdict), positions[side] - offsets[side]
            here = np.flatnonzero((at >= 0) & (at < len(rows)))
            order = pl.Series(ROW_CODE_COLUMN, here + starts[side])
            # Copy through Python, so that these rows do not keep the whole batch in memory.
            picked = metadata[rows[at[here]]]
            frames.append(
                pl.DataFrame(picked.rows(), picked.schema, orient="row").with_columns(order)
            )
            offsets[side] += len(rows)
    return pl.concat(frames, how="diagonal").sort(ROW_CODE_COLUMN)


def _sheet_notes(sheet: pl.DataFrame, drawn: Sequence[Stratum]) -> Iterator[Note]:
    if unreadable := sum(stratum.labelled for stratum in drawn if not stratum.is_readable):
        text = (
            f"Of the drawn messages, {unreadable:,} are not stored. Label those by their sender "
            "and rules; for any that you skip, the intervals will allow for the worst."
        )
        yield Note("not-stored", text)
    if "subject" in sheet and not sheet["subject"].count() and unreadable < len(sheet):
        text = (
            "The sheet has no subjects. Look each message up by its id, or have review do so with "
            "--mailboxes."
        )
        yield Note("no-subjects", text)
    if "place" in sheet and sheet["place"].str.contains(r"(?i)junk|spam[/#]").any():
        text = (
            'The column "place" gives the verdict away. "fourfold review" does not show it; in a '
            "spreadsheet, hide it from whoever judges the mail."
        )
        yield Note("verdict-visible", text, level="warning")
    if (
        not unreadable
        and drawn[0].hint is not None
        and len({(s.flagged, s.hint) for s in drawn}) == len({s.flagged for s in drawn})
    ):
        text = "The hint tells nothing that the filter's verdicts do not, so it narrows nothing."
        yield Note("idle-hint", text)


class _VerdictGroup:
    """The messages with one verdict: their distances from the threshold, and their hints."""

    def __init__(self, verdict: int, flagged: bool) -> None:
        self.verdict, self._flagged, self.size = verdict, flagged, 0
        self._distances: list[Floats] = []
        self._hints: list[Ints] = []

    def add(self, scores: Floats, hints: Ints | None, mask: Mask) -> None:
        self.size += int(mask.sum())
        self._distances.append(scores[mask] if self._flagged else -scores[mask])
        if hints is not None:
            self._hints.append(hints[mask])

    def draw(
        self, labels: int, hints: Hints, random: np.random.Generator
    ) -> Iterator[tuple[Stratum, Ints]]:
        """Yield each stratum, with the positions drawn from it."""
        distance = np.concatenate(self._distances)
        self._distances.clear()
        if not self._hints or not self.size:
            for size, at in strata.draw_stratified_sample(distance, labels, random):
                yield Stratum(self._flagged, size, len(at)), at
            return
        numbers = np.concatenate(self._hints)
        kinds, sizes = hints.kinds(numbers, labels), np.bincount(numbers)
        shares = strata.allocate_labels(
            labels, [int(sizes[codes].sum()) for codes in kinds.values()]
        )
        for (name, codes), share in zip(kinds.items(), shares, strict=True):
            is_member = np.isin(np.arange(len(sizes)), codes)[numbers]
            for size, at in list(strata.draw_stratified_sample(distance[is_member], share, random)):
                stratum = Stratum(
                    self._flagged, size, len(at), hint=name, is_readable=hints.are_readable(codes)
                )
                yield stratum, np.flatnonzero(is_member)[at]


def _scan_population(
    source: Source, settings: Settings, classes: ListedClasses
) -> tuple[list[_VerdictGroup], Hints, Counter[str]]:
    """Return the mail of each verdict, the hint codes, and unsure and unscanned counts."""
    positive = classes.names.index(classes.positive) if classes.positive else None
    sides = [_VerdictGroup(verdict, verdict == positive) for verdict in _list_verdicts(classes)]
    hints, undecided = Hints(), Counter[str]()
    for metadata, outcomes, scores in _iter_batches(source, settings, classes, ExtraColumns.HINT):
        # float32 halves the memory. It may tie a few scores, but any banding is a valid design.
        scores = scores.clip(-1e38, 1e38).astype(np.float32)
        if "unreadable" in metadata:
            metadata = metadata.with_columns(hint=pl.coalesce("unreadable", "hint"))
        numbers = hints.numbered(metadata["hint"]) if "hint" in metadata else None
        for side in sides:
            side.add(scores, numbers, outcomes.verdict == side.verdict)
        undecided.update(unsure=int(outcomes.unsure.sum()), unscanned=int(outcomes.unscanned.sum()))
    return sides, hints, undecided


def _allocate_labels(
    sides: Sequence[_VerdictGroup], classes: ListedClasses, settings: Settings
) -> Sequence[int]:
    assert settings.size is not None
    sizes = [side.size for side in sides]
    if classes.is_binary:
        return strata.allocate_labels_by_verdict(settings.size, sizes[0], sizes[1], settings.focus)
    if settings.size < (least := sum(min(size, 2) for size in sizes)):
        cause = "two items of each verdict must be drawn"
        raise InputError(cause, f"Draw at least {least}.", format_option("size"))
    return strata.allocate_labels(min(settings.size, sum(sizes)), sizes)


def _shuffle_with_codes(
    rows: pl.DataFrame,
    drawn: SampleFindings,
    undecided: Counter[str],
    frame: SamplingFrame | None,
    order: Ints,
) -> pl.DataFrame:
    """Return the rows in `order`, with an empty truth and a code that records the design."""
    if len(drawn.strata) > MOST_STRATA:
        cause = f"a sheet has at most {MOST_STRATA} strata, and this would have {len(drawn.strata)}"
        raise InputError(cause, "Give a hint with fewer values, or none.", format_option("strata"))
    sheet_id, is_mail = zlib.crc32("".join(rows["id"]).encode()), drawn.classes is MAIL_CLASSES
    row_strata = [(number, s) for number, s in enumerate(drawn.strata) for _ in range(s.labelled)]
    codes = []
    for position, row in enumerate(order.tolist()):
        number, stratum = row_strata[row]
        design = number, stratum.flagged, stratum.size, undecided["unsure"], undecided["unscanned"]
        own = None if is_mail else OwnVerdict.among(drawn.classes, drawn.verdicts[number])
        index = position if frame else row
        code = RowCode(sheet_id, index, len(rows), *design, stratum.is_readable, frame, own)
        codes.append(str(code))
    truth = [pl.lit(None, pl.String).alias("truth")]
    if not is_mail:
        truth.append(pl.lit(format_classes(drawn.classes.names)).alias(CLASSES_COLUMN))
    return rows[order].select(
        *truth, pl.exclude(ROW_CODE_COLUMN), pl.Series(ROW_CODE_COLUMN, codes)
    )


def _add_subjects(rows: pl.DataFrame) -> pl.DataFrame:
    """Read the subjects from the mailboxes, for a history, which keeps none."""
    from fourfold.sources.mail.finding import read_subject

    subjects = [place and read_subject(place) for place in rows["place"]]
    column = pl.Series("subject", subjects, pl.String)
    return rows.clone().insert_column(rows.get_column_index("place"), column)


def draw_sample(settings: Settings) -> tuple[pl.DataFrame, SampleFindings]:
    """Return the rows of a review sheet in random order, and what was drawn."""
    assert settings.size is not None
    plan = replace(make_read_plan(settings), labels_role="hidden", sample_size=settings.size)
    source = open_input(plan, settings)
    source.require(capabilities.PLAIN_ROWS, "sample")
    refuse_several(source, f"Name one with {format_option('score')} or {format_option('verdict')}.")
    classes = find_sample_classes(source, settings)
    sides, hints, undecided = _scan_population(source, settings, classes)
    sizes = [side.size for side in sides]
    if not sum(sizes):
        raise InputError("there are no messages", "Check the input.", source.provenance.description)

    frame = source.stream.frame if source.stream else None
    # With one seed, each week's sample would have the same ranks, so errors would not cancel.
    seed = [settings.seed, *frame, *sizes] if frame else settings.seed
    random, drawn, verdicts, positions = np.random.default_rng(seed), [], [], []
    for side, share in zip(sides, _allocate_labels(sides, classes, settings), strict=True):
        bands = list(side.draw(share, hints, random))
        drawn += [stratum for stratum, _ in bands]
        verdicts += [side.verdict] * len(bands)
        positions.append(np.concatenate([np.empty(0, np.int64), *(at for _, at in bands)]))
    rows = _fetch_rows(source, settings, classes, positions)
    findings = SampleFindings(
        size=len(rows), messages=sum(sizes), strata=drawn, classes=classes, verdicts=verdicts
    )
    rows = _shuffle_with_codes(rows, findings, undecided, frame, random.permutation(len(rows)))
    if frame and "subject" not in rows:
        rows = _add_subjects(rows)
    if EVIDENCE_COLUMN in rows:
        names = split_rule_lists(pl.col(EVIDENCE_COLUMN)).list.sort().list.join(" ")
        has_any = rows[EVIDENCE_COLUMN].count()
        rows = rows.with_columns(names) if has_any else rows.drop(EVIDENCE_COLUMN)

    [roles] = roles_to_read(source, settings).values()
    available = [
        capabilities.SIZES,
        *({"score": capabilities.SCORES, "verdict": capabilities.VERDICTS}[r] for r in roles),
    ]
    notes = [*_sheet_notes(rows, drawn), *([frame.describe()] if frame else [])]
    return rows, replace(
        findings,
        history=str(source.provenance.paths[0]) if frame and frame.last_revision else None,
        settings_used=settings.record(SAMPLE) | {"output": str(settings.output)},
        provenance=make_provenance(source, settings, available, *notes),
    )


def sample(settings: Settings) -> SampleFindings:
    """Draw the sample, and write it as a review sheet."""
    if settings.size is None:
        raise InputError(
            "there is no size", "Give the messages you will read.", format_option("size")
        )
    target = Output(str(settings.output), SHEET_FORMATS, private=True, exclusive=True)
    target.check_name()
    rows, findings = draw_sample(settings)
    write_sheet(rows, replace(target, inputs=findings.provenance.paths))
    return findings
