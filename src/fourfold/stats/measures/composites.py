"""Measures of the binary confusion matrix that are not simple rates, such as F1 and MCC."""

import math
from functools import partial

from fourfold.stats.cells import BinaryConfusion, Proportion, Ratio
from fourfold.stats.measure import Measure, Parameter
from fourfold.stats.measures import margins
from fourfold.stats.proportions import Limits, clopper_pearson

ONE_CLASS = "the sample lacks either {positive} or {negative}"
NO_POSITIVES = "there is no {positive} here, and nothing was flagged"
NO_ODDS = "the truths or the verdicts are all of one class"
UNBOUNDED = (0.0, math.inf)


def _f1_limits(c: BinaryConfusion, level: float) -> tuple[Limits, str]:
    """Map the exact interval for the Jaccard index J through F1 = 2J / (1 + J)."""
    low, high = clopper_pearson(c.tp, c.tp + c.fp + c.fn, level)
    return (2 * low / (1 + low), 2 * high / (1 + high)), "clopper-pearson, through Jaccard's index"


def _lam(c: BinaryConfusion) -> Ratio:
    """Return the logistic average misclassification of TREC (Cormack and Lynam, 2005)."""
    errors = (c.fp * c.fn) ** 0.5
    return Ratio(errors, errors + (c.tp * c.tn) ** 0.5)


_MCC = Measure(
    name="mcc",
    title="MCC",
    aliases=("matthews", "matthews_corrcoef", "phi"),
    formula="(TP x TN - FP x FN) / sqrt((TP + FP)(TP + FN)(TN + FP)(TN + FN))",
    question="How closely do its verdicts follow the truth, where 0 is chance?",
    undefined_when=NO_ODDS,
    bounds=(-1.0, 1.0),
    as_percent=False,
    beware="It treats both kinds of error alike. Other tools print 0 where it is undefined.",
    cells=lambda c: Ratio(
        c.tp * c.tn - c.fp * c.fn, (c.flagged * c.delivered * c.spam * c.ham) ** 0.5
    ),
    classes=margins.mcc,
)

MEASURES = (
    Measure(
        name="balanced_accuracy",
        title="Balanced accuracy",
        formula="(sensitivity + specificity) / 2",
        question="How often would it be right if the classes were equally common?",
        undefined_when=ONE_CLASS,
        beware="Chance is 50% for two classes. For more, it is the macro recall.",
        cells=lambda c: Ratio(c.tp * c.ham + c.tn * c.spam, 2 * c.spam * c.ham),
        classes=partial(margins.macro_average, true=1, predicted=0, by_size=False),
    ),
    Measure(
        name="f1",
        title="F1",
        aliases=("f1_score", "f_score", "f_measure"),
        formula="2 TP / (2 TP + FP + FN)",
        question="How well does it balance precision and sensitivity?",
        undefined_when=NO_POSITIVES,
        as_percent=False,
        beware="It is the harmonic mean of precision and recall, not of accuracy and recall. It "
        "ignores TN, and counts a lost good message the same as a missed spam.",
        cells=lambda c: Ratio(2 * c.tp, 2 * c.tp + c.fp + c.fn),
        limits=_f1_limits,
    ),
    Measure(
        name="f_beta",
        title="F{x}",
        aliases=("fbeta",),
        parameter=Parameter("beta: how many times more sensitivity matters than precision", 0.5),
        formula="(1 + b^2) TP / ((1 + b^2) TP + FP + b^2 FN)",
        question="How good is it when sensitivity matters {x} times as much as precision?",
        undefined_when=NO_POSITIVES,
        as_percent=False,
        beware="A beta below 1 favours precision, which is what mail wants.",
        cells=lambda c, b: Ratio((1 + b * b) * c.tp, c.flagged + b * b * c.spam),
    ),
    Measure(
        name="jaccard",
        title="Jaccard index",
        aliases=("iou", "threat_score", "critical_success_index"),
        formula="TP / (TP + FP + FN)",
        question="Of all that is {positive} or is flagged, how much is both?",
        undefined_when="there is no {positive}, and nothing was flagged",
        as_percent=False,
        beware="It ranks filters exactly as F1 does, and is never higher: F1 / (2 - F1).",
        cells=lambda c: Proportion(c.tp, c.tp + c.fp + c.fn),
    ),
    Measure(
        name="g_score",
        title="G-score",
        aliases=("g_measure", "fowlkes_mallows"),
        formula="sqrt(precision x sensitivity)",
        question="What is the geometric mean of its precision and sensitivity?",
        undefined_when="there is no {positive} here, or nothing was flagged",
        as_percent=False,
        beware='"G-mean" usually means another figure, the root of sensitivity x specificity.',
        cells=lambda c: Ratio(c.tp, (c.flagged * c.spam) ** 0.5),
    ),
    _MCC,
    Measure(
        name="kappa",
        title="Cohen's kappa",
        aliases=("cohen_kappa",),
        formula="(accuracy - accuracy by chance) / (1 - accuracy by chance)",
        question="How much of the way from chance to perfect does it get?",
        undefined_when="every truth and every verdict is the same class",
        bounds=(-1.0, 1.0),
        as_percent=False,
        beware="It moves with the share of spam, so it does not compare across samples.",
        cells=lambda c: Ratio(
            2 * (c.tp * c.tn - c.fp * c.fn), c.flagged * c.ham + c.spam * c.delivered
        ),
        classes=margins.kappa,
        negative_floor=_MCC,
    ),
    Measure(
        name="youden",
        title="Youden's J",
        aliases=("youden_j", "informedness"),
        formula="sensitivity - fpr",
        question="By how much is {positive} more often flagged than {negative}?",
        undefined_when=ONE_CLASS,
        bounds=(-1.0, 1.0),
        as_percent=False,
        beware="It trades 1% of good mail for 1% of spam, which no postmaster would.",
        cells=lambda c: Ratio(c.tp * c.tn - c.fp * c.fn, c.spam * c.ham),
    ),
    Measure(
        name="lr_positive",
        title="Positive likelihood ratio",
        aliases=("lr+", "plr", "positive_likelihood_ratio"),
        formula="sensitivity / fpr",
        question="By what factor does a flag multiply the odds of {positive}?",
        undefined_when=ONE_CLASS + ", or nothing was flagged",
        bounds=UNBOUNDED,
        as_percent=False,
        beware="With no false positive it is infinite: read its lower limit.",
        cells=lambda c: Ratio(c.tp * c.ham, c.fp * c.spam),
    ),
    Measure(
        name="lr_negative",
        title="Negative likelihood ratio",
        aliases=("lr-", "nlr", "negative_likelihood_ratio"),
        formula="miss rate / specificity",
        question="By what factor does no flag multiply the odds of {positive}?",
        undefined_when=ONE_CLASS + ", or everything was flagged",
        better="lower",
        bounds=UNBOUNDED,
        as_percent=False,
        beware="It is not the inverse of the positive likelihood ratio.",
        cells=lambda c: Ratio(c.fn * c.ham, c.tn * c.spam),
    ),
    Measure(
        name="dor",
        title="Odds ratio",
        aliases=("odds_ratio", "diagnostic_odds_ratio"),
        formula="(TP x TN) / (FP x FN)",
        question="How many times higher are the odds of a flag for {positive} than {negative}?",
        undefined_when=NO_ODDS,
        bounds=UNBOUNDED,
        as_percent=False,
        beware="Halving either kind of error doubles it, so it cannot tell which kind you have.",
        cells=lambda c: Ratio(c.tp * c.tn, c.fp * c.fn),
    ),
    Measure(
        name="lam",
        title="Logistic average misclassification",
        aliases=("lam%",),
        formula="inverse logit of the mean of logit(fpr) and logit(miss rate)",
        question="What is its typical error rate over both classes, as TREC averaged them?",
        undefined_when=NO_ODDS,
        better="lower",
        beware="It is 0 as soon as either kind of error is absent: read its upper limit. CEAS "
        "2007 added 0.5 to each count against that; fourfold does not.",
        cells=_lam,
    ),
    Measure(
        name="tcr",
        title="Total cost ratio at {x}",
        aliases=("total_cost_ratio",),
        parameter=Parameter("lambda: how many missed spams one lost good message costs", 50),
        formula="(TP + FN) / (lambda x FP + FN)",
        question="How many times cheaper is it than no filter, if a false positive costs {x} "
        "misses?",
        undefined_when=NO_POSITIVES,
        bounds=UNBOUNDED,
        as_percent=False,
        beware="Below 1, no filter at all would be better. Figures at different lambdas do not "
        "compare; SpamAssassin's tools use 50.",
        cells=lambda c, cost: Ratio(c.spam, cost * c.fp + c.fn),
    ),
)
