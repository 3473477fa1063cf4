"""What a reader should know about one filter's figures."""

from collections.abc import Iterator

from fourfold.analyses.judging import Judged
from fourfold.analyses.settings import Settings
from fourfold.errors import Note, listed
from fourfold.present.numbers import counted, given_percent, number
from fourfold.stats import registry
from fourfold.stats.estimate import Evidence


def about(judged: Judged, evidence: Evidence, settings: Settings) -> Iterator[Note]:
    words = evidence.words
    treated = {"ham": f"counted as {words.delivered}", "spam": "counted as flagged"}
    if judged.ranking is None and evidence.counts is None:
        treated = dict.fromkeys(treated, "counted as wrong")
    treated["drop"] = "left out"

    if judged.unlabelled:
        yield Note(
            "unlabelled", f"Left out for want of a truth: {counted(judged.unlabelled, 'row')}."
        )
    if judged.unscanned:
        text = (
            f"{counted(judged.unscanned, words.item)} unscanned, {treated[settings.unscanned_as]}"
        )
        yield Note("unscanned", f"{text} (see --unscanned-as).", warning=True)
    if judged.unscored > judged.unscanned:
        rank = {"ham": "ranked lowest", "spam": "ranked highest", "drop": "left out"}
        text = (
            f"{counted(judged.unscored, words.item)} without a score, {rank[settings.unscanned_as]}"
        )
        yield Note("unscored", f"{text} in the measures of scores.", warning=True)
    if judged.unsure:
        yield Note(
            "unsure", f"Unsure verdicts are {treated[settings.unsure_as]} (see --unsure-as)."
        )
    if evidence.campaigns is not None:
        text = (
            "The intervals of plain rates, and guaranteed thresholds, allow for campaigns. "
            "Other measures and all tests make no such allowance."
        )
        yield Note("campaigns", text)
    if evidence.counts and evidence.counts.tn is None:
        yield Note("tn-unknown", "TN is unknown, so whatever needs it is undefined. Give --tn.")
    if settings.prevalence is not None and evidence.counts:
        text = (
            f"Measures that depend on the share of {words.positive} are projected onto "
            f"{words.everything} that is {given_percent(settings.prevalence)} {words.positive}. "
            "The counts are the sample's."
        )
        yield Note("projected", text)
    ranking = evidence.ranking
    if settings.decimals is not None and ranking and ranking.spam.total and ranking.ham.total:
        _, spam, ham = ranking.steps
        tied = (spam / ranking.spam.total) @ (ham / ranking.ham.total)
        text = (
            f"Scores were rounded toward {words.negative}, to {settings.decimals} decimals. That "
            "changes no count at a threshold of so many decimals, and the AUC by at most "
            f"{number(float(tied) / 2)}."
        )
        yield Note("rounded", text)
    if evidence.ranking:
        area = evidence.estimate(registry.find("auc")).value
        if area is not None and area < 0.5:
            change = "drop" if settings.lower_is_spam else "add"
            text = (
                f"The AUC is below 0.5: the scores rank {words.negative} as the more suspect. "
                f"If they run the other way, {change} --lower-is-spam."
            )
            yield Note("reversed-scores", text, warning=True)
    if evidence.confusion and (not evidence.counts or len(evidence.confusion.names) > 2):
        for part in ("precision", "recall", "F1"):
            if left_out := evidence.left_out(registry.find(f"macro_{part}")):
                text = (
                    f"The averages of {part} leave out {listed(left_out)}: it is undefined there."
                )
                yield Note("left-out", text)
    if evidence.confusion and not evidence.counts and len(evidence.confusion.names) == 2:
        text = "Neither label is a known word for spam. Name one with --positive for more measures."
        yield Note("no-positive", text)
