"""Sentences, tables and notes on the replicates and folds of an experiment."""

from collections.abc import Iterator, Sequence
from functools import partial

from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.analyses.measuring.runs import RunVariation
from fourfold.errors import Note, format_option
from fourfold.render import numbers
from fourfold.render.document import Block, Figure, Table, make_section
from fourfold.render.numbers import pluralize
from fourfold.stats.registry import find_measure

_SHARE = find_measure("accuracy")  # Any share is formatted like this one.
_NOTABLE_SHIFT = 0.25  # of the margin of error


def format_runs(runs: RunVariation) -> str:
    """Return a phrase such as "3 replicates of 5 folds", or nothing for a single run."""
    counts = {"replicate": runs.replicates, "fold": runs.folds}
    return " of ".join(pluralize(count, noun) for noun, count in counts.items() if count > 1)


def _noun(runs: RunVariation) -> str:
    return "replicates" if runs.replicates > 1 else "folds"


def describe_runs(result: ClassifierResult) -> Iterator[str]:
    """Yield a sentence on how far the runs differ."""
    runs = result.runs
    if not (runs and runs.spread):
        return
    key = "accuracy" if "accuracy" in runs.spread else next(iter(runs.spread))
    spread, measure = runs.spread[key], find_measure(key)
    lowest, highest = (numbers.format_value(measure, x) for x in (spread.lowest, spread.highest))
    span = f"is {lowest} in each" if lowest == highest else f"runs from {lowest} to {highest}"
    sentence = f"Across the {_noun(runs)} its {key} {span}"
    if runs.flips:
        share = numbers.format_estimate(_SHARE, runs.flips)
        sentence += f", and the verdict flips on {share.text} of the items {share.detail}"
    yield f"{sentence}."


def _make_tables(results: Sequence[ClassifierResult]) -> Iterator[Block]:
    rows: list[list[str | Figure]] = []
    flips: list[list[str | Figure]] = []
    for result in results:
        assert result.runs
        name = result.name if len(results) > 1 else ""
        if result.runs.flips and name:
            flips.append([name, numbers.format_estimate(_SHARE, result.runs.flips)])
        for key, spread in result.runs.spread.items():
            figures = spread.mean, spread.sd, spread.lowest, spread.highest
            rows.append([name, key, *(numbers.format_value(find_measure(key), x) for x in figures)])
            name = ""
    yield Table(["", "", "mean", "SD", "lowest", "highest"], rows, text_columns=2)
    if flips:
        yield Table(["", "items whose verdict flips"], flips)


def run_blocks(results: Sequence[ClassifierResult]) -> Iterator[Block]:
    runs = results[0].runs
    if runs and runs.spread:
        fits = len(results) <= 2 and not results[0].groups
        yield from make_section(f"Between {_noun(runs)}", partial(_make_tables, results), fits=fits)


def _note_pooled_scores(result: ClassifierResult, runs: RunVariation) -> Iterator[Note]:
    """Scores of different models may be on different scales, and then do not rank together."""
    for key in runs.spread.keys() & {"auc", "macro_auc"}:
        pooled, mean = result[key], runs.spread[key].mean
        if pooled.low is None or pooled.high is None:
            continue
        if abs(float(pooled) - mean) > _NOTABLE_SHIFT * (pooled.high - pooled.low) / 2:
            text = (
                f"The {_noun(runs)}' scores are on different scales. The {key} of "
                f"{numbers.format_number(float(pooled))} holds them to one threshold; each by "
                f"itself has {numbers.format_number(mean)} on average."
            )
            yield Note("pooled-scores", text, "warning")


def run_notes(result: ClassifierResult) -> Iterator[Note]:
    runs = result.runs
    if not runs:
        return
    if not format_runs(runs):
        text = "There is only one run, so the intervals cannot allow for how runs vary."
        yield Note("one-run", text, "warning")
        return
    text = f"The figures are of the {format_runs(runs)} together. The intervals allow for "
    if runs.folds == 1:
        text += "other items, and for other replicates."
    else:
        text += "other items, and for the training data that the folds share."
    if runs.folds > 1 and runs.replicates == 1 and not result.cases.frame.n_clusters:
        text += f" If an item is in several folds, give each row's {format_option('id')}."
    yield Note("runs", text)
    if sizes := result.uneven_replicates:
        text = (
            f"The replicates have from {sizes[0]:,} to {sizes[1]:,} rows. One that stopped early "
            "may have failed, and counts for less here."
        )
        yield Note("uneven-runs", text, "warning")
    yield from _note_pooled_scores(result, runs)
