"""A filter's figures in a title, a sentence or a clause."""

from collections.abc import Iterator, Sequence

from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.render import numbers
from fourfold.render.numbers import (
    format_count,
    format_given_percent,
    format_inline,
    format_message_count,
    format_one_in,
    format_percent,
    format_rough_estimate,
    join_with_and,
    pluralize,
)
from fourfold.sources.source import ONLY_FILTER
from fourfold.stats.registry import find_measure
from fourfold.stats.words import Terminology


def format_subject(result: ClassifierResult) -> str:
    """The subject of a sentence."""
    if result.name != ONLY_FILTER:
        return result.name
    if result.classes.about_mail:
        return "The filter"
    return "The classifier"


def format_title(results: Sequence[ClassifierResult]) -> str:
    first = results[0]
    words, resolved, counts = first.words, first.resolved, first.counts
    kind = "filters" if first.classes.about_mail else "classifiers"
    whom = f"{len(results)} {kind}" if len(results) > 1 else format_subject(first)
    if first.settings.threshold is not None:
        whom += f" at threshold {numbers.format_exact(first.settings.threshold)}"
    if counts and counts.tn is None:
        return f"{whom} on {counts.tp + counts.fn:,} spam and an unknown amount of good mail"
    title = f"{whom} on {pluralize(resolved.labelled, words.item)}"
    if first.tally.is_weighted:
        total = first.cases.frame.mass.sum()
        if first.labelling.is_our_sample:
            if first.design.estimated_from and resolved.confusion:
                total = resolved.confusion.total
            else:
                total = round(total)
            return (
                f"{whom} on {pluralize(total, words.item)}, estimated from "
                f"{resolved.labelled:,} labels"
            )
        return f"{title}, weighted to stand for {format_count(total)}"
    if first.positive is None:
        kind = "with {:,} labels" if first.classes.several else "of {:,} classes"
        return f"{title} {kind.format(len(first.by_class))}"
    if first.settings.unsure_as == "drop" or first.settings.unscanned_as == "drop":
        return title
    if counts:
        spam = counts.tp + counts.fn
    elif resolved.ranking:
        spam = resolved.ranking.spam.total
    else:
        spam = 0
    ham = resolved.labelled - spam
    return (
        f"{title}: {format_count(spam)} {words.of}{words.positive}, {format_count(ham)} "
        f"{words.of}{words.good}"
    )


def format_measure(result: ClassifierResult, key: str) -> str:
    """A value with its interval."""
    return format_inline(find_measure(key), result[key])


def _share(result: ClassifierResult, key: str, of_what: str) -> str:
    figure = numbers.format_estimate(find_measure(key), result[key])
    return f"{figure.text} of {of_what} {figure.detail}".rstrip()


def _loses(result: ClassifierResult) -> str:
    words, lost = result.words, result["fpr"]
    if lost.value is None or lost.high is None:
        return ""
    if words != Terminology() or not lost.value <= numbers.ONE_IN_BELOW:
        return f"{words.loses} {_share(result, 'fpr', words.negative)}"
    if lost.value:
        seen = f"loses {format_one_in(lost.value)} good messages"
    else:
        seen = "lost no good message here"
    of = "" if lost.high <= numbers.ONE_IN_BELOW else " of good mail"
    return f"{seen} (it could be as bad as {format_one_in(lost.high)}{of})"


def describe_errors_per_volume(result: ClassifierResult) -> str:
    """Such as "about 2,000 good messages lost (1,200 to 3,100) and ..."."""
    words, clauses = result.words, []
    for kind, among, fate in (("fp", "ham", words.lost), ("fn", "spam", "missed")):
        estimate = result.per_volume[kind]
        figure, what = (
            format_rough_estimate(estimate),
            format_message_count(among, 0, words).removeprefix("0 "),
        )
        if estimate.value is None:
            clauses.append(f"an unknown number of {what} {fate}")
        else:
            about = f"about {figure.text}" if estimate.value else "perhaps no"
            clauses.append(f"{about} {what} {fate} {figure.detail}")
    return " and ".join(clauses)


def describe_volume(result: ClassifierResult) -> str:
    """Such as "1,000,000 messages, 90% of them spam"."""
    volume, words, share = result.settings.volume or 0, result.words, result.settings.prevalence
    if share is None:
        return f"{pluralize(volume, words.item)} mixed like this sample"
    return (
        f"{pluralize(volume, words.item)}, {format_given_percent(share)} of them {words.positive}"
    )


def describe_expected_errors(result: ClassifierResult) -> Iterator[str]:
    if any(each.value is not None for each in result.per_volume.values()):
        yield f"In {describe_volume(result)}, expect {describe_errors_per_volume(result)}."


def describe_verdicts(result: ClassifierResult) -> str:
    words, caught = result.words, result["sensitivity"]
    stops = f"{words.stop}s {_share(result, 'sensitivity', words.positive)}"
    clauses = filter(None, ("" if caught.value is None else stops, _loses(result)))
    said = " and ".join(clauses)
    sentences = [f"{format_subject(result)} {said}."] if said else []
    for key, what in (
        ("sensitivity", "{of}{positive} {it} {stop}s"),
        ("fpr", "{of}{negative} {it} {loses}"),
    ):
        if reason := result[key].undefined_because:
            if sentences:
                subject = "it"
            else:
                subject = format_subject(result).replace("The ", "the ", 1)
            unknown = f"How much {words.fill(what, it=subject)} is not known: {reason}."
            if result[key].low is not None:
                unknown += f" It could be anything from {format_measure(result, key)}."
            sentences.append(unknown)
    return " ".join(sentences)


def describe_scores(result: ClassifierResult) -> str:
    words = result.words
    if reason := result["auc"].undefined_because:
        return f"The scores cannot be judged: {reason}."
    return (
        f"{format_subject(result)} has an AUC of {format_measure(result, 'auc')}. At a threshold "
        "that flags 1% of "
        f"{words.negative}, it {words.stop}s {_share(result, 'sensitivity@0.01', words.positive)}."
    )


def describe_errors(result: ClassifierResult, *, in_full: bool = True) -> str:
    """Such as "lost 3 of 3,134 good messages and missed 123 of 1,416 spam messages"."""
    counts, words = result.counts, result.words
    assert counts
    if result.tally.is_weighted:
        lost, missed = (format_percent(result.value(key) or 0) for key in ("fpr", "fnr"))
        if not in_full:
            return f"{words.lost} {lost} and missed {missed}"
        return (
            f"{words.lost} an estimated {lost} of {words.negative} and missed {missed} of "
            f"{words.positive}"
        )
    lost, missed = format_count(counts.fp), format_count(counts.fn)
    if in_full:
        lost += f" of {format_message_count('ham', counts.fp + (counts.tn or 0), words)}"
        missed += f" of {format_message_count('spam', counts.tp + counts.fn, words)}"
    return f"{words.lost} {lost} and missed {missed}"


def _ahead(results: Sequence[ClassifierResult], key: str) -> tuple[str, str] | None:
    """Who has the best value on this sample, if not all, and that value."""
    measure = find_measure(key)
    values = {r.name: value for r in results if (value := r.value(key)) is not None}
    if not values:
        return None
    best = (min if measure.better == "lower" else max)(values.values())
    names = [name for name, value in values.items() if value == best]
    return "" if len(names) == len(results) else join_with_and(names, 4), numbers.format_value(
        measure, best
    )


def describe_filters(results: Sequence[ClassifierResult]) -> str:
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
    if clauses:
        return f"On this sample, {', and '.join(clauses)}."
    return describe_scores(results[0])


def format_cost(price: str, words: Terminology) -> str:
    if words == Terminology():
        return f"{price} missed spam{'' if price == '1' else 's'}"
    return f"{price} miss{'' if price == '1' else 'es'}"


def describe_one_false_positive(words: Terminology) -> str:
    if words == Terminology():
        return "a lost good message"
    return "a false positive"
