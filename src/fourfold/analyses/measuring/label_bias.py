"""Detect selection bias: unlabelled rows that differ systematically from the labelled ones."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.labels.classes import SET_ASIDE, UNLABELLED, UNSCANNED
from fourfold.labels.vocabulary import REJECTED, to_vocabulary_word
from fourfold.stats.proportions import binom_cdf
from fourfold.tally.rows import Amounts, Label
from fourfold.tally.scores import Scores

LabelBias = Literal["few", "many"]  # how many rows are unlabelled, if they are biased
_MAX_FEW_SHARE = 0.05  # This share of the rows can count as errors and still leave a usable result.
_SIGNIFICANCE = 0.005  # This is the chance of calling a random subset biased.
_MIN_ODDS_RATIO = 1.5  # In large samples, a smaller one is significant but causes little bias.
_QUANTILES = (0.1, 0.5, 0.9, 1.0)


def _proportions_differ(
    labelled: Amounts, unlabelled: Amounts, totals: tuple[float, float]
) -> bool:
    """Return whether any category's share differs between the labelled and unlabelled rows.

    The difference must be significant after Bonferroni's correction, and have a large odds ratio.
    """
    (x, n), (y, m) = sorted(zip((labelled, unlabelled), totals, strict=True), key=lambda p: p[1])
    if not n:
        return False
    # The binomial tail for the smaller part is at least that of Fisher's exact test.
    share = (x + y) / (n + m)
    p = 2 * np.minimum(binom_cdf(x, n, share), binom_cdf(n - x, n, 1 - share))
    cross_x, cross_y = x * (m - y), y * (n - x)
    is_large = np.maximum(cross_x, cross_y) > _MIN_ODDS_RATIO * np.minimum(cross_x, cross_y)
    return bool((is_large & (p * len(x) <= _SIGNIFICANCE)).any())


def _verdicts_differ(result: ClassifierResult, is_few: bool) -> bool:
    matrix = result.tally.matrix
    verdicts, meanings = matrix.labels["verdict"], result.classes.meanings["verdict"]
    is_answered = verdicts.lookup(lambda x: meanings.get(x) not in (UNSCANNED, SET_ASIDE)) > 0
    answered = matrix.copies * is_answered
    is_unlabelled = result.resolver.truth(matrix) == UNLABELLED
    words = verdicts.renamed(to_vocabulary_word)
    labelled, unlabelled = (
        np.bincount(words.codes, answered * part, len(words.labels))
        for part in (~is_unlabelled, is_unlabelled)
    )
    # Rejected mail is in no folder, so even one such message is not unlabelled by chance.
    is_rejected = np.isin(np.array(words.labels), list(REJECTED))
    if is_few and unlabelled @ is_rejected and not labelled @ is_rejected:
        return True
    occurs = labelled + unlabelled > 0
    return _proportions_differ(
        labelled[occurs], unlabelled[occurs], (labelled.sum(), unlabelled.sum())
    )


def _scores_differ(result: ClassifierResult, scores: Mapping[Label, Scores]) -> bool:
    meanings = result.classes.meanings["truth"]
    labelled = Scores.merged([scores[truth] for truth in scores if meanings[truth] != UNLABELLED])
    unlabelled = Scores.merged([scores[truth] for truth in scores if meanings[truth] == UNLABELLED])
    if result.settings.lower_is_spam:
        labelled, unlabelled = -labelled, -unlabelled
    if not len(labelled):
        return False
    cuts = [labelled.quantile(share) for share in _QUANTILES]
    labelled_above, unlabelled_above = (
        np.array([part.above(cut) for cut in cuts], float) for part in (labelled, unlabelled)
    )
    return _proportions_differ(
        labelled_above, unlabelled_above, (labelled.scanned, unlabelled.scanned)
    )


def detect_label_bias(result: ClassifierResult) -> LabelBias | None:
    """Return "few" or "many" if the unlabelled rows differ in verdicts or scores, or else None.

    Weighted data is never reported, because the weights say how the labelled rows were drawn.
    """
    tally, resolved = result.tally, result.resolved
    if (
        not (resolved.unlabelled and resolved.labelled)
        or tally.is_weighted
        or result.labelling.no_rates_because
        or result.labelling.unanswered is not None
    ):
        return None
    is_few = resolved.unlabelled <= _MAX_FEW_SHARE * (resolved.labelled + resolved.unlabelled)
    by_verdict = tally.has_verdict and not tally.has_sets and _verdicts_differ(result, is_few)
    if by_verdict or (tally.scores is not None and _scores_differ(result, tally.scores)):
        return "few" if is_few else "many"
    return None
