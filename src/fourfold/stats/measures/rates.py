"""Rates that are binomial proportions of the binary confusion matrix."""

from fourfold.stats.cells import Proportion
from fourfold.stats.measure import EMPTY, Measure
from fourfold.stats.measures import label_sets, margins

NO_SPAM = "there is no {positive} here"
NO_HAM = "there is no {negative} here"
NONE_FLAGGED = "nothing was flagged"

MEASURES = (
    Measure(
        name="sensitivity",
        title="Sensitivity",
        aliases=("recall", "catch_rate", "tpr", "true_positive_rate", "detection_rate"),
        formula="TP / (TP + FN)",
        question="How much {of}{positive} does it {stop}?",
        undefined_when=NO_SPAM,
        beware="A filter that flags everything scores 100%. Read it beside fpr.",
        cells=lambda c: Proportion(c.tp, c.spam),
    ),
    Measure(
        name="fnr",
        title="Miss rate",
        aliases=("miss_rate", "false_negative_rate"),
        formula="FN / (TP + FN)",
        question="How much {of}{positive} does it miss?",
        undefined_when=NO_SPAM,
        better="lower",
        beware="It adds up to 1 with sensitivity, not with precision. FN / (TP + FP), "
        "which is seen in print, is wrong.",
        cells=lambda c: Proportion(c.fn, c.spam),
    ),
    Measure(
        name="specificity",
        title="Specificity",
        aliases=("tnr", "true_negative_rate"),
        formula="TN / (FP + TN)",
        question="How much {of}{negative} does it leave alone?",
        undefined_when=NO_HAM,
        beware="99% sounds good, and loses one good message in a hundred. It is 1 - fpr.",
        cells=lambda c: Proportion(c.tn, c.ham),
    ),
    Measure(
        name="ppv",
        title="Precision (PPV)",
        aliases=("precision", "positive_predictive_value"),
        formula="TP / (TP + FP)",
        question="When it says {positive}, is it right?",
        undefined_when=NONE_FLAGGED,
        beware="It rises with the share of spam, so a test's figure need not hold on your mail. "
        "--prevalence projects it.",
        cells=lambda c: Proportion(c.tp, c.flagged),
    ),
    Measure(
        name="npv",
        title="NPV",
        aliases=("negative_predictive_value",),
        formula="TN / (TN + FN)",
        question="When it does not say {positive}, is it right?",
        undefined_when="everything was flagged",
        beware='This, and not fall-out, is "precision for ham".',
        cells=lambda c: Proportion(c.tn, c.delivered),
    ),
    Measure(
        name="fpr",
        title="Share of {negative} that was flagged",
        aliases=("fallout", "fall_out", "ham_misclassification"),
        formula="FP / (FP + TN)",
        question="How much {of}{negative} does it {lose}?",
        undefined_when=NO_HAM,
        better="lower",
        beware='The researchers\' "false-positive rate"; fdr and fp_share go by that name too. '
        "Only this one stays the same when the share of spam changes. A false positive is good "
        "mail that was flagged, not spam that was let through.",
        cells=lambda c: Proportion(c.fp, c.ham),
    ),
    Measure(
        name="fdr",
        title="Share of flagged {data} that was {good}",
        aliases=("false_discovery_rate",),
        formula="FP / (FP + TP)",
        question="How much of what it flags is {negative}?",
        undefined_when=NONE_FLAGGED,
        better="lower",
        beware='The product reviews\' "false-positive rate"; fpr and fp_share go by that name '
        "too. It is 1 - ppv, and falls as the share of spam rises.",
        cells=lambda c: Proportion(c.fp, c.flagged),
    ),
    Measure(
        name="fp_share",
        title="Share of all {data} that was wrongly flagged",
        formula="FP / (TP + FP + FN + TN)",
        question="How much of all {data} is wrongly flagged?",
        undefined_when=EMPTY,
        better="lower",
        beware='The vendors\' "false-positive rate"; fpr and fdr go by that name too. It is '
        "always the smallest of the three, and more spam in the test makes it smaller still.",
        cells=lambda c: Proportion(c.fp, c.total),
    ),
    Measure(
        name="accuracy",
        title="Accuracy",
        formula="(TP + TN) / (TP + FP + FN + TN)",
        question="How often is it right?",
        undefined_when=EMPTY,
        beware="It counts a lost good message the same as a missed spam. Where 90% of mail is "
        "spam, flagging everything scores 90%.",
        cells=lambda c: Proportion(c.tp + c.tn, c.total),
        classes=margins.accuracy,
        items=label_sets.ALL_RIGHT,
    ),
    Measure(
        name="error_rate",
        title="Error rate",
        formula="(FP + FN) / (TP + FP + FN + TN)",
        question="How often is it wrong?",
        undefined_when=EMPTY,
        better="lower",
        beware="It adds two kinds of error whose costs are far apart. It is 1 - accuracy.",
        cells=lambda c: Proportion(c.fp + c.fn, c.total),
        classes=margins.error_rate,
        items=label_sets.ANY_WRONG,
    ),
    Measure(
        name="prevalence",
        title="Share of {positive}",
        aliases=("spam_share",),
        formula="(TP + FN) / (TP + FP + FN + TN)",
        question="How much of the sample is {positive}?",
        undefined_when=EMPTY,
        better=None,
        beware="It describes the sample, not the filter, and --prevalence leaves it as it is.",
        cells=lambda c: Proportion(c.spam, c.total),
    ),
)
