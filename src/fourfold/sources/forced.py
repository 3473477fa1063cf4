"""Verdicts that no threshold changes, as from a block list, an allow list or a forced action.

Their scores become infinite, so that every threshold gives them the verdict that they have today.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from fourfold.errors import Note, format_empty_option
from fourfold.labels.vocabulary import IS_SPAM, MAIL, REJECTED, to_vocabulary_word
from fourfold.sources.source import ONLY_FILTER, DerivedSource, ExtraColumns, RolesByFilter, Source
from fourfold.tally.rows import Categorical, Floats, Ints, Label, Mask, Rows, chunk_slices
from fourfold.tally.scores import Scores

if TYPE_CHECKING:
    import polars as pl

_NEARLY_ALL = 0.9
_FAIR_SHARE = 0.25  # the least share of flags that outscore all delivered mail, if scores decide


def _fit_threshold(score: Floats, copies: Ints, is_strict: Mask) -> float:
    """Return the threshold that best separates the `is_strict` rows, or -inf if none fits."""
    values, ranks = np.unique(score, return_inverse=True)
    strict, mild = (np.bincount(ranks, copies * side) for side in (is_strict, ~is_strict))
    misplaced = np.append(0, strict.cumsum()) + np.append(mild[::-1].cumsum()[::-1], 0)
    if misplaced.min() > (1 - _NEARLY_ALL) * copies.sum():
        return -np.inf
    return float(np.append(values, np.inf)[misplaced.argmin()])


def _estimate_flag_threshold(score: Floats, copies: Ints, is_flagged: Mask) -> float:
    """Estimate the score below which a flag must have been forced, or -inf if none was."""
    highest = score[~is_flagged].max()
    if score[is_flagged].min() >= highest:
        return -np.inf
    delivered = Scores.from_values(score[~is_flagged], copies[~is_flagged])
    level = _fit_threshold(score, copies, is_flagged)
    # A block list can flag so much that no level explains nearly all verdicts.
    if level == -np.inf and copies @ (score > highest) >= _FAIR_SHARE * (copies @ is_flagged):
        level = np.inf
    # Flags just below the level may come from per-user thresholds, or from an earlier setting.
    return min(level, float(np.nextafter(delivered.quantile(_NEARLY_ALL), np.inf)))


def _overlap(score: Floats, side: Ints) -> bool:
    """Return whether any flagged row (1) scores below a delivered one (0), in little memory."""
    lowest, highest = np.inf, -np.inf
    for part in chunk_slices(len(score)):
        flagged, delivered = (score[part].compress(side[part] == code) for code in (1, 0))
        lowest = np.fmin.reduce(flagged, initial=lowest)
        highest = np.fmax.reduce(delivered, initial=highest)
    return bool(lowest < highest)


def _estimate_min_scores(rows: Rows, score: Floats) -> dict[Label, float]:
    """Return the lowest score that explains each spam verdict.

    This is for tables that do not mark forced verdicts.
    """
    verdicts = rows.labels["verdict"]
    words = {label: to_vocabulary_word(label) for label in verdicts.used()}
    if not {*MAIL, "no action"} & set(words.values()):  # a model's verdicts need not follow scores
        return {}
    side = verdicts.lookup(lambda label: IS_SPAM.get(to_vocabulary_word(label), -1))
    has_rejects = bool(REJECTED & set(words.values()))
    if not (has_rejects or _overlap(score, side)):
        return {}
    usable = np.flatnonzero((side >= 0) & ~np.isnan(score))
    score, copies, is_flagged = score[usable], rows.copies[usable], side[usable] == 1
    if is_flagged.all() or not is_flagged.any():
        return {}
    to_flag = to_reject = _estimate_flag_threshold(score, copies, is_flagged)
    if has_rejects:
        to_reject = max(to_flag, _fit_threshold(score, copies, _is_rejected(verdicts)[usable]))
    flags = {label: word for label, word in words.items() if IS_SPAM.get(word)}
    return {label: to_reject if word in REJECTED else to_flag for label, word in flags.items()}


def _is_rejected(verdicts: Categorical) -> Mask:
    return np.asarray(verdicts.lookup(lambda label: to_vocabulary_word(label) in REJECTED) > 0)


class ForcedVerdictSource(DerivedSource):
    """A source in which forced verdicts have infinite scores."""

    def __init__(self, source: Source, sign: int) -> None:
        super().__init__(source)
        self.filters, self._sign = source.filters, sign
        self._lowest: dict[str, dict[Label, float]] = {}  # from the last full read
        # By filter: the forced flags and deliveries, and whether a column states them.
        self._counts: dict[str, tuple[int, int, bool]] = {}

    def reading_notes(self) -> Iterator[Note]:
        yield from super().reading_notes()
        for name, (flagged, delivered, is_stated) in self._counts.items():
            who = "The filter" if name == ONLY_FILTER else name
            text = (
                f"{who} flagged {flagged:,} messages and delivered {delivered:,} whatever their "
                "scores, as block lists, allow lists and forced actions do. They keep those "
                "verdicts at every threshold."
            )
            if not is_stated:
                text = (
                    f"{who} flagged {flagged:,} messages with no score high enough for that, as "
                    "block lists and forced actions do. They stay flagged at every threshold. To "
                    f"go by the scores alone, give {format_empty_option('verdict')}."
                )
            yield Note("forced-verdicts", text, "warning")

    def _required_roles(self, wanted: RolesByFilter) -> RolesByFilter:
        """Return `wanted` plus the roles that reveal forced verdicts."""
        needed = dict(wanted)
        for name, roles in wanted.items():
            if "score" not in roles:
                continue
            if name in self.with_forced:
                needed[name] = list(dict.fromkeys([*roles, "forced"]))
            elif "verdict" in self.filters[name]:
                needed[name] = list(dict.fromkeys([*roles, "verdict"]))
        return needed

    def _pin_scores(self, name: str, rows: Rows, roles: Sequence[str], *, is_whole: bool) -> Rows:
        """Set the scores of forced verdicts to infinity.

        Thresholds are estimated only if `is_whole`. A batch reuses those of the last full read.
        """
        if rows.score is None:
            return rows
        side: Ints = np.zeros(len(rows), np.int8)
        if is_stated := "forced" in rows.labels:
            directions = {True: 1, False: -1, None: 0}
            side = rows.labels["forced"].lookup(
                lambda label: directions[IS_SPAM.get(to_vocabulary_word(label))]
            )
        elif verdicts := rows.labels.get("verdict"):
            score = rows.score if self._sign > 0 else -rows.score
            if is_whole:
                self._lowest[name] = _estimate_min_scores(rows, score)
            if lowest := self._lowest.get(name):
                min_scores = np.array([lowest.get(label, -np.inf) for label in verdicts.labels])
                side[score < min_scores[verdicts.codes]] = 1
            is_unscored = np.isnan(score)
            if is_unscored.any() and not is_unscored.all():  # rejected before any rule ran
                side[is_unscored & _is_rejected(verdicts)] = 1
        unwanted = {"forced", "verdict"} - set(roles)
        labels = {role: column for role, column in rows.labels.items() if role not in unwanted}
        if not side.any():
            return replace(rows, labels=labels)
        if is_whole:
            flagged, delivered = (int(rows.copies @ (side == direction)) for direction in (1, -1))
            self._counts[name] = flagged, delivered, is_stated
        score = rows.score.copy()
        score[side != 0] = side[side != 0] * self._sign * np.inf
        return replace(rows, labels=labels, score=score)

    def rows(self, wanted: RolesByFilter) -> dict[str, Rows]:
        by_filter = self._source.rows(self._required_roles(wanted)).items()
        return {
            name: self._pin_scores(name, rows, wanted[name], is_whole=True)
            for name, rows in by_filter
        }

    def iter_filter_rows(self, wanted: RolesByFilter) -> Iterator[tuple[str, Rows]]:
        for name, rows in self._source.iter_filter_rows(self._required_roles(wanted)):
            yield name, self._pin_scores(name, rows, wanted[name], is_whole=True)

    def batches(
        self, wanted: RolesByFilter, beside: ExtraColumns
    ) -> Iterator[tuple["pl.DataFrame", dict[str, Rows]]]:
        for metadata, batch in self._source.batches(self._required_roles(wanted), beside):
            pinned = {
                name: self._pin_scores(name, rows, wanted[name], is_whole=False)
                for name, rows in batch.items()
            }
            yield metadata, pinned
