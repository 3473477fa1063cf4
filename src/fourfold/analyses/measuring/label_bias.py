"""Whether the rows without a truth are like the rest, as they are if a random part was labelled."""

import operator
from collections.abc import Mapping
from typing import Literal

import numpy as np

from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.labels.classes import UNLABELLED, UNSCANNED
from fourfold.labels.vocabulary import REJECTED, to_vocabulary_word
from fourfold.stats.proportions import binom_cdf
from fourfold.tally.rows import Amounts, Label
from fourfold.tally.scores import Scores

LabelBias = Literal["few", "many"]  # how many of the rows are unlabelled, and unlike the rest
_FEW = 0.05  # of the rows; so few can be counted against the filter, and still leave an answer
_RISK = 0.005  # of calling a random part biased
_LEAST_ODDS_RATIO = 1.5  # on much data, a smaller one shows though it biases little
_QUANTILES = (0.1, 0.5, 0.9, 1.0)


def _differ(labelled: Amounts, unlabelled: Amounts, totals: tuple[float, float]) -> bool:
    """Test whether any of some kinds of row is commoner in one part than chance allows."""
    (x, n), (y, m) = sorted(zip((labelled, unlabelled), totals, strict=True), key=lambda p: p[1])
    if not n:
        return False
    # The binomial tail for the smaller part is at least that of Fisher's exact test.
    share = (x + y) / (n + m)
    p = 2 * np.minimum(binom_cdf(x, n, share), binom_cdf(n - x, n, 1 - share))
    ours, theirs = x * (m - y), y * (n - x)
    is_large = np.maximum(ours, theirs) > _LEAST_ODDS_RATIO * np.minimum(ours, theirs)
    return bool((is_large & (p * len(x) <= _RISK)).any())


def _by_verdict(result: ClassifierResult, is_few: bool) -> bool:
    matrix = result.tally.matrix
    verdicts, meanings = matrix.labels["verdict"], result.classes.meanings["verdict"]
    answered = matrix.copies * (verdicts.lookup(lambda x: meanings.get(x) != UNSCANNED) > 0)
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
    return _differ(labelled[occurs], unlabelled[occurs], (labelled.sum(), unlabelled.sum()))


def _by_score(result: ClassifierResult, scores: Mapping[Label, Scores]) -> bool:
    meanings = result.classes.meanings["truth"]
    labelled, unlabelled = (
        Scores.merged([own for truth, own in scores.items() if is_in(meanings[truth], UNLABELLED)])
        for is_in in (operator.ne, operator.eq)
    )
    if result.settings.lower_is_spam:
        labelled, unlabelled = -labelled, -unlabelled
    if not len(labelled):
        return False
    cuts = [labelled.quantile(share) for share in _QUANTILES]
    ours, theirs = (
        np.array([part.above(cut) for cut in cuts], float) for part in (labelled, unlabelled)
    )
    return _differ(ours, theirs, (labelled.scanned, unlabelled.scanned))


def detect_label_bias(result: ClassifierResult) -> LabelBias | None:
    """Tell whether the unlabelled rows differ from the rest in their verdicts or scores.

    Weights say how the labelled rows were drawn, so with those the others do not matter.
    """
    tally, resolved = result.tally, result.resolved
    if (
        not (resolved.unlabelled and resolved.labelled)
        or tally.is_weighted
        or result.labelling.no_rates_because
        or result.labelling.unanswered is not None
    ):
        return None
    is_few = resolved.unlabelled <= _FEW * (resolved.labelled + resolved.unlabelled)
    by_verdict = tally.has_verdict and not tally.has_sets and _by_verdict(result, is_few)
    if by_verdict or (tally.scores is not None and _by_score(result, tally.scores)):
        return "few" if is_few else "many"
    return None
