"""The threshold that `tune` picks, against arithmetic and against trying every threshold."""

import math
from dataclasses import astuple

import numpy as np
import pytest
from scipy.stats import binom
from sklearn.metrics import roc_curve

import fourfold as ff
from fourfold.stats import thresholds
from tests.support import cells, close

INF = math.inf


def tune_threshold(spam, ham, **goal):
    truth = [1] * len(spam) + [0] * len(ham)
    [choice] = ff.tune(truth, np.concatenate([spam, ham]), **goal).filters["filter"]
    return choice


def get_counts_or_none(choice):
    return None if choice.threshold is None else cells(choice)


def count_at_threshold(threshold, spam, ham, unscanned_as):
    tp, fp = (
        int(np.where(np.isnan(scores), unscanned_as == "spam", scores >= threshold).sum())
        for scores in (spam, ham)
    )
    return tp, fp, len(spam) - tp, len(ham) - fp


def count_at_every_threshold(spam, ham, unscanned_as):
    """Return the confusion counts at every threshold, from the strictest to the loosest."""
    scores = np.concatenate([spam, ham, [INF]])
    thresholds = np.unique(scores[~np.isnan(scores)])[::-1]
    return [count_at_threshold(threshold, spam, ham, unscanned_as) for threshold in thresholds]


def make_samples():
    """Generate overlapping scores, coarse and fine, with and without unscanned messages."""
    random = np.random.default_rng(7)
    for decimals, unscanned in [(0, 0), (1, 0), (2, 0), (0, 2), (1, 1), (2, 3), (1, 12)]:
        spam, ham = random.normal(2, 1, 60).round(decimals), random.normal(0, 1, 90).round(decimals)
        spam[:unscanned] = ham[:unscanned] = np.nan
        yield spam, ham


def compute_max_errors(n, rate):
    """Return the most errors among n that still certify the rate, at 95%."""
    return int((binom.cdf(np.arange(n + 1), n, rate) <= 0.05).sum()) - 1


def find_loosest(tables, most_fp):
    return next((table for table in reversed(tables) if table[1] <= most_fp), None)


def find_strictest(tables, most_fn):
    return next((table for table in tables if table[2] <= most_fn), None)


either_treatment = pytest.mark.parametrize("unscanned_as", ["ham", "spam"])


@either_treatment
@pytest.mark.parametrize(("key", "among"), [("fpr", 90), ("fp_share", 150)])
def test_an_fpr_budget_picks_the_loosest_threshold(key, among, unscanned_as):
    for spam, ham in make_samples():
        tables = count_at_every_threshold(spam, ham, unscanned_as)
        choice = tune_threshold(spam, ham, budget=f"{key}=10%", unscanned_as=unscanned_as)
        # Unscanned ham counts as a false positive, however it is reported.
        unseen = np.isnan(ham).sum() * (unscanned_as == "ham")
        assert get_counts_or_none(choice) == find_loosest(
            tables, compute_max_errors(among, 0.1) - unseen
        )
        assert get_counts_or_none(choice.sample_only) == find_loosest(tables, among // 10)


@either_treatment
def test_an_fnr_budget_picks_the_strictest_threshold(unscanned_as):
    for spam, ham in make_samples():
        tables = count_at_every_threshold(spam, ham, unscanned_as)
        choice = tune_threshold(spam, ham, budget="sensitivity=85%", unscanned_as=unscanned_as)
        unseen = np.isnan(spam).sum() * (unscanned_as == "spam")
        assert get_counts_or_none(choice) == find_strictest(
            tables, compute_max_errors(60, 0.15) - unseen
        )
        assert get_counts_or_none(choice.sample_only) == find_strictest(tables, 9)


@pytest.mark.parametrize(
    ("cut", "next_score", "threshold"),
    [
        (1, 9, 2),
        (15, 90, 16),
        (1.5, 2, 2),
        (1.2, 1.5, 1.3),
        (1.25, 1.26, 1.26),
        (-2.5, 3, -2),
        (-0.75, -0.5, -0.7),
        (0, 5e-320, 1e-320),
        (1e17, 2e17, 2e17),  # 1e17 + 1 is 1e17 again, as a float
        (0.3, 0.1 + 0.2, 0.1 + 0.2),  # there is no float between them
        (-INF, 2.7, 2),
    ],
)
def test_the_threshold_is_the_shortest_decimal_above_the_cut(cut, next_score, threshold):
    choice = tune_threshold([next_score], [cut] * 59, budget="fpr=5%")  # 59 allow no error at 5%
    assert (choice.threshold, cells(choice)) == (threshold, (1, 0, 0, 59))


@pytest.mark.parametrize(
    ("cut", "next_score", "threshold"),
    [
        (0.7, 0.9, 0.8),
        (0.65, 0.7, 0.66),  # in 32 bits, 0.7 is 0.69999999
        (2**24, 2**24 + 4, 2**24 + 2),  # and 2**24 + 1 is 2**24
    ],
)
def test_the_threshold_separates_float32_scores_at_either_precision(cut, next_score, threshold):
    choice = tune_threshold(np.float32([next_score]), np.float32([cut] * 59), budget="fpr=5%")
    assert (choice.threshold, cells(choice)) == (threshold, (1, 0, 0, 59))


def test_a_threshold_of_zero_has_no_minus_sign():
    choice = tune_threshold([-3], [0.5] * 59, budget="fpr=5%", lower_is_spam=True)
    assert (choice.threshold, math.copysign(1, choice.threshold)) == (0, 1)


@pytest.mark.parametrize(
    ("spam", "ham", "unscanned_as", "threshold", "counts"),
    [
        ([2], [2] * 59, "ham", None, None),  # flagging nothing is no advice
        ([2, np.nan], [2] * 59, "ham", None, None),
        ([3, np.nan], [2] * 59, "spam", 3, (2, 0, 0, 59)),
        ([1], [INF] + [0] * 58, "ham", None, None),
        ([1], [np.nan] + [0] * 58, "spam", None, None),
        ([9, 1], [3] + [np.nan] * 99, "ham", None, None),  # the unscanned certify nothing
    ],
)
def test_a_budget_at_the_ends_of_the_scores(spam, ham, unscanned_as, threshold, counts):
    choice = tune_threshold(spam, ham, budget="fpr=5%", unscanned_as=unscanned_as)
    assert (choice.threshold, get_counts_or_none(choice)) == (threshold, counts)


def test_an_infinite_score_lies_above_any_cut():
    assert cells(tune_threshold([INF, 1], [3.5] * 59, budget="fpr=5%")) == (1, 0, 1, 59)


def test_a_budget_that_allows_every_false_positive_flags_everything():
    choice = tune_threshold([9] * 99 + [1], [3, 4], budget="fp_share=20%")
    assert (choice.threshold, cells(choice)) == (1, (100, 2, 0, 0))


def test_an_fnr_budget_takes_the_score_of_a_spam():
    choice = tune_threshold(np.arange(59) + 0.25, [0], budget="sensitivity=95%")
    assert (choice.threshold, choice.sample_only.threshold) == (0.25, 2.25)  # 5% of 59 is 2.95
    assert tune_threshold(np.arange(58) + 0.25, [0], budget="sensitivity=95%").threshold is None


def tune_on_pattern(pattern, **goal):
    """Tune on spam (s) and ham (h) listed from the highest score down. The n-th scores -n."""
    is_spam = np.array(list(pattern)) == "s"
    scores = -np.arange(1.0, len(pattern) + 1)
    return tune_threshold(scores[is_spam], scores[~is_spam], **goal)


# To certify 10%, no error takes 29 messages, one takes 46, two 61, three 76 and four 89.
@pytest.mark.parametrize(
    ("pattern", "flagged"),
    [
        ("s" * 28 + "h" * 9, None),
        ("s" * 29 + "h" * 9, 29),
        ("s" * 45 + "h" * 9, 46),
        ("s" * 44 + "h" + "s" * 10 + "h" * 9, 44),  # it stops at the first failure
        ("h" + "s" * 90 + "h" * 9, None),  # it starts at 45 flagged
        ("h" + "s" * 91 + "h" * 9, 95),  # and here at 46
        ("s" * 99 + "h", 100),
    ],
    ids=range(7),
)
def test_an_fdr_budget_uses_fixed_sequence_testing(pattern, flagged):
    assert tune_on_pattern(pattern, budget="fdr=10%").threshold == (flagged and -flagged)


@pytest.mark.parametrize(
    ("pattern", "flagged"), [("shsshh", 4), ("sshhh", 2), ("shh", 1), ("hsshhh", None)]
)
def test_the_sample_only_threshold_flags_the_most_within_the_fdr_budget(pattern, flagged):
    choice = tune_on_pattern(pattern, budget="fdr=25%").sample_only
    assert choice.threshold == (flagged and -flagged)


def test_a_p_value_equal_to_alpha_certifies_an_fdr_budget():
    assert tune_on_pattern("sshh", budget="fdr=50%", level=0.75).threshold == -2  # 0.5 ** 2


def compute_mcc(tp, fp, fn, tn):
    margins = (tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)
    return (tp * tn - fp * fn) / math.sqrt(margins) if margins else -INF


OBJECTIVES = {
    "default": ({}, lambda tp, fp, fn, tn: -fp - fn),
    "cost": ({"cost": 0.25}, lambda tp, fp, fn, tn: -0.25 * fp - fn),
    "higher": ({"maximize": "mcc"}, compute_mcc),
    "lower": ({"maximize": "error_rate"}, lambda tp, fp, fn, tn: -fp - fn),
    "projected": (
        {"cost": 1, "prevalence": 0.9},
        lambda tp, fp, fn, tn: -0.1 * fp / 90 - 0.9 * fn / 60,
    ),
}


@either_treatment
@pytest.mark.parametrize(("goal", "merit"), OBJECTIVES.values(), ids=OBJECTIVES)
def test_no_threshold_does_better_than_the_best(goal, merit, unscanned_as):
    for spam, ham in make_samples():
        best = max(merit(*table) for table in count_at_every_threshold(spam, ham, unscanned_as))
        choice = tune_threshold(spam, ham, **goal, unscanned_as=unscanned_as)
        assert cells(choice) == count_at_threshold(choice.threshold, spam, ham, unscanned_as)
        assert merit(*cells(choice)) == close(best)


@pytest.mark.parametrize(
    ("spam", "ham", "threshold"),
    [
        ([100], [20], 61),  # the shortest decimal above the middle
        ([-20], [-100], -59),
        ([1.5e308], [1e308], 1.5e308),
        ([10, 4], [6, 0], 9),  # of two that cost the same, the stricter
        ([2], [2, 2], None),  # flagging nothing is no advice
        ([1.5, 2.5, 3.5], [9, 1], 1.3),
        ([2.7], [-INF], 2),
        ([1, 1], [INF] * 3, 1),  # three false positives at any threshold
    ],
)
def test_the_threshold_of_least_cost_is_a_short_decimal_between_the_classes(spam, ham, threshold):
    assert tune_threshold(spam, ham, cost=1).threshold == threshold


def test_minimum_cost_separates_an_infinite_score_from_the_rest():
    assert cells(tune_threshold([INF], [3], cost=1)) == (1, 0, 0, 1)
    assert cells(tune_threshold([INF], [-INF], cost=1)) == (1, 0, 0, 1)


def test_unscanned_messages_that_are_flagged_count_towards_the_best():
    # Above 6, precision is 9 of 9 with them and undefined without; at 5 it is 10 of 11.
    spam, ham = [np.nan] * 9 + [5], [6, 0]
    assert cells(tune_threshold(spam, ham, maximize="ppv", unscanned_as="spam")) == (9, 0, 1, 2)
    assert cells(tune_threshold(spam, ham, maximize="ppv", unscanned_as="ham")) == (1, 1, 9, 1)


@pytest.mark.parametrize(
    ("spam", "ham", "unscanned_as", "seen", "held_out"),
    [
        ([10] * 50 + [1], [0] * 40, "ham", (51, 0, 0, 40), (50, 0, 1, 40)),
        ([10] * 50, [0] * 40 + [9], "ham", (50, 0, 0, 41), (50, 1, 0, 40)),
        ([1] * 50, [1] * 9, "ham", (50, 9, 0, 0), (50, 9, 0, 0)),
        ([10] * 50 + [np.nan], [0] * 40 + [np.nan] * 2, "ham", (50, 0, 1, 42), (50, 0, 1, 42)),
        ([10] * 50 + [np.nan], [0] * 40 + [np.nan] * 2, "spam", (51, 2, 0, 40), (51, 2, 0, 40)),
    ],
)
def test_cross_validation_classifies_each_message_by_a_threshold_chosen_without_it(
    spam, ham, unscanned_as, seen, held_out
):
    choice = tune_threshold(spam, ham, cost=1, unscanned_as=unscanned_as)
    assert (cells(choice), astuple(choice.cross_validated)) == (seen, held_out)
    assert choice["sensitivity"].value == close(held_out[0] / len(spam))
    assert choice["fpr"].value == close(held_out[1] / len(ham))


def test_one_fold_can_hold_every_scored_message():
    # With these rows, the seeded folds put both scores together.
    assert 1 < ff.tune(["spam", "ham", "spam"], [9, 1, math.nan]).threshold <= 9


@pytest.mark.parametrize("goal", [{"cost": 1}, {"cost": 50}, {"maximize": "f1"}])
def test_a_coarse_ranking_gives_the_best_threshold_of_all(goal, monkeypatch):
    monkeypatch.setattr(thresholds, "_MOST_STEPS", 100)
    monkeypatch.setattr(thresholds, "_GRID_POINTS", 40)
    random = np.random.default_rng(3)
    truth = random.random(5000) < 0.4
    score = 2.5 * truth + random.normal(size=5000)
    fpr, tpr, cuts = roc_curve(truth, score, drop_intermediate=False)
    tp, fp = tpr * truth.sum(), fpr * (~truth).sum()
    merit = tp - goal["cost"] * fp if "cost" in goal else tp / (tp + fp + truth.sum())
    found = ff.tune(truth, score=score, **goal).threshold
    assert (score >= found).sum() == (score >= cuts[merit.round(9).argmax()]).sum()
