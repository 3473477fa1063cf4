"""The part of a report that is about each of many classes."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple
from functools import partial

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
_GRID_WIDTH, _MOST_CONFUSIONS = 80, 15
_OF_SCORES = {"auc": "AUC", "average_precision": "Average precision"}
FEW = 5  # classes, which leave room on the screen for their matrix
NO_CLASS = "(none)"


def _kind(result: ClassifierResult) -> str:
    return "label" if result.classes.several else "class"


def _weakest_first(result: ClassifierResult) -> list[str]:
    """By F1 and then by errors. A class that never occurs has no strength to judge."""

    def strength(name: str) -> tuple[bool, float, float]:
        one = result.by_class[name]
        errors = one.counts.fp + one.counts.fn
        return not one.support, one.counts.tp / (one.counts.tp + errors or 1), -errors

    return sorted(result.by_class, key=strength)


def _most_confused(result: ClassifierResult) -> str:
    matrix, pairs = result.matrix, Counter[frozenset[str]]()
    for (truth, verdict), count in matrix.items():
        if verdict is not None and truth != verdict:
            pairs[frozenset((truth, verdict))] += count
    if not pairs or len(result.by_class) < 3:
        return ""
    [(pair, count)] = pairs.most_common(1)
    one, other = (quote(name) for name in result.by_class if name in pair)
    return f", and it most often confuses {one} and {other} ({pluralize(count, 'item')})"


def describe_classes(result: ClassifierResult) -> Iterator[str]:
    right = numbers.format_estimate(find_measure("accuracy"), result["accuracy"])
    if reason := result["accuracy"].undefined_because:
        yield f"How often it is right is not known: {reason}."
        return
    if result.classes.several:
        yield (
            f"{format_subject(result)} has a micro F1 of {format_measure(result, 'micro_f1')}, and "
            "gets all labels "
            f"right for {right.text} of the items {right.detail}."
        )
    else:
        yield f"{format_subject(result)} gets {right.text} of the items right {right.detail}."
    if result["accuracy"].value != 1 and len(result.by_class) > 1:
        weakest = _weakest_first(result)[0]
        yield (
            f"On this sample its weakest {_kind(result)} is {quote(weakest)}, with an F1 of "
            f"{format_inline(find_measure('f1'), result.by_class[weakest]['f1'])}"
            f"{_most_confused(result)}."
        )


def _table(
    result: ClassifierResult, names: Iterable[str], columns: Mapping[str, str] = _COLUMNS
) -> Table:
    classes = ((name, result.by_class[name]) for name in names)
    rows: list[list[str | Figure]] = [
        [
            name,
            format_count(one.support),
            *(numbers.format_estimate_or_reason(find_measure(key), one[key]) for key in columns),
        ]
        for name, one in classes
    ]
    return Table(["", "Items", *columns.values()], rows)


def _matrix(result: ClassifierResult) -> Iterator[Block]:
    if result.classes.several:
        tables = ((name, astuple(one.counts)) for name, one in result.by_class.items())
        yield Table(
            ["", "TP", "FP", "FN", "TN"], [[n, *map(format_count, cells)] for n, cells in tables]
        )
        return
    matrix, names = result.matrix, list(result.by_class)
    given: list[str | None] = [*names, None] if any(v is None for _, v in matrix) else [*names]
    digits = len(format_count(max(matrix.values(), default=0)))
    width = sum(max(len(name or NO_CLASS), digits) + 2 for name in given) + max(map(len, names))
    if width <= _GRID_WIDTH:
        grid = [
            [row, *(format_count(matrix.get((row, column), 0)) for column in given)]
            for row in names
        ]
        yield Table(["", *(name or NO_CLASS for name in given)], grid)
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
    estimates = {name: result.by_class[name]["f1"] for name in _weakest_first(result)[:DOZEN]}
    rows = {
        n: (e, index, numbers.format_value(find_measure("f1"), e.value))
        for n, e in estimates.items()
    }
    level = numbers.format_given_percent(result.settings.level)
    return charts.interval_chart(
        "F1, the weakest labels first", f"With {level} intervals.", rows, as_percent=False
    )


def _in_full(result: ClassifierResult, index: int) -> Iterator[Block]:
    yield from (_table(result, result.by_class), Heading(_matrix_title(result)), *_matrix(result))
    if index < charts.MOST_DRAWN:
        yield class_chart(result, index)


def _of_scores(result: ClassifierResult, index: int) -> Iterator[Block]:
    yield from class_charts.class_curve_charts(result, _weakest_first(result))
    if result.value("ece") is not None:
        yield class_charts.reliability_chart(result, index)


def _score_blocks(result: ClassifierResult, index: int, whose: str) -> Iterator[Block]:
    table = partial(_table, result, result.by_class, _OF_SCORES)
    yield Details(f"{whose}Each {_kind(result)}'s scores", lambda: [table()])
    if index < charts.MOST_DRAWN:
        yield Details(
            f"{whose}Curves and calibration", partial(_of_scores, result, index), page_only=True
        )


def _each_class(result: ClassifierResult, *, has_room: bool) -> Iterator[Block]:
    count, title = len(result.by_class), f"Each {_kind(result)} against the rest"
    if count <= DOZEN:
        yield from (Heading(title), _table(result, result.by_class))
    else:
        worst = _table(result, _weakest_first(result)[:DOZEN])
        brief = Heading(f"The weakest {DOZEN} of {count:,}"), worst
        yield Details(title, lambda: [_table(result, result.by_class)], brief)
    yield from make_section(
        _matrix_title(result), partial(_matrix, result), fits=has_room and count <= FEW
    )


def class_blocks(results: Sequence[ClassifierResult], *, has_room: bool) -> Iterator[Block]:
    for index, result in enumerate(results):
        count, whose = len(result.by_class), f"{result.name}: " if len(results) > 1 else ""
        if not count or (result.counts and count <= 2):
            continue
        if whose or (not has_room and count > FEW):
            title = f"{whose}Each {_kind(result)} against the rest"
            yield Details(title, partial(_in_full, result, index))
        else:
            yield from _each_class(result, has_room=has_room)
        if result.has_class_scores:
            yield from _score_blocks(result, index, whose)
