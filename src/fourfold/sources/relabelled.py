"""A source with its labels split and renamed, and the verdicts or scores that it implies."""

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

    def notes_on_reading(self) -> Iterator[Note]:
        yield from super().notes_on_reading()
        if self._has_logits:
            text = (
                "The two classes' scores are no probabilities, so each score and threshold here is "
                "the positive class's score less the other's."
            )
            yield Note("score-is-difference", text)
        if unused := [rule for rule in self._plan.relabel if rule not in self._used]:
            # The same call may be right for other days' data, so this is no error.
            text = (
                f"{format_option('relabel')} had no effect: no truth or verdict matches "
                f"{format_list(unused)}."
            )
            yield Note("ignored-option", text, "warning")

    def _renamed_columns(self, wide: ClassMatrix) -> ClassMatrix:
        names = self._names_for(wide.labels)
        if not names:
            return wide
        new = {label: name for label in wide.labels if (name := names.get(label, label))}
        place = {name: at for at, name in enumerate(dict.fromkeys(new.values()))}
        return wide.moved({label: place[name] for label, name in new.items()}, list(place))

    def _renamed(self, name: str, role: str, column: Categorical) -> Categorical:
        names = self._names_for(column.used())
        if not names:
            return column
        self._originals |= {(name, role, new): old for old, new in names.items()}
        return column.renamed(lambda label: names.get(label, label))

    def _restated(self, name: str, rows: Rows, roles: Sequence[str]) -> Rows:
        if separator := self._plan.multi_label:
            rows = label_sets.split_label_cells(rows, separator)
        single = (role for role in _ROLES if role in rows.labels and role not in rows.wide)
        own = {role: self._renamed(name, role, rows.labels[role]) for role in single}
        wide = {role: self._renamed_columns(each) for role, each in rows.wide.items()}
        rows = replace(rows, labels={**rows.labels, **own}, wide=wide)
        if wide.keys() == {"score"}:
            self._has_logits |= class_scores.are_logits(wide["score"])
            return class_scores.add_top_class_verdicts(
                rows, self._plan.labels, self._plan.positive, self._plan.decimals
            )
        if self._plan.confidence is None or rows.score is None:
            return rows
        labels = {role: c for role, c in rows.labels.items() if role != "verdict" or role in roles}
        return replace(rows, labels=labels, score=self._scores(name, rows, rows.score))

    def _classes_of(self, name: str, rows: Rows) -> Classes:
        """Settled by the first reading, which is of all the rows."""
        if name not in self._classes:
            with self.placing_errors(name):
                found = resolve_labels(
                    rows.distinct(_ROLES), self._plan.positive, self._plan.labels
                )
            if len(found.names) != 2:
                cause = (
                    f"it gives a score only between two classes, and there are {len(found.names)}"
                )
                raise InputError(cause, "Leave it out.", format_option("confidence"))
            if found.positive is None:
                cause = f"neither of {format_list(found.names)} is a known word for spam"
                raise InputError(
                    cause, f"Name the positive class with {format_option('positive')}."
                )
            self._classes[name] = found
        return self._classes[name]

    def _scores(self, name: str, rows: Rows, confidence: Floats) -> Floats:
        is_bad = (confidence < 0) | (confidence > 1 + _ROUNDING_SLACK)
        if is_bad.any():
            cause = f"{confidence[is_bad].max():g} is no probability from 0 to 1"
            remedy = (
                "Write percentages with a % sign. Give any other number as "
                f"{format_option('score')}."
            )
            raise InputError(cause, remedy, format_option("confidence"))
        classes = self._classes_of(name, rows)
        meanings = classes.meanings["verdict"]
        given = rows.labels["verdict"].lookup(lambda label: meanings.get(label, -1))
        sure = np.where(given < 0, np.nan, np.minimum(confidence, 1))
        if rows.copies @ (sure < 0.5) > rows.copies.sum() / 5:
            raise InputError(
                "many of these are below one half, and so would favour the other verdict",
                "If each is the probability of the positive class, give them as "
                f"{format_option('score')}.",
                format_option("confidence"),
            )
        decimals = np.finfo(sure.dtype).precision
        scores = np.where(given == classes.positive, sure, (1 - sure).round(decimals))
        rounding = Rounding.of(self._plan.decimals, 1)
        return np.asarray(rounding.apply(scores, np.where) if rounding else scores)

    def _needed(self, wanted: RolesByFilter) -> RolesByFilter:
        if self._source.is_wide:
            return {name: self._source.filters[name] for name in wanted}
        if self._plan.confidence is None:
            return wanted
        return {name: self.filters[name] if "score" in own else own for name, own in wanted.items()}

    def rows(self, wanted: RolesByFilter) -> dict[str, Rows]:
        return self._each_restated(self._source.rows(self._needed(wanted)), wanted)

    def rows_apart(self, wanted: RolesByFilter) -> Iterator[tuple[str, Rows]]:
        for name, rows in self._source.rows_apart(self._needed(wanted)):
            yield name, self._each_restated({name: rows}, wanted)[name]

    def _each_restated(self, given: Mapping[str, Rows], wanted: RolesByFilter) -> dict[str, Rows]:
        found = {name: self._restated(name, rows, wanted[name]) for name, rows in given.items()}
        if not any("truth" in rows.wide for rows in found.values()):
            return found
        plan = self._plan
        names = label_sets.collect_label_names(
            (w for r in found.values() for w in r.wide.values()), plan.labels
        )
        for rows in found.values():
            label_sets.check_sets(rows, plan.labels, plan.positive)
        return {
            name: label_sets.add_exact_match_verdicts(rows, names, plan.threshold)
            for name, rows in found.items()
        }

    def batches(
        self, wanted: RolesByFilter, beside: ExtraColumns
    ) -> Iterator[tuple["pl.DataFrame", dict[str, Rows]]]:
        for about, batch in self._source.batches(self._needed(wanted), beside):
            yield about, self._each_restated(batch, wanted)

    def table(self, rename: Renaming | None = None) -> "pl.LazyFrame":
        return self._source.table(self._names_for)

    def _names_for(self, labels: Sequence[Label]) -> dict[Label, Label]:
        self._used |= self._relabelling.used_by(labels)
        return self._relabelling.of(labels)

    def locate(self, name: str, role: str, label: Label) -> str:
        return self._source.locate(name, role, self._originals.get((name, role, label), label))
