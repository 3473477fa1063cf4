"""What a measure means, from its declaration."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from fourfold.analyses.report import evaluate, from_counts
from fourfold.analyses.result import Result
from fourfold.present import numbers
from fourfold.present.document import Block, Document, Heading, Table, Text
from fourfold.stats import registry
from fourfold.stats.measure import Measure
from fourfold.stats.words import Words

_HAM, _SPAM = [0.1, 0.2, 0.3, 0.6], [0.4, 0.8, 0.9]


def _example(measure: Measure) -> str:
    if measure.cells:
        case = "Of 1,000 spam a filter stops 950, and of 2,000 good messages it flags 2"
        case += " (TP 950, FN 50, FP 2, TN 1,998)"
        result = from_counts(tp=950, fp=2, fn=50, tn=1998)
    elif measure.scores:
        case = f"Four good messages score {str(_HAM)[1:-1]}, and three spam {str(_SPAM)[1:-1]}"
        result = evaluate(["ham"] * len(_HAM) + ["spam"] * len(_SPAM), score=_HAM + _SPAM)
    else:
        case = "Of 80 a, 10 b and 10 c, a classifier gets all right but 5 c, which it calls a"
        result = evaluate(list("abcc"), list("abca"), count=[80, 10, 5, 5])
    return f"{case}: {numbers.in_line(measure, result[measure.key])}."


def _facts(measure: Measure) -> dict[str, str]:
    low, high = (numbers.value_of(measure, bound) for bound in measure.bounds)
    at = "@X" if measure.parameter else ""
    facts = {
        "Key": measure.name + at,
        "X": measure.parameter.meaning if measure.parameter else "",
        "Formula": measure.formula,
        "Range": f"{low} to {high}" + (f"; {measure.better} is better" if measure.better else ""),
        "Aliases": ", ".join(alias + at for alias in measure.aliases),
        "Undefined when": measure.say(measure.undefined_when, Words()),
        "Example": _example(measure),
        "Beware": measure.beware,
    }
    return {name: fact for name, fact in facts.items() if fact}


@dataclass(frozen=True, repr=False)
class Explanation(Result):
    measures: Sequence[Measure]
    in_full: bool

    def _blocks(self) -> Iterator[Block]:
        if not self.in_full:
            rows = [[m.key, m.say(m.question, Words())] for m in self.measures]
            yield Table(["", ""], rows, text_columns=2)
            yield Text('For more on one, such as fpr: "fourfold explain fpr".')
            return
        if len(self.measures) > 1:
            yield Text(
                "Positive means spam: TP is spam stopped, FN spam missed, FP good mail lost and TN "
                'good mail delivered. This page is what "fourfold explain --all" prints.'
            )
        for measure in self.measures:
            if len(self.measures) > 1:
                yield Heading(measure.say(measure.title, Words()))
            yield Text(measure.say(measure.question, Words()), lead=True)
            yield Table(["", ""], list(_facts(measure).items()), text_columns=2)

    def _document(self) -> Document:
        first = self.measures[0]
        title = first.say(first.title, Words()) if len(self.measures) == 1 else "Measures"
        return Document(title, list(self._blocks()))

    def _records(self) -> list[dict[str, object]]:
        return [
            {
                "key": measure.key,
                "title": measure.say(measure.title, Words()),
                "question": measure.say(measure.question, Words()),
                "formula": measure.formula,
                "better": measure.better,
            }
            for measure in self.measures
        ]

    def _body(self) -> dict[str, Any]:
        return {"measures": self._records()}

    def _settings_used(self) -> dict[str, Any]:
        return {}


def explain(key: str | None, everything: bool = False) -> Explanation:
    if key is None:
        return Explanation(registry.MEASURES, in_full=everything)
    return Explanation([registry.find(key)], in_full=True)
