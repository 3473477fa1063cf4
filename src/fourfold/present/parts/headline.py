"""A filter's figures in a title, a sentence or a clause."""

from collections.abc import Iterator, Sequence

from fourfold.present import numbers
from fourfold.present.numbers import (
    counted,
    given_percent,
    in_line,
    joined,
    messages_of,
    one_in,
    percent,
    rough_figure,
    tallied,
)
from fourfold.questions.measuring.measured import Measured
from fourfold.sources.source import ONLY_FILTER
from fourfold.stats.registry import find
from fourfold.stats.words import Words


def who(result: Measured) -> str:
    """The subject of a sentence."""
    if result.name != ONLY_FILTER:
        return result.name
    return "The filter" if result.classes.about_mail else "The classifier"


def title_of(results: Sequence[Measured]) -> str:
    first = results[0]
    words, judged, counts = first.words, first.judged, first.counts
    kind = "filters" if first.classes.about_mail else "classifiers"
    whom = f"{len(results)} {kind}" if len(results) > 1 else who(first)
    if first.settings.threshold is not None:
        whom += f" at threshold {numbers.exact(first.settings.threshold)}"
    if counts and counts.tn is None:
        return f"{whom} on {counts.tp + counts.fn:,} spam and an unknown amount of good mail"
    title = f"{whom} on {counted(judged.labelled, words.item)}"
    if first.tally.is_weighted:
        total = first.cases.frame.mass.sum()
        if first.drawn_by_us:
            total = judged.confusion.total if first.review and judged.confusion else round(total)
            return (
                f"{whom} on {counted(total, words.item)}, estimated from {judged.labelled:,} labels"
            )
        return f"{title}, weighted to stand for {tallied(total)}"
    if first.positive is None:
        kind = "with {:,} labels" if first.classes.several else "of {:,} classes"
        return f"{title} {kind.format(len(first.by_class))}"
    if first.settings.unsure_as == "drop" or first.settings.unscanned_as == "drop":
        return title
    spam = counts.tp + counts.fn if counts else judged.ranking.spam.total if judged.ranking else 0
    ham = judged.labelled - spam
    return (
        f"{title}: {tallied(spam)} {words.of}{words.positive}, {tallied(ham)} "
        f"{words.of}{words.good}"
    )


def shown(result: Measured, key: str) -> str:
    """A value with its interval."""
    return in_line(find(key), result[key])


def _share(result: Measured, key: str, of_what: str) -> str:
    figure = numbers.figure(find(key), result[key])
    return f"{figure.text} of {of_what} {figure.detail}".rstrip()


def _loses(result: Measured) -> str:
    words, lost = result.words, result["fpr"]
    if lost.value is None or lost.high is None:
        return ""
    if words != Words() or not lost.value <= numbers.ONE_IN_BELOW:
        return f"{words.loses} {_share(result, 'fpr', words.negative)}"
    seen = (
        f"loses {one_in(lost.value)} good messages" if lost.value else "lost no good message here"
    )
    of = "" if lost.high <= numbers.ONE_IN_BELOW else " of good mail"
    return f"{seen} (it could be as bad as {one_in(lost.high)}{of})"


def in_volume(result: Measured) -> str:
    """Such as "about 2,000 good messages lost (1,200 to 3,100) and ..."."""
    words, clauses = result.words, []
    for kind, among, fate in (("fp", "ham", words.lost), ("fn", "spam", "missed")):
        estimate = result.per_volume[kind]
        figure, what = rough_figure(estimate), messages_of(among, 0, words).removeprefix("0 ")
        if estimate.value is None:
            clauses.append(f"an unknown number of {what} {fate}")
        else:
            about = f"about {figure.text}" if estimate.value else "perhaps no"
            clauses.append(f"{about} {what} {fate} {figure.detail}")
    return " and ".join(clauses)


def volume_of(result: Measured) -> str:
    """Such as "1,000,000 messages, 90% of them spam"."""
    volume, words, share = result.settings.volume or 0, result.words, result.settings.prevalence
    if share is None:
        return f"{counted(volume, words.item)} mixed like this sample"
    return f"{counted(volume, words.item)}, {given_percent(share)} of them {words.positive}"


def expected(result: Measured) -> Iterator[str]:
    if any(each.value is not None for each in result.per_volume.values()):
        yield f"In {volume_of(result)}, expect {in_volume(result)}."


def of_verdicts(result: Measured) -> str:
    words, caught = result.words, result["sensitivity"]
    stops = f"{words.stop}s {_share(result, 'sensitivity', words.positive)}"
    clauses = filter(None, ("" if caught.value is None else stops, _loses(result)))
    sentences = [f"{who(result)} {said}."] if (said := " and ".join(clauses)) else []
    for key, what in (
        ("sensitivity", "{of}{positive} {it} {stop}s"),
        ("fpr", "{of}{negative} {it} {loses}"),
    ):
        if reason := result[key].undefined_because:
            subject = "it" if sentences else who(result).replace("The ", "the ", 1)
            unknown = f"How much {words.fill(what, it=subject)} is not known: {reason}."
            if result[key].low is not None:
                unknown += f" It could be anything from {shown(result, key)}."
            sentences.append(unknown)
    return " ".join(sentences)


def of_scores(result: Measured) -> str:
    words = result.words
    if reason := result["auc"].undefined_because:
        return f"The scores cannot be judged: {reason}."
    return (
        f"{who(result)} has an AUC of {shown(result, 'auc')}. At a threshold that flags 1% of "
        f"{words.negative}, it {words.stop}s {_share(result, 'sensitivity@0.01', words.positive)}."
    )


def record_of(result: Measured, *, in_full: bool = True) -> str:
    """Such as "lost 3 of 3,134 good messages and missed 123 of 1,416 spam messages"."""
    counts, words = result.counts, result.words
    assert counts
    if result.tally.is_weighted:
        lost, missed = (percent(result.value(key) or 0) for key in ("fpr", "fnr"))
        if not in_full:
            return f"{words.lost} {lost} and missed {missed}"
        return (
            f"{words.lost} an estimated {lost} of {words.negative} and missed {missed} of "
            f"{words.positive}"
        )
    lost, missed = tallied(counts.fp), tallied(counts.fn)
    if in_full:
        lost += f" of {messages_of('ham', counts.fp + (counts.tn or 0), words)}"
        missed += f" of {messages_of('spam', counts.tp + counts.fn, words)}"
    return f"{words.lost} {lost} and missed {missed}"


def _ahead(results: Sequence[Measured], key: str) -> tuple[str, str] | None:
    """Who has the best value on this sample, if not all, and that value."""
    measure = find(key)
    values = {r.name: value for r in results if (value := r.value(key)) is not None}
    if not values:
        return None
    best = (min if measure.better == "lower" else max)(values.values())
    names = [name for name, value in values.items() if value == best]
    return "" if len(names) == len(results) else joined(names, 4), numbers.value_of(measure, best)


def of_several(results: Sequence[Measured]) -> str:
    """It tells of this sample alone, and so claims no difference."""
    feats = {"accuracy": ("got {most} items right", "the most", "as many")}
    if any(result.counts for result in results):
        feats = {
            "sensitivity": ("{stopped} {most} {of}{positive}", "the most", "as much"),
            "fpr": ("{lost} {most} {of}{negative}", "the least", "as much"),
        }
    elif results[0].positive is not None:
        feats = {"auc": ("had {most} AUC", "the highest", "the same")}
    clauses = []
    for key, (feat, best, level) in feats.items():
        if ahead := _ahead(results, key):
            did = results[0].words.fill(feat, most=best if ahead[0] else level)
            clauses.append(f"{ahead[0] or 'each'} {did} ({ahead[1]})")
    return f"On this sample, {', and '.join(clauses)}." if clauses else of_scores(results[0])


def in_misses(price: str, words: Words) -> str:
    if words == Words():
        return f"{price} missed spam{'' if price == '1' else 's'}"
    return f"{price} miss{'' if price == '1' else 'es'}"


def one_error(words: Words) -> str:
    return "a lost good message" if words == Words() else "a false positive"
