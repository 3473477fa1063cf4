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
from fourfold.errors import InputError, Note, format_option
from fourfold.labels.classes import resolve_labels
from fourfold.labels.resolver import LabelResolver, RowOutcomes
from fourfold.labels.vocabulary import IS_SPAM, MISSING, fold_label, to_vocabulary_word
from fourfold.options import capabilities
from fourfold.options.commands import SAMPLE
from fourfold.options.settings import Settings
from fourfold.sources.outputs import SHEET_FORMATS, Output
from fourfold.sources.sheets.codes import RowCode
from fourfold.sources.sheets.sheet import write_sheet
from fourfold.sources.source import ROW_CODE_COLUMN, ExtraColumns, Source
from fourfold.stats.designs import strata
from fourfold.stats.designs.review import ReviewDesign
from fourfold.stats.designs.strata import Stratum
from fourfold.stats.estimate import MetricEvaluator
from fourfold.stats.registry import find_measure
from fourfold.tally.rows import Floats, Ints, Mask
from fourfold.tally.tally import Counts

MOST_VALUES = 20_000
_RARE = "(rare values)"
_BAND_QUANTILES = (0.02, 0.1, 0.5, 0.9, 0.98)  # Disagreements lie in a score's tails.


def _normalize_hint(cell: str) -> str:
    """Return "spam" or "ham" for a known label, "" if it is missing, or else the folded text."""
    word = to_vocabulary_word(cell)
    if word in IS_SPAM:
        return "spam" if IS_SPAM[word] else "ham"
    return "" if word in MISSING else fold_label(cell)


class Hints:
    """An encoder that gives each distinct hint value an integer code, in order of appearance."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def numbered(self, cells: pl.Series) -> Ints:
        """Return each cell's code. Fractional numbers are rounded first, to limit the codes."""
        figures = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        coarse = figures.round(4).round_sig_figs(3).cast(pl.String)
        cells = coarse.zip_with((figures % 1 != 0).fill_null(False), cells).fill_null("")
        for cell in cells.unique().sort():
            self._numbers.setdefault(cell, len(self._numbers))
        if len(self._numbers) > MOST_VALUES:
            cause = f"this column has more than {MOST_VALUES:,} values"
            raise InputError(
                cause, "A hint is a label, a score or a folder.", format_option("strata")
            )
        return cells.replace_strict(self._numbers, return_dtype=pl.UInt16).to_numpy()

    def kinds(self, numbers: Ints, most: int) -> dict[str, list[int]]:
        """Group the codes into at most `most` named categories, pooling the rarest."""
        sizes, cells = np.bincount(numbers), list(self._numbers)
        used = np.flatnonzero(sizes).tolist()
        names = _band_numeric_hints({code: cells[code] for code in used}, sizes) or {
            code: _normalize_hint(cells[code]) for code in used
        }
        kinds: dict[str, list[int]] = {}
        for code, name in names.items():
            kinds.setdefault(name, []).append(code)
        by_size = sorted(kinds, key=lambda name: (-sizes[kinds[name]].sum(), name))
        if len(by_size) > most:
            kinds[_RARE] = [code for name in by_size[most - 1 :] for code in kinds.pop(name)]
        return dict(sorted(kinds.items()))


def _band_numeric_hints(cells: dict[int, str], sizes: Ints) -> dict[int, str] | None:
    """Return each value's quantile band if the values are many distinct numbers, or else None."""
    filled = {code: cell for code, cell in cells.items() if _normalize_hint(cell)}
    figures = pl.Series(list(filled.values()), dtype=pl.String).cast(pl.Float64, strict=False)
    if figures.null_count() or len(figures) <= 2 * len(_BAND_QUANTILES):
        return None
    values, counts = figures.to_numpy(), sizes[list(filled)]
    order = np.argsort(values)
    middles = (counts[order].cumsum() - counts[order] / 2) / counts.sum()
    band = np.searchsorted(_BAND_QUANTILES, middles)[np.argsort(order)]
    names = {b: f"{values[band == b].min():g} to {values[band == b].max():g}" for b in set(band)}
    return dict.fromkeys(cells, "") | {code: names[b] for code, b in zip(filled, band, strict=True)}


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

    @property
    def sides(self) -> tuple[int, int]:
        """The numbers of delivered and of flagged messages."""
        flagged = sum(stratum.size for stratum in self.strata if stratum.flagged)
        return self.messages - flagged, flagged

    @cached_property
    def outlook(self) -> list[dict[str, Any]]:
        """The confidence bounds to expect at a few plausible error rates."""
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
        return [
            {"flagged": s.flagged, "size": s.size, "drawn": s.labelled}
            | ({} if s.hint is None else {"hint": s.hint})
            for s in self.strata
        ]

    def to_json_fields(self) -> dict[str, Any]:
        drawn = {"size": self.size, "messages": self.messages, "strata": self.records()}
        return drawn | {"outlook": self.outlook}


def _iter_batches(
    source: Source, settings: Settings, beside: ExtraColumns
) -> Iterator[tuple[pl.DataFrame, RowOutcomes, Floats]]:
    """Yield each batch's extra columns, outcomes and scores."""
    [name] = roles = verdict_roles(source, settings)
    for metadata, batch in source.batches(roles, beside):
        rows = batch[name]
        with source.locate_errors(name):
            classes = resolve_labels(rows.distinct(list(rows.labels)), None, ("spam", "ham"))
        if rows.score is None:
            scores = np.full(len(rows), np.nan)
        else:
            scores = rows.score * settings.sign
        yield metadata, LabelResolver(classes, settings).outcomes(rows), scores


def _verdict_masks(outcomes: RowOutcomes) -> tuple[Mask, Mask]:
    """Return masks of the delivered rows and of the flagged rows."""
    return outcomes.verdict == 1, outcomes.verdict == 0


def _fetch_rows(source: Source, settings: Settings, positions: Sequence[Ints]) -> pl.DataFrame:
    """Return the rows at the given positions among the delivered, then the flagged, messages."""
    frames, offsets = [], [0, 0]
    for metadata, outcomes, _ in _iter_batches(source, settings, ExtraColumns.BLINDED):
        for side, mask in enumerate(_verdict_masks(outcomes)):
            rows, at = np.flatnonzero(mask), positions[side] - offsets[side]
            here = np.flatnonzero((at >= 0) & (at < len(rows)))
            order = pl.Series(ROW_CODE_COLUMN, here + side * len(positions[0]))
            # Copy through Python, so that these rows do not keep the whole batch in memory.
            picked = metadata[rows[at[here]]]
            frames.append(
                pl.DataFrame(picked.rows(), picked.schema, orient="row").with_columns(order)
            )
            offsets[side] += len(rows)
    return pl.concat(frames, how="diagonal").sort(ROW_CODE_COLUMN)


def _sheet_notes(sheet: pl.DataFrame, drawn: Sequence[Stratum]) -> Iterator[Note]:
    if "subject" in sheet and not sheet["subject"].count():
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
    if drawn[0].hint is not None and len({(s.flagged, s.hint) for s in drawn}) == len(
        {s.flagged for s in drawn}
    ):
        text = "The hint tells nothing that the filter's verdicts do not, so it narrows nothing."
        yield Note("idle-hint", text)


class _VerdictGroup:
    """The messages with one verdict: their distances from the threshold, and their hints."""

    def __init__(self, flagged: bool) -> None:
        self._flagged, self.size = flagged, 0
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
        kinds, sizes = hints.kinds(numbers, strata.max_hint_strata(labels)), np.bincount(numbers)
        shares = strata.allocate_labels(
            labels, [int(sizes[codes].sum()) for codes in kinds.values()]
        )
        for (name, codes), share in zip(kinds.items(), shares, strict=True):
            is_member = np.isin(np.arange(len(sizes)), codes)[numbers]
            for size, at in list(strata.draw_stratified_sample(distance[is_member], share, random)):
                stratum = Stratum(self._flagged, size, len(at), hint=name)
                yield stratum, np.flatnonzero(is_member)[at]


def _scan_population(
    source: Source, settings: Settings
) -> tuple[list[_VerdictGroup], Hints, Counter[str]]:
    """Return the delivered and flagged mail, the hint codes, and unsure and unscanned counts."""
    sides, hints, undecided = [_VerdictGroup(False), _VerdictGroup(True)], Hints(), Counter[str]()
    for metadata, outcomes, scores in _iter_batches(source, settings, ExtraColumns.HINT):
        # float32 halves the memory. It may tie a few scores, but any banding is a valid design.
        scores = scores.clip(-1e38, 1e38).astype(np.float32)
        numbers = hints.numbered(metadata["hint"]) if "hint" in metadata else None
        for side, mask in zip(sides, _verdict_masks(outcomes), strict=True):
            side.add(scores, numbers, mask)
        undecided.update(unsure=int(outcomes.unsure.sum()), unscanned=int(outcomes.unscanned.sum()))
    return sides, hints, undecided


def _add_row_codes(
    rows: pl.DataFrame, drawn: Sequence[Stratum], undecided: Counter[str]
) -> pl.DataFrame:
    """Add an empty truth column, and a code that records each row's stratum and the design."""
    sheet_id, rest = (
        zlib.crc32("".join(rows["id"]).encode()),
        (undecided["unsure"], undecided["unscanned"]),
    )
    row_strata = [(number, s) for number, s in enumerate(drawn) for _ in range(s.labelled)]
    codes = [
        str(RowCode(sheet_id, row, len(rows), number, s.flagged, s.size, *rest))
        for row, (number, s) in enumerate(row_strata)
    ]
    truth = pl.lit(None, pl.String).alias("truth")
    return rows.select(truth, pl.exclude(ROW_CODE_COLUMN), pl.Series(ROW_CODE_COLUMN, codes))


def sample(settings: Settings) -> SampleFindings:
    """Draw the sample, and write it in random order as a review sheet."""
    output = str(settings.output)
    if settings.size is None:
        raise InputError(
            "there is no size", "Give the messages you will read.", format_option("size")
        )
    target = Output(output, SHEET_FORMATS, private=True, exclusive=True)
    target.check_name()
    source = open_input(replace(make_read_plan(settings), labels_role="hidden"), settings)
    source.require(capabilities.PLAIN_ROWS, "sample")
    refuse_several(source, f"Name one with {format_option('score')} or {format_option('verdict')}.")
    sides, hints, undecided = _scan_population(source, settings)
    delivered, flagged = (side.size for side in sides)
    if not delivered + flagged:
        raise InputError("there are no messages", "Check the input.", source.provenance.description)

    random, drawn, positions = np.random.default_rng(settings.seed), [], []
    shares = strata.allocate_labels_by_verdict(settings.size, delivered, flagged, settings.focus)
    for side, share in zip(sides, shares, strict=True):
        bands = list(side.draw(share, hints, random))
        drawn += [stratum for stratum, _ in bands]
        positions.append(np.concatenate([np.empty(0, np.int64), *(at for _, at in bands)]))
    rows = _add_row_codes(_fetch_rows(source, settings, positions), drawn, undecided)
    write_sheet(
        rows[random.permutation(len(rows))], replace(target, inputs=source.provenance.paths)
    )

    [roles] = roles_to_read(source, settings).values()
    available = [
        capabilities.SIZES,
        *({"score": capabilities.SCORES, "verdict": capabilities.VERDICTS}[r] for r in roles),
    ]
    return SampleFindings(
        size=len(rows),
        messages=delivered + flagged,
        strata=drawn,
        settings_used=settings.record(SAMPLE) | {"output": output},
        provenance=make_provenance(source, settings, available, *_sheet_notes(rows, drawn)),
    )
