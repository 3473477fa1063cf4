"""What a reader should know about one filter's figures."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from fourfold.errors import Note, listed, named, quoted
from fourfold.judging.judge import Judged
from fourfold.options.settings import Settings
from fourfold.present.numbers import counted, given_percent, number, percent, tallied
from fourfold.questions.measuring.groups import WorseGroup
from fourfold.questions.measuring.measured import Measured
from fourfold.sources.source import ONLY_FILTER
from fourfold.stats import registry
from fourfold.stats.estimate import Evidence
from fourfold.tally.tally import Counts


def about_each(results: Mapping[str, Measured]) -> tuple[Note, ...]:
    """A note that is not about all the filters starts with their names."""
    whose: dict[Note, list[str]] = {}
    for name, result in results.items():
        for note in _about(result):
            whose.setdefault(note, []).append(name)
    return tuple(
        note
        if len(names) == len(results)
        else replace(note, text=f"{', '.join(names)}: {note.text}")
        for note, names in whose.items()
    )


def _about(result: Measured) -> Iterator[Note]:
    judged, evidence, settings = result.judged, result.evidence, result.settings
    yield from result.classes.notes
    yield from _about_truths(judged, result.drawn_by_us)
    yield from _about_verdicts(judged, evidence, settings)
    if not result.drawn_by_us:
        yield from evidence.design.notes()
    yield from _about_projection(evidence, settings)
    yield from _about_scores(evidence, settings)
    yield from _about_confidence(result)
    yield from _about_classes(evidence)
    yield from _about_items(result)
    if merged := result.groups_merged:
        text = f"Groups that differ only in letter case were merged: {listed(merged)}."
        yield Note("merged-groups", text, level="warning")


def about_groups(worse: Mapping[str, Sequence[WorseGroup]]) -> Iterator[Note]:
    for name, groups in worse.items():
        who = "The filter" if name == ONLY_FILTER else name
        for group in groups:
            text = (
                f"{who} is worse for this group than for the rest: {quoted(group.name)} has "
                f"{tallied(group.errors)} of the {tallied(group.of_errors)} {group.kind}, at a "
                f"rate of {percent(group.rate)} against {percent(group.rate_of_rest)}."
            )
            yield Note("worse-group", text)


def _about_truths(judged: Judged, drawn_by_us: bool) -> Iterator[Note]:
    if not judged.unlabelled:
        return
    yield Note("unlabelled", f"Left out for want of a truth: {counted(judged.unlabelled, 'row')}.")
    if drawn_by_us or not (judged.counts and judged.confusion and judged.confusion.total):
        return
    theirs = judged.unlabelled_flagged / judged.unlabelled
    ours = (judged.counts.tp + judged.counts.fp) / judged.confusion.total
    if judged.unlabelled_flagged >= max(10, ours * judged.labelled / 20) and theirs > ours + 0.2:
        text = (
            f"{percent(theirs)} of the rows without a truth were flagged, against {percent(ours)} "
            "of the rest, as when rejected mail is in no folder. Both catches and false positives "
            'are then too low. "fourfold sample" has no such bias.'
        )
        yield Note("biased-labels", text, level="warning")
    elif judged.unlabelled > judged.labelled:
        text = "Most rows have no truth. The figures hold only if the rest were picked at random."
        yield Note("biased-labels", text, level="warning")


def _about_verdicts(judged: Judged, evidence: Evidence, settings: Settings) -> Iterator[Note]:
    words = evidence.words
    treated = {"ham": f"counted as {words.delivered}", "spam": "counted as flagged"}
    if evidence.ranking is None and evidence.counts is None:
        treated = dict.fromkeys(treated, "counted as wrong")
    treated["drop"] = "left out"
    if judged.unscanned:
        text = (
            f"{counted(judged.unscanned, words.item)} unscanned, {treated[settings.unscanned_as]}"
        )
        yield Note("unscanned", f"{text} (see {named('unscanned_as')}).", level="warning")
    if judged.unscored > judged.unscanned:
        rank = {"ham": "ranked lowest", "spam": "ranked highest", "drop": "left out"}
        text = (
            f"{counted(judged.unscored, words.item)} without a score, {rank[settings.unscanned_as]}"
        )
        yield Note("unscored", f"{text} in the measures of scores.", level="warning")
    if judged.unsure:
        yield Note(
            "unsure",
            f"Unsure verdicts are {treated[settings.unsure_as]} (see {named('unsure_as')}).",
        )
    if evidence.counts and evidence.counts.tn is None:
        yield Note(
            "tn-unknown", f"TN is unknown, so whatever needs it is undefined. Give {named('tn')}."
        )


def _about_projection(evidence: Evidence, settings: Settings) -> Iterator[Note]:
    words = evidence.words
    if settings.prevalence is not None and evidence.counts:
        text = (
            f"Measures that depend on the share of {words.positive} are projected onto "
            f"{words.everything} that is {given_percent(settings.prevalence)} {words.positive}. "
            "The counts, the curves and the figures by class are the sample's."
        )
        yield Note("projected", text)


def _about_scores(evidence: Evidence, settings: Settings) -> Iterator[Note]:
    ranking, counts, words = evidence.ranking, evidence.counts, evidence.words
    if not ranking or (area := evidence.value(registry.find("auc"))) is None:
        return
    if area < 0.5:
        change = "drop" if settings.lower_is_spam else "add"
        text = (
            f"The AUC is below 0.5: the scores rank {words.negative} as the more suspect. "
            f"Check that the classes are not swapped, or else {change} {named('lower_is_spam')}."
        )
        yield Note("reversed-scores", text, level="warning")
    if settings.threshold is not None and counts and not counts.tp + counts.fp:
        text = "No score reaches the threshold, so nothing is flagged. Is it on another scale?"
        yield Note("threshold-out-of-range", text, level="warning")
    if settings.decimals is not None:
        spam, ham = ranking.corners
        tied = float((spam / ranking.spam.total) @ (ham / ranking.ham.total))
        text = (
            f"Scores were rounded toward {words.negative}, to {settings.decimals} decimals. That "
            "changes no count at a threshold of so many decimals, and the AUC by at most "
            f"{number(tied / 2)}."
        )
        yield Note("rounded", text)


def _about_confidence(result: Measured) -> Iterator[Note]:
    """A model's confidence in its own verdict is never below a half, whichever that was."""
    ranking, counts, settings = result.judged.ranking, result.counts, result.settings
    if not ranking or settings.lower_is_spam or not (ranking.spam.scanned and ranking.ham.scanned):
        return
    low = min(ranking.spam.values[0], ranking.ham.values[0])
    high = max(ranking.spam.values[-1], ranking.ham.values[-1])
    if (
        result.judged.labelled < 10
        or low == high
        or not ((low >= 0.5 and high <= 1.001) or (low >= 50 and high <= 100))
    ):
        return
    if counts and settings.threshold is None:
        _, cells = ranking.sweep
        near = max(counts.tp + counts.fp, 1) / 20
        if (
            not counts.tp + counts.fp
            or (abs(cells.tp - counts.tp) + abs(cells.fp - counts.fp) < near).any()
        ):
            return  # some threshold gives the verdicts
    elif (result.value("auc") or 0) > 0.9:
        return
    text = (
        "No score is below one half, and no threshold parts the classes well. If the score is the "
        "confidence in the verdict given, its measures are wrong: give it as "
        f"{named('confidence')}."
    )
    yield Note("looks-like-confidence", text, level="warning")


def _averaged_without(part: str, classes: Sequence[str]) -> Note:
    text = f"The averages of {part} leave out {listed(classes)}: it is undefined there."
    return Note("left-out", text)


def _about_classes(evidence: Evidence) -> Iterator[Note]:
    if not evidence.confusion:
        return
    classes = len(evidence.confusion.names)
    for part in ("precision", "recall", "F1") if classes > 2 or not evidence.counts else ():
        if left_out := evidence.left_out(registry.find(f"macro_{part}")):
            yield _averaged_without(part, left_out)
    if classes == 2 and not evidence.counts:
        text = (
            f"Neither label is a known word for spam. Name one with {named('positive')} for more "
            "measures."
        )
        yield Note("no-positive", text)


def _about_columns(result: Measured) -> Iterator[Note]:
    """Where the columns of scores have the wrong classes, only the verdicts can tell."""
    by_score, by_verdict = result.value("top_k@1"), result.value("accuracy")
    if by_score is not None and by_verdict and by_score < by_verdict - 0.15:
        text = (
            f"The verdicts are right for {percent(by_verdict)} of the items, and the likeliest "
            f"class for only {percent(by_score)}. Check that each column of scores has the right "
            f"class: {named('labels')} names them in their order."
        )
        yield Note("scores-against-verdicts", text, level="warning")


def _about_items(result: Measured) -> Iterator[Note]:
    cases = result.evidence.cases
    if cases is None or not (cases.sets or cases.scores):
        return
    tables = {name: one.counts for name, one in result.by_class.items()}
    lacks: dict[str, Callable[[Counts], bool]] = {}
    if cases.sets:
        lacks["precision"] = lambda c: not c.tp + c.fp
        lacks["recall"] = lambda c: not c.tp + c.fn
        lacks["F1"] = lambda c: not c.tp + c.fp + c.fn
        _, true, given = cases.sets.sizes
        if bare := int(cases.frame.copies @ ((true + given == 0) & cases.sets.kept)):
            text = f"samples_f1 leaves out {counted(bare, 'item')} with no true and no given label."
            yield Note("left-out", text)
        if result.settings.multi_label and (empty := int(cases.frame.copies @ (true == 0))):
            text = f"Items with an empty truth, taken as having no label: {empty:,}."
            yield Note("no-labels", f'{text} For a truth that is not known, write "NA".')
    yield from _about_columns(result)
    if cases.scores:
        lacks["AUC"] = lambda c: not (c.tp + c.fn and c.fp + (c.tn or 0))
    for part, is_undefined in lacks.items():
        if left_out := [name for name, counts in tables.items() if is_undefined(counts)]:
            yield _averaged_without(part, left_out)
