"""The samples that lm-evaluation-harness writes with --log_samples."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from fourfold.errors import Note
from fourfold.labels.classes import natural_sort_key
from fourfold.sources.tables.harnesses.harness import Harness, Trial, note_other_answers
from fourfold.sources.tables.nested import Row

_NO_ANSWER = "[invalid]"


class _Question(NamedTuple):
    """A multiple-choice item, with each choice's text and log-likelihood."""

    sample: Row
    choices: Sequence[str]
    likelihoods: Sequence[float]

    @classmethod
    def read(cls, sample: Row) -> "_Question":
        likelihoods = [float(response[0]) for response in sample["filtered_resps"]]
        requests = sample.get("arguments") or ()
        if isinstance(requests, dict):
            in_order = [requests[key] for key in sorted(requests, key=natural_sort_key)]
            requests = [(request["arg_0"], request["arg_1"]) for request in in_order]
        choices = [str(request[1]).strip() for request in requests]
        if "acc_mutual_info" in sample:  # The same choices follow, without their question.
            half = len(likelihoods) // 2
            choices, likelihoods = choices[:half], likelihoods[:half]
        return cls(sample, choices, likelihoods)

    @property
    def metric(self) -> str:
        return "acc_norm" if "acc_norm" in self.sample and "acc" not in self.sample else "acc"

    @property
    def answer(self) -> int:
        if self.metric == "acc":
            return int(np.argmax(self.likelihoods))
        return int(np.argmax(np.divide(self.likelihoods, [len(c) or 1 for c in self.choices])))

    @property
    def is_marked_right(self) -> bool | None:
        mark = self.sample.get(self.metric)
        return None if mark is None else bool(float(mark))

    def find_target(self, *, by_text: bool) -> int | None:
        target = str(self.sample["target"]).strip()
        names = self.choices if by_text else list(map(str, range(len(self.likelihoods))))
        return names.index(target) if target in names else None

    def agrees_with_mark(self, target: int | None) -> bool:
        return target is not None and self.is_marked_right in (None, target == self.answer)


def _find_targets(questions: Sequence[_Question]) -> Sequence[int | None]:
    """Return the index of each question's true choice, or None for all if that is unclear.

    A target is logged as text, be it a choice or its index. The marks show which it is.
    """
    for by_text in (False, True):
        targets = [question.find_target(by_text=by_text) for question in questions]
        if all(map(_Question.agrees_with_mark, questions, targets)):
            return targets
    # Where the contexts differ, as in WinoGrande, only its mark shows an item's target.
    if all(
        len(q.choices) == 2 and len(set(q.choices)) == 1 and q.is_marked_right is not None
        for q in questions
    ):
        return [q.answer if q.is_marked_right else 1 - q.answer for q in questions]
    return [None] * len(questions)


def _read_multiple_choice(samples: Sequence[Row]) -> Iterator[Trial | Note]:
    questions = list(map(_Question.read, samples))
    shared = questions[0].choices
    are_classes = len(set(shared)) == len(questions[0].likelihoods) and all(
        question.choices == shared for question in questions
    )
    most = max(len(question.likelihoods) for question in questions)
    names = shared if are_classes else list(map(str, range(most)))
    if not are_classes:
        text = "The choices differ between items, so each class is a position, counted from 0."
        yield Note("harness", text)
    for question, target in zip(questions, _find_targets(questions), strict=True):
        chances = softmax(question.likelihoods).tolist()
        probabilities = dict(zip_longest(names, chances, fillvalue=0.0))
        yield Trial(
            question.sample["doc_id"],
            None if target is None else names[target],
            names[question.answer],
            {**question.sample, "probabilities": probabilities},
        )


def _read_answer(sample: Row) -> Any:
    answer = sample["filtered_resps"]
    while isinstance(answer, list) and len(answer) == 1:
        answer = answer[0]
    return None if answer == _NO_ANSWER else answer


def _read(samples: Iterable[Row]) -> Iterator[Trial | Note]:
    # Each item is logged once for each of the task's filters, which extract its answer.
    by_filter: dict[str, list[Row]] = {}
    for sample in samples:
        by_filter.setdefault(sample.get("filter", "none"), []).append(sample)
    first = next(iter(by_filter.values()))
    responses = first[0]["filtered_resps"]
    if len(responses) > 1 and all(isinstance(response, list) for response in responses):
        yield from _read_multiple_choice(first)
        return
    answers = {
        name: {sample["doc_id"]: _read_answer(sample) for sample in its_samples}
        for name, its_samples in by_filter.items()
    }
    for sample in first:
        own = {name: by_id.get(sample["doc_id"]) for name, by_id in answers.items()}
        yield Trial(
            sample["doc_id"],
            sample["target"],
            _read_answer(sample),
            {**sample, "answers": own},
            is_marked_right=sample.get("exact_match") == 1,
        )
    yield from note_other_answers("filter", list(by_filter), "answers.{}")


LM_EVAL = Harness(
    "lm-evaluation-harness", lambda row: {"doc_id", "target", "filtered_resps"} <= row.keys(), _read
)
