"""Everything that is kept of one filter's results."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from fourfold.tally.rows import CACHE_SIZED, Floats, Label, Mask, Rows
from fourfold.tally.scores import Scores

_WORTH_THREADS = 200_000
_FEW_LABELS = 8


@dataclass(frozen=True, slots=True, kw_only=True)
class Counts:
    """The fourfold table. Positive means spam; `tn` is None where it is unknown."""

    tp: int
    fp: int
    fn: int
    tn: int | None = None

    def __add__(self, other: "Counts") -> "Counts":
        tn = None if self.tn is None or other.tn is None else self.tn + other.tn
        return Counts(tp=self.tp + other.tp, fp=self.fp + other.fp, fn=self.fn + other.fn, tn=tn)


@dataclass(frozen=True)
class Tally:
    """Labels stay as they were written, so that tallies add before anything is interpreted."""

    matrix: Rows  # the distinct pairs of truth and verdict, or the truths alone
    scores: Mapping[Label, Scores] | None = None  # by truth
    groups: Mapping[Label, "Tally"] = field(default_factory=dict)
    campaigns: Rows | None = None  # the rows themselves, where they have campaigns

    @classmethod
    def of(cls, rows: Rows) -> "Tally":
        matrix = rows.distinct([role for role in ("truth", "verdict") if role in rows.labels])
        groups, campaigns = {}, rows if "campaign" in rows.labels else None
        if "group" in rows.labels:
            groups = {label: cls.of(_ungrouped(part)) for label, part in rows.split("group")}
        return cls(matrix, _scores_by_truth(rows, matrix), groups, campaigns)

    @property
    def has_verdict(self) -> bool:
        return "verdict" in self.matrix.labels

    @property
    def parts(self) -> list[str]:
        """What was tallied, in words. Only tallies of the same parts add."""
        held = {
            "verdicts": self.has_verdict,
            "scores": self.scores is not None,
            "groups": self.groups,
            "campaigns": self.campaigns is not None,
        }
        return [part for part, present in held.items() if present]

    def __add__(self, other: "Tally") -> "Tally":
        scores = None
        if self.scores is not None and other.scores is not None:
            both = (self.scores, other.scores)
            scores = {
                label: Scores.merged([part[label] for part in both if label in part])
                for label in {**self.scores, **other.scores}
            }
        groups = dict(self.groups)
        for label, tally in other.groups.items():
            groups[label] = groups[label] + tally if label in groups else tally
        matrix = (self.matrix + other.matrix).distinct(list(self.matrix.labels))
        campaigns = self.campaigns and other.campaigns and self.campaigns + other.campaigns
        return Tally(matrix, scores, groups, campaigns)


def _ungrouped(rows: Rows) -> Rows:
    labels = {role: column for role, column in rows.labels.items() if role != "group"}
    return Rows(labels, rows.score, rows.counts)


def _compress(values: Floats, chosen: Mask) -> Floats:
    """`values[chosen]`, in pieces that stay in the processor's cache."""
    kept, end = np.empty(np.count_nonzero(chosen), values.dtype), 0
    for start in range(0, len(values), CACHE_SIZED):
        piece = values[start : start + CACHE_SIZED].compress(chosen[start : start + CACHE_SIZED])
        kept[end : end + len(piece)] = piece
        end += len(piece)
    return kept


def _scores_by_truth(rows: Rows, matrix: Rows) -> dict[Label, Scores] | None:
    score, truth = rows.score, rows.labels["truth"]
    if score is None:
        return None
    labels = matrix.labels["truth"].used()
    if len(labels) > _FEW_LABELS:
        parts = rows.split("truth")
        return {label: Scores.of(p.score, p.counts) for label, p in parts if p.score is not None}

    def scores_of(label: Label) -> Scores:
        chosen = truth.codes == truth.labels.index(label)
        counts = None if rows.counts is None else rows.counts[chosen]
        return Scores.of(_compress(score, chosen), counts)

    if len(rows) < _WORTH_THREADS:
        return {label: scores_of(label) for label in labels}
    with ThreadPoolExecutor(2) as pool:  # NumPy sorts outside the interpreter's lock
        return dict(zip(labels, pool.map(scores_of, labels), strict=True))
