"""Renaming and splitting of labels, and derivation of verdicts and scores."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from fourfold.errors import InputError, Note, format_list, format_option
from fourfold.labels import class_scores, label_sets
from fourfold.labels.classes import Classes, resolve_labels
from fourfold.labels.conventions import Relabelling
from fourfold.sources.plan import ReadPlan
from fourfold.sources.source import (
    DerivedSource,
    ExtraColumns,
    Renaming,
    RolesByFilter,
    Source,
    has_class_scores,
)
from fourfold.tally.class_matrix import ClassMatrix
from fourfold.tally.rows import Categorical, Floats, Label, Rounding, Rows

if TYPE_CHECKING:
    import polars as pl

_ROLES = ("truth", "verdict")
_ROUNDING_SLACK = 1e-3  # fastText prints 1.00001 where it is sure


class RelabelledSource(DerivedSource):
    """A source with the `relabel`, `multi_label` and `confidence` options applied.

    It also derives verdicts from per-class scores.
    """

    def __init__(self, source: Source, plan: ReadPlan) -> None:
        super().__init__(source)
        self._plan, self._has_logits = plan, False
        self._relabelling, self._used = Relabelling(plan.relabel), set[str]()
        self._originals: dict[tuple[str, str, Label], Label] = {}
        self._classes: dict[str, Classes] = {}
        self.filters = {
            name: ("verdict", "score") if has_class_scores(roles) else roles
            for name, roles in source.filters.items()
        }

    def reading_notes(self) -> Iterator[Note]:
        yield from super().reading_notes()
        if self._has_logits:
            text = (
                "The two classes' scores are not probabilities, so each score and threshold here "
                "is the positive class's score less the other's."
            )
            yield Note("score-is-difference", text)
        if unused := [rule for rule in self._plan.relabel if rule not in self._used]:
            # The same call may be right for other days' data, so this is not an error.
            text = (
                f"{format_option('relabel')} had no effect: no truth or verdict matches "
                f"{format_list(unused)}."
            )
            yield Note("ignored-option", text, "warning")

    def _rename_classes(self, wide: ClassMatrix) -> ClassMatrix:
        names = self.map_labels(wide.labels)
        if not names:
            return wide
        new_names = {label: name for label in wide.labels if (name := names.get(label, label))}
        positions = {name: index for index, name in enumerate(dict.fromkeys(new_names.values()))}
        return wide.remap(
            {label: positions[name] for label, name in new_names.items()}, list(positions)
        )

    def _rename_labels(self, name: str, role: str, column: Categorical) -> Categorical:
        names = self.map_labels(column.used())
        if not names:
            return column
        self._originals |= {(name, role, new): old for old, new in names.items()}
        return column.renamed(lambda label: names.get(label, label))

    def _relabel(self, name: str, rows: Rows, roles: Sequence[str]) -> Rows:
        if separator := self._plan.multi_label:
            rows = label_sets.split_label_cells(rows, separator)
        single_label_roles = (
            role for role in _ROLES if role in rows.labels and role not in rows.wide
        )
        renamed = {
            role: self._rename_labels(name, role, rows.labels[role]) for role in single_label_roles
        }
        wide = {role: self._rename_classes(matrix) for role, matrix in rows.wide.items()}
        rows = replace(rows, labels={**rows.labels, **renamed}, wide=wide)
        if wide.keys() == {"score"}:
            self._has_logits |= class_scores.are_logits(wide["score"])
            return class_scores.add_top_class_verdicts(
                rows, self._plan.labels, self._plan.positive, self._plan.decimals
            )
        if self._plan.confidence is None or rows.score is None:
            return rows
        labels = {role: c for role, c in rows.labels.items() if role != "verdict" or role in roles}
        return replace(
            rows, labels=labels, score=self._confidence_to_scores(name, rows, rows.score)
        )

    def _resolve_classes(self, name: str, rows: Rows) -> Classes:
        """Return the two classes, cached from the first read, which covers all rows."""
        if name not in self._classes:
            with self.locate_errors(name):
                classes = resolve_labels(
                    rows.distinct(_ROLES), self._plan.positive, self._plan.labels
                )
            if len(classes.names) != 2:
                cause = f"this needs exactly two classes, but there are {len(classes.names)}"
                raise InputError(cause, "Leave it out.", format_option("confidence"))
            if classes.positive is None:
                cause = f"neither of {format_list(classes.names)} is a known word for spam"
                raise InputError(
                    cause, f"Name the positive class with {format_option('positive')}."
                )
            self._classes[name] = classes
        return self._classes[name]

    def _confidence_to_scores(self, name: str, rows: Rows, confidence: Floats) -> Floats:
        """Convert the confidence in each verdict to the positive class's probability."""
        is_bad = (confidence < 0) | (confidence > 1 + _ROUNDING_SLACK)
        if is_bad.any():
            cause = f"{confidence[is_bad].max():g} is not a probability from 0 to 1"
            remedy = (
                "Write percentages with a % sign. Give any other number as "
                f"{format_option('score')}."
            )
            raise InputError(cause, remedy, format_option("confidence"))
        classes = self._resolve_classes(name, rows)
        meanings = classes.meanings["verdict"]
        predicted = rows.labels["verdict"].lookup(lambda label: meanings.get(label, -1))
        probability = np.where(predicted < 0, np.nan, np.minimum(confidence, 1))
        if rows.copies @ (probability < 0.5) > rows.copies.sum() / 5:
            raise InputError(
                "many of these are below one half, and so would favour the other verdict",
                "If each is the probability of the positive class, give them as "
                f"{format_option('score')}.",
                format_option("confidence"),
            )
        decimals = np.finfo(probability.dtype).precision
        scores = np.where(
            predicted == classes.positive, probability, (1 - probability).round(decimals)
        )
        rounding = Rounding.from_decimals(self._plan.decimals, 1)
        return np.asarray(rounding.apply(scores, np.where) if rounding else scores)

    def _required_roles(self, wanted: RolesByFilter) -> RolesByFilter:
        if self._source.is_wide:
            return {name: self._source.filters[name] for name in wanted}
        if self._plan.confidence is None:
            return wanted
        return {
            name: self.filters[name] if "score" in roles else roles
            for name, roles in wanted.items()
        }

    def rows(self, wanted: RolesByFilter) -> dict[str, Rows]:
        return self._relabel_all(self._source.rows(self._required_roles(wanted)), wanted)

    def iter_filter_rows(self, wanted: RolesByFilter) -> Iterator[tuple[str, Rows]]:
        for name, rows in self._source.iter_filter_rows(self._required_roles(wanted)):
            yield name, self._relabel_all({name: rows}, wanted)[name]

    def _relabel_all(self, by_filter: Mapping[str, Rows], wanted: RolesByFilter) -> dict[str, Rows]:
        relabelled = {
            name: self._relabel(name, rows, wanted[name]) for name, rows in by_filter.items()
        }
        if not any("truth" in rows.wide for rows in relabelled.values()):
            return relabelled
        plan = self._plan
        names = label_sets.collect_label_names(
            (matrix for r in relabelled.values() for matrix in r.wide.values()), plan.labels
        )
        for rows in relabelled.values():
            label_sets.check_sets(rows, plan.labels, plan.positive)
        return {
            name: label_sets.add_exact_match_verdicts(rows, names, plan.threshold)
            for name, rows in relabelled.items()
        }

    def batches(
        self, wanted: RolesByFilter, beside: ExtraColumns
    ) -> Iterator[tuple["pl.DataFrame", dict[str, Rows]]]:
        for about, batch in self._source.batches(self._required_roles(wanted), beside):
            yield about, self._relabel_all(batch, wanted)

    def table(self, rename: Renaming | None = None) -> "pl.LazyFrame":
        return self._source.table(self.map_labels)

    def map_labels(self, labels: Sequence[Label]) -> dict[Label, Label]:
        self._used |= self._relabelling.used_by(labels)
        return self._relabelling.map_labels(labels)

    def locate(self, name: str, role: str, label: Label) -> str:
        return self._source.locate(name, role, self._originals.get((name, role, label), label))
