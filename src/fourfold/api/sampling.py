"""Which messages of a live filter's mail are worth reading?"""

from dataclasses import dataclass
from typing import Any, Unpack

from fourfold.analyses.inputs import validate_options
from fourfold.analyses.sample import drawing
from fourfold.analyses.sample.drawing import SampleFindings
from fourfold.api.result import Result, emit_warnings
from fourfold.options.commands import SAMPLE
from fourfold.options.parsers import PathName
from fourfold.options.settings import Options
from fourfold.render.pages.sample import SamplePage


@dataclass(frozen=True, repr=False)
class Sample(Result[SampleFindings]):
    """What was drawn, and how tight an answer it can give."""

    size: int
    messages: int


def sample(
    data: Any = None,
    *,
    size: int,
    output: PathName,
    seed: int = 0,
    focus: str | None = None,
    verdict: str | None = None,
    score: str | None = None,
    **options: Unpack[Options],
) -> Sample:
    """Write a review sheet (.csv or .xlsx) of `size` messages from a log, a table or a frame.

    `focus` is "lost" or "missed", and `strata` names a column that hints at the truth.
    Once its `truth` column is filled in, `evaluate(data=sheet)` estimates for the whole stream.

    >>> mail = {"id": range(1000), "verdict": ["spam", "ham"] * 500}
    >>> drawn = ff.sample(mail, size=100, output="sheet.csv")
    >>> drawn.size, drawn.messages
    (100, 1000)
    """
    inputs = {"data": data, "verdict": verdict, "score": score}
    how = {"size": size, "seed": seed, "focus": focus}
    found = drawing.sample(validate_options(SAMPLE, options, **inputs, **how, output=output))
    return Sample(emit_warnings(SamplePage(found)), found.size, found.messages)
