"""Ground truth, predictions and scores given as arrays."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fourfold.errors import InputError, format_option
from fourfold.labels.vocabulary import MISSING, fold_label, normalize_label
from fourfold.labels.votes import count_votes
from fourfold.options import capabilities
from fourfold.sources.arrays.annotators import holds_votes, read_votes
from fourfold.sources.arrays.matrices import holds_sets, is_wide, read_class_scores, read_label_sets
from fourfold.sources.arrays.values import (
    as_column,
    as_numbers,
    encode_labels,
    list_ordered_categories,
)
from fourfold.sources.numbers import (
    WEIGHTS,
    check_count_total,
    check_weight_range,
    mark_invalid_counts,
    mark_invalid_weights,
    refuse_no_stratum,
    unmatched_replicates_error,
)
from fourfold.sources.plan import ReadPlan
from fourfold.sources.source import (
    CLASS_ROLE_PREFIX,
    ONLY_FILTER,
    ROW_CAPABILITIES,
    ExtraColumns,
    GroupColumn,
    RolesByFilter,
    Source,
)
from fourfold.tally.class_matrix import ClassMatrix
from fourfold.tally.rows import (
    ITEM_ROLE,
    RUN_ROLES,
    VOTES_ROLE,
    Categorical,
    Floats,
    Ints,
    Label,
    Rounding,
    Rows,
    cross_columns,
)

if TYPE_CHECKING:
    import polars as pl

_FLOAT16_MAX = float(np.finfo(np.float16).max)


def _refuse_lazy_frames(plan: ReadPlan) -> None:
    for option, values in vars(plan).items():
        if type(values).__name__ == "LazyFrame":
            remedy = f"Collect it, or give it as {format_option('data')} and name its columns."
            raise InputError("a lazy frame is no column of values", remedy, option)


class ArraySource(Source):
    """A source whose columns are in-memory array-likes, paired by position."""

    available = ROW_CAPABILITIES | {capabilities.COLUMNS, capabilities.KEYS}

    def __init__(self, plan: ReadPlan) -> None:
        _refuse_lazy_frames(plan)
        self._plan, self._index = plan, _get_index(plan.truth)
        self._shared: dict[str, Categorical] = {}
        predictions = plan.score if plan.verdict is None else plan.verdict
        has_votes = holds_votes(
            plan.truth, _split_by_filter(predictions, is_frame_of_filters=False).values()
        )
        has_wide_truth = is_wide(plan.truth) and not has_votes
        verdicts = _split_by_filter(plan.verdict, is_frame_of_filters=not has_wide_truth)
        if plan.joins_filters and is_wide(verdicts.get(ONLY_FILTER)) and len(verdicts) == 1:
            remedy = 'Give a mapping, such as {"old": verdicts, "new": verdicts}.'
            raise InputError("the filters to compare have no names", remedy, "verdict")
        self.has_sets = has_wide_truth or any(map(holds_sets, verdicts.values()))
        self._sets: dict[str, ClassMatrix] = {}
        if has_votes:
            counted = count_votes(read_votes(plan.truth), plan.relabel, plan.labels)
            self._shared["truth"], self._shared[VOTES_ROLE] = counted
        else:
            self._shared["truth"] = self._read_truth()
        self._length = len(self._shared["truth"].codes)
        if not self._length:
            raise InputError("there are no rows", "Give at least one.", "truth")
        self._read_design()
        if groups := _split_group_columns(plan.by, self._length):
            self._shared["group"] = cross_columns(
                [encode_labels(self._as_aligned_column(g, "by"), "by") for g in groups],
                normalize_label,
            )
            self.group_columns = list(map(_describe_group_column, groups))
        self._rounding, self._counts = Rounding.from_decimals(plan.decimals, plan.sign), None
        if plan.count is not None:
            self._counts = _read_counts(self._as_aligned_column(plan.count, "count"))
        if strata := self._shared.get("stratum"):
            refuse_no_stratum(strata, self._shared["truth"], lambda _, row: f"strata[{row}]")
        self._weight = None
        if plan.weight is not None:
            self._weight = _read_weights(
                self._as_aligned_column(plan.weight, "weight"), self._shared["truth"]
            )
        self.has_own_strata = bool(strata)
        self._columns = self._read_filters(verdicts)
        self.filters = {name: list(roles) for name, roles in self._columns.items()}

    def _read_design(self) -> None:
        """Add the strata, clusters and runs to the shared columns."""
        plan, shared = self._plan, self._shared
        options = {"stratum": "strata", "cluster": "cluster", ITEM_ROLE: "id"}
        for role, option in (options | {role: role for role in RUN_ROLES}).items():
            values = getattr(plan, option)
            if not _is_declined(values) and (columns := _split_group_columns(values, self._length)):
                shared[role] = cross_columns(
                    [encode_labels(self._as_aligned_column(c, option), option) for c in columns],
                    normalize_label,
                )
        self.cluster_noun = "cluster" if "cluster" in shared else None
        if "replicate" in shared and ITEM_ROLE not in shared and plan.cluster is None:
            shared[ITEM_ROLE] = _number_items_by_position(shared["replicate"], shared["truth"])
        self._ids = shared.get(ITEM_ROLE)
        if self._ids and plan.cluster is None and len(self._ids.used()) < self._length:
            shared["cluster"] = self._ids
        if not shared.keys() & RUN_ROLES:
            shared.pop(ITEM_ROLE, None)

    def _read_truth(self) -> Categorical:
        plan = self._plan
        if not self.has_sets:
            truth = as_column(plan.truth, "truth")
            if len(truth):
                return encode_labels(truth, "truth")
            return Categorical((), np.empty(0, np.intp))
        present, self._sets["truth"], self._is_matrix = read_label_sets(
            plan.truth, plan.labels, "truth"
        )
        return present

    def _read_verdict_sets(self, values: Any) -> tuple[Categorical, ClassMatrix]:
        true_sets = self._sets["truth"]
        labels = self._plan.labels or (true_sets.labels if self._is_matrix else None)
        present, sets, is_matrix = read_label_sets(values, labels, "verdict")
        if (
            is_matrix
            and not (labels or hasattr(values, "columns"))
            and set(true_sets.labels) - set(sets.labels)
        ):
            cause = "the columns of this matrix have no labels"
            raise InputError(
                cause, f"Give them in column order as {format_option('labels')}.", "verdict"
            )
        self._refuse_misaligned(values, len(present.codes), "verdict")
        return present, sets

    def _read_class_scores(self, values: Any) -> ClassMatrix:
        true_sets = self._sets.get("truth")
        classes = (
            true_sets.labels
            if true_sets
            else [normalize_label(label) for label in self._shared["truth"].used()]
        )
        scores = read_class_scores(
            values, self._plan.labels, classes, bool(true_sets and self._is_matrix)
        )
        self._refuse_misaligned(values, len(scores.values), "score")
        return scores

    def _read_filters(self, verdicts: Mapping[Any, Any]) -> dict[str, dict[str, Any]]:
        """Return each filter's verdicts and scores, keyed by filter name and role."""
        plan, columns = self._plan, dict[str, dict[str, Any]]()
        for name, values in verdicts.items():
            column = (
                self._read_verdict_sets(values)
                if self.has_sets
                else self._as_aligned_column(values, "verdict")
            )
            columns[str(name)] = {"verdict": column}
        score = plan.score if plan.confidence is None else plan.confidence
        for name, values in _split_by_filter(
            score, is_frame_of_filters=self._has_column_per_filter(score)
        ).items():
            by_role = columns.setdefault(str(name), {})
            if is_wide(values):
                by_role[CLASS_ROLE_PREFIX] = self._read_class_scores(values)
            else:
                by_role["score"] = self._as_aligned_column(values, "score")
        if not columns:
            remedy = f"Give {format_option('verdict')}, {format_option('score')} or both."
            raise InputError("there is ground truth, but there are no predictions", remedy)
        if plan.confidence is not None and any(len(r) < 2 for r in columns.values()):
            cause = "each confidence needs a matching verdict"
            raise InputError(
                cause, f"Give both {format_option('verdict')} and {format_option('confidence')}."
            )
        return columns

    def _has_column_per_filter(self, score: Any) -> bool:
        """Return whether a frame of scores has a column per filter, and not per class."""
        if not self._plan.searches_thresholds or not hasattr(score, "columns"):
            return self._plan.joins_filters
        classes = set(map(fold_label, self._plan.labels or self._shared["truth"].used())) - MISSING
        return not classes <= set(map(fold_label, score.columns))

    def _as_aligned_column(self, values: object, role: str) -> NDArray[Any]:
        if role == "verdict" and is_wide(values):
            remedy = (
                f"Give class scores as {format_option('score')}. For several trials, give a row "
                f"for each, and its {format_option('replicate')}."
            )
            raise InputError("this has several values for each item", remedy, role)
        array = as_column(values, role)
        self._refuse_misaligned(values, len(array), role)
        return array

    def _refuse_misaligned(self, values: object, length: int, role: str) -> None:
        if length != self._length:
            cause = f"there are {length:,} values, but {self._length:,} truths"
            raise InputError(cause, "Give one for each row, in the same order.", role)
        index = _get_index(values)
        if index is not None and self._index is not None and _is_reordered(index, self._index):
            raise InputError(
                "this Series has the same index as the truth, in another order",
                "Align them with reindex or, to pair them by position, give .to_numpy().",
                role,
            )

    def rows(self, wanted: RolesByFilter) -> dict[str, Rows]:
        rows = {}
        for name, roles in wanted.items():
            columns, labels, wide = self._columns[name], dict(self._shared), dict(self._sets)
            if CLASS_ROLE_PREFIX in roles:
                wide["score"] = columns[CLASS_ROLE_PREFIX]
            if "verdict" in roles and self.has_sets:
                labels["verdict"], wide["verdict"] = columns["verdict"]
            elif "verdict" in roles:
                labels["verdict"] = encode_labels(columns["verdict"], "verdict")
            score = None
            if "score" in roles:
                score = _read_scores(columns["score"], self._plan.threshold)
                if self._rounding:
                    score = self._rounding.apply(score, np.where)
            filter_rows = Rows(labels, score, self._counts, self._weight)
            if wide or VOTES_ROLE in labels or not filter_rows.is_plain:
                # The result keeps these rows, so copy them.
                filter_rows = replace(deepcopy(filter_rows), wide=wide)
            if self._counts is None or self._counts.all():
                rows[name] = filter_rows
            else:
                rows[name] = filter_rows.take(self._counts > 0)
        return rows

    def batches(
        self, wanted: RolesByFilter, beside: ExtraColumns
    ) -> Iterator[tuple["pl.DataFrame", dict[str, Rows]]]:
        """Yield all the rows at once. An item's id is by default its index, or its position."""
        import polars as pl

        if self._ids:
            ids = pl.Series(self._ids.labels, dtype=pl.String).gather(self._ids.codes)
        elif self._index is not None:
            ids = pl.Series(map(str, self._index), dtype=pl.String)
        else:
            ids = pl.int_range(self._length, eager=True).cast(pl.String)
        if self._counts is not None:
            ids = ids.filter(self._counts > 0)
        yield ids.to_frame("id"), self.rows(wanted)

    def locate(self, name: str, role: str, label: Label) -> str:
        column = self._shared.get(role) or encode_labels(self._columns[name][role], role)
        return f"{role}[{np.argmax(column.codes == column.labels.index(label))}]"


def _describe_group_column(values: Any) -> GroupColumn:
    title = getattr(values, "name", None)
    order = list_ordered_categories(getattr(values, "dtype", None))
    return GroupColumn(fold_label(title) if isinstance(title, str) else "", order)


def _is_declined(values: object) -> bool:
    return isinstance(values, str) and not values


def _number_items_by_position(replicates: Categorical, truth: Categorical) -> Categorical:
    """Take the replicates to list the same items in the same order, if their truths agree."""
    sizes = np.unique(replicates.codes, return_counts=True)[1]
    if sizes.min() < sizes.max():
        raise unmatched_replicates_error("replicate")
    rows = np.argsort(replicates.codes, kind="stable").reshape(len(sizes), -1)
    if (truth.codes[rows] != truth.codes[rows[0]]).any():
        raise unmatched_replicates_error("replicate")
    position = np.empty(rows.size, np.int64)
    position[rows] = np.arange(rows.shape[1])
    return encode_labels(position, "id")


def _split_by_filter(given: Any, *, is_frame_of_filters: bool) -> Mapping[Any, Any]:
    """Return a mapping from filter name to values, given an array, a frame or a mapping."""
    if is_frame_of_filters and len(getattr(given, "columns", ())) > 1:
        return {name: given[name] for name in given.columns}
    by_name = given if isinstance(given, Mapping) else {ONLY_FILTER: given}
    return {name: values for name, values in by_name.items() if values is not None}


def _split_group_columns(by: Any, length: int) -> list[Any]:
    """Return the grouping columns in `by`: one column, several, or a tuple per row."""
    if isinstance(by, Mapping):
        return list(by.values())
    if hasattr(by, "columns"):
        return [by[name] for name in by.columns]
    if isinstance(by, np.ndarray) and by.ndim == 2:
        return list(by.T if len(by) == length else by)
    if not isinstance(by, list | tuple) or not by or not is_wide(by[:1]):
        return [] if by is None else [by]
    is_by_row = len(by) == length and (isinstance(by[0], tuple) or len(by[0]) != length)
    if is_by_row and len(set(map(len, by))) > 1:
        raise InputError("the rows differ in length", "Give every row the same keys.", "by")
    if not is_by_row:
        return list(by)
    return list(map(list, zip(*by, strict=True)))


def _get_index(values: object) -> Any:
    """Return the pandas index of `values`, or None. A list's `index` method is ignored."""
    index = getattr(values, "index", None)
    return index if hasattr(index, "equals") else None


def _is_reordered(one: Any, other: Any) -> bool:
    return not one.equals(other) and bool(one.isin(other).all() and other.isin(one).all())


def _read_scores(values: NDArray[Any], threshold: float | None) -> Floats:
    if values.dtype == np.float32:
        return values
    scores = as_numbers(values, "score")
    if values.dtype == np.float16 and threshold is not None and abs(threshold) < _FLOAT16_MAX:
        # NumPy rounds the threshold to the array's type, so these scores are equal to it.
        scores[values == threshold] = threshold
    return scores


def _read_counts(values: NDArray[Any]) -> Ints:
    counts = as_numbers(values, "count")
    bad = mark_invalid_counts(counts)
    if bad.any():
        raise InputError(
            f"{values[bad][0]} is not a count",
            "A count is a whole number of identical rows, 0 or more.",
            f"count[{np.argmax(bad)}]",
        )
    return check_count_total(counts.astype(np.int64), "count")


def _read_weights(values: NDArray[Any], truth: Categorical) -> Floats:
    weights = as_numbers(values, "weight")
    bad = mark_invalid_weights(weights, truth)
    if bad.any():
        raise InputError(f"{values[bad][0]} is not a weight", WEIGHTS, f"weight[{np.argmax(bad)}]")
    return check_weight_range(weights, "weight")
