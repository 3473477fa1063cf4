"""The per-class section of a multiclass or multilabel report."""

import heapq
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple
from functools import partial
from itertools import islice

from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.errors import quote
from fourfold.render import numbers
from fourfold.render.document import (
    DOZEN,
    Block,
    Chart,
    Details,
    Figure,
    Heading,
    Table,
    Text,
    make_section,
)
from fourfold.render.numbers import format_count, format_inline, pluralize
from fourfold.render.parts import charts, class_charts
from fourfold.render.parts.headline import format_measure, format_subject
from fourfold.stats.registry import find_measure

_COLUMNS = {"ppv": "Precision", "sensitivity": "Recall", "f1": "F1"}
_GRID_WIDTH, _MOST_CONFUSIONS, _MOST_GROUP_TABLES = 80, 15, 30
_SCORE_COLUMNS = {"auc": "AUC", "average_precision": "Average precision"}
FEW = 5  # The confusion matrix of up to this many classes fits on the screen.
NO_CLASS = "(none)"


def _class_noun(result: ClassifierResult) -> str:
    return "label" if result.classes.several else "class"


def _sort_weakest_first(result: ClassifierResult) -> list[str]:
    """Sort classes by ascending F1, then by most errors. Classes with no support come last."""

    def strength(name: str) -> tuple[bool, float, float]:
        scores = result.by_class[name]
        errors = scores.counts.fp + scores.counts.fn
        return not scores.support, scores.counts.tp / (scores.counts.tp + errors or 1), -errors

    return sorted(result.by_class, key=strength)


def _describe_top_confusion(result: ClassifierResult) -> str:
    matrix, count, pair = result.matrix, 0, ("", "")
    for (truth, verdict), one_way in matrix.items():
        # The commoner way of a pair has at least half of its count.
        if 2 * one_way <= count or verdict is None or truth == verdict:
            continue
        if (both_ways := one_way + matrix.get((verdict, truth), 0)) > count:
            count, pair = both_ways, (truth, verdict)
    if not count or len(result.by_class) < 3:
        return ""
    one, other = (quote(name) for name in result.by_class if name in pair)
    return f", and it most often confuses {one} and {other} ({pluralize(count, 'item')})"


def describe_classes(result: ClassifierResult) -> Iterator[str]:
    accuracy = numbers.format_estimate(find_measure("accuracy"), result["accuracy"])
    if reason := result["accuracy"].undefined_because:
        yield f"How often it is right is not known: {reason}."
        return
    if result.classes.several:
        yield (
            f"{format_subject(result)} has a micro F1 of {format_measure(result, 'micro_f1')}, and "
            "gets all labels "
            f"right for {accuracy.text} of the items {accuracy.detail}."
        )
    else:
        yield f"{format_subject(result)} gets {accuracy.text} of the items right {accuracy.detail}."
    if result["accuracy"].value != 1 and len(result.by_class) > 1:
        weakest = _sort_weakest_first(result)[0]
        yield (
            f"On this sample its weakest {_class_noun(result)} is {quote(weakest)}, with an F1 of "
            f"{format_inline(find_measure('f1'), result.by_class[weakest]['f1'])}"
            f"{_describe_top_confusion(result)}."
        )


def _class_table(
    result: ClassifierResult, names: Iterable[str], columns: Mapping[str, str] = _COLUMNS
) -> Table:
    classes = ((name, result.by_class[name]) for name in names)
    rows: list[list[str | Figure]] = [
        [
            name,
            format_count(scores.support),
            *(numbers.format_estimate_or_reason(find_measure(key), scores[key]) for key in columns),
        ]
        for name, scores in classes
    ]
    return Table(["", "Items", *columns.values()], rows)


def _matrix_blocks(result: ClassifierResult) -> Iterator[Block]:
    if result.classes.several:
        tables = ((name, astuple(scores.counts)) for name, scores in result.by_class.items())
        yield Table(
            ["", "TP", "FP", "FN", "TN"], [[n, *map(format_count, cells)] for n, cells in tables]
        )
        return
    matrix, names = result.matrix, list(result.by_class)
    predicted: list[str | None] = [*names, None] if any(v is None for _, v in matrix) else [*names]
    digits = len(format_count(max(matrix.values(), default=0)))
    width = sum(max(len(name or NO_CLASS), digits) + 2 for name in predicted) + max(map(len, names))
    if width <= _GRID_WIDTH:
        grid = [
            [row, *(format_count(matrix.get((row, column), 0)) for column in predicted)]
            for row in names
        ]
        yield Table(["", *(name or NO_CLASS for name in predicted)], grid)
    elif wrong := [cell for cell in matrix if cell[0] != cell[1]]:
        worst = heapq.nlargest(_MOST_CONFUSIONS, wrong, matrix.__getitem__)
        rows = [
            [row, column or NO_CLASS, format_count(matrix[row, column])] for row, column in worst
        ]
        yield Table(["Truth", "Taken for", "Items"], rows, text_columns=2)
        if len(wrong) > len(worst):
            yield Text(f"These are the commonest of {len(wrong):,} confusions. The JSON has all.")


def _matrix_title(result: ClassifierResult) -> str:
    if result.classes.several:
        return "Each label's fourfold table"
    return "Truth (rows) by verdict"


def class_chart(result: ClassifierResult, index: int) -> Chart:
    if not result.classes.several:
        return charts.confusion_chart(result, index)
    estimates = {name: result.by_class[name]["f1"] for name in _sort_weakest_first(result)[:DOZEN]}
    rows = {
        label: (estimate, index, numbers.format_value(find_measure("f1"), estimate.value))
        for label, estimate in estimates.items()
    }
    level = numbers.format_given_percent(result.settings.level)
    return charts.interval_chart(
        "F1, the weakest labels first", f"With {level} intervals.", rows, as_percent=False
    )


def _full_class_blocks(result: ClassifierResult, index: int) -> Iterator[Block]:
    yield from (
        _class_table(result, result.by_class),
        Heading(_matrix_title(result)),
        *_matrix_blocks(result),
    )
    if index < charts.MOST_DRAWN:
        yield class_chart(result, index)


def _score_charts(result: ClassifierResult, index: int) -> Iterator[Block]:
    yield from class_charts.class_curve_charts(result, _sort_weakest_first(result))
    if result.value("ece") is not None:
        yield class_charts.reliability_chart(result, index)


def _score_blocks(result: ClassifierResult, index: int, prefix: str) -> Iterator[Block]:
    table = partial(_class_table, result, result.by_class, _SCORE_COLUMNS)
    yield Details(f"{prefix}Each {_class_noun(result)}'s scores", lambda: [table()])
    if index < charts.MOST_DRAWN:
        yield Details(
            f"{prefix}Curves and calibration", partial(_score_charts, result, index), page_only=True
        )


def _one_vs_rest_blocks(result: ClassifierResult, *, has_room: bool) -> Iterator[Block]:
    count, title = len(result.by_class), f"Each {_class_noun(result)} against the rest"
    if count <= DOZEN:
        yield from (Heading(title), _class_table(result, result.by_class))
    else:
        worst = _class_table(result, _sort_weakest_first(result)[:DOZEN])
        brief = Heading(f"The weakest {DOZEN} of {count:,}"), worst
        yield Details(title, lambda: [_class_table(result, result.by_class)], brief)
    yield from make_section(
        _matrix_title(result), partial(_matrix_blocks, result), fits=has_room and count <= FEW
    )


def _class_tables_by_group(result: ClassifierResult) -> Iterator[Block]:
    for name, group in islice(result.groups.items(), _MOST_GROUP_TABLES):
        seen = (
            label for label, scores in group.by_class.items() if any(astuple(scores.counts)[:3])
        )
        yield from (Text(f"In the group {quote(name)}:"), _class_table(group, seen))
    if len(result.groups) > _MOST_GROUP_TABLES:
        yield Text(f"These are the first of {len(result.groups):,} groups. The JSON has all.")


def class_blocks(results: Sequence[ClassifierResult], *, has_room: bool) -> Iterator[Block]:
    for index, result in enumerate(results):
        count, prefix = len(result.by_class), f"{result.name}: " if len(results) > 1 else ""
        if not count or (result.counts and count <= 2):
            continue
        if prefix or (not has_room and count > FEW):
            title = f"{prefix}Each {_class_noun(result)} against the rest"
            yield Details(title, partial(_full_class_blocks, result, index))
        else:
            yield from _one_vs_rest_blocks(result, has_room=has_room)
        if result.groups:
            title = f"{prefix}Each {_class_noun(result)}, by group"
            yield Details(title, partial(_class_tables_by_group, result))
        if result.has_class_scores:
            yield from _score_blocks(result, index, prefix)
