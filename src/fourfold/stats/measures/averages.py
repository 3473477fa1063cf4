"""Macro, micro and weighted averages of precision, recall and F1."""

from collections.abc import Callable
from functools import partial

from fourfold.stats.confusion import ValueWithGradient
from fourfold.stats.measure import Measure
from fourfold.stats.measures import label_sets, margins

# Each denominator is given as weights on a class's support and on its predictions.
_DENOMINATORS = {"precision": (0.0, 1.0), "recall": (1.0, 0.0), "F1": (0.5, 0.5)}
_LEFT_OUT = "A class for which it is undefined is left out and named, not counted as 0."
_AVERAGES: dict[str, tuple[Callable[..., ValueWithGradient], str, str, str]] = {
    "macro": (
        partial(margins.macro_average, by_size=False),
        "mean of each class's {}",
        "What is its {} when every class counts the same?",
        f"A rare class moves it as much as a common one. {_LEFT_OUT}",
    ),
    "micro": (
        margins.micro_average,
        "{} of all classes' TP, FP and FN, pooled",
        "What is its {} when every item counts the same?",
        "With one label for each item it equals accuracy. It is not the mean weighted by "
        "class size, which is the weighted average.",
    ),
    "weighted": (
        partial(margins.macro_average, by_size=True),
        "mean of each class's {}, weighted by the class's size",
        "What is its {} when each class counts by its size?",
        f'It is sometimes called "micro" by mistake. {_LEFT_OUT}',
    ),
}

MEASURES = tuple(
    Measure(
        name=f"{way}_{part.lower()}",
        title=f"{way.title()} {part}",
        aliases=(f"{part.lower()}_{way}",),
        formula=formula.format(part),
        question=question.format(part),
        undefined_when=f"no class has a {part}",
        beware=beware,
        as_percent=part != "F1",
        classes=partial(average, true=true, predicted=predicted),
        items=label_sets.make_average_metric(partial(average, true=true, predicted=predicted)),
    )
    for way, (average, formula, question, beware) in _AVERAGES.items()
    for part, (true, predicted) in _DENOMINATORS.items()
)
