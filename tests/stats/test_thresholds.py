"""The threshold that `tune` picks, against arithmetic and against trying every threshold."""

import math
from dataclasses import astuple

import numpy as np
import pytest
from scipy.stats import binom

import fourfold as ff
from tests.support import cells, close

INF = math.inf


def chosen(spam, ham, **goal):
    truth = [1] * len(spam) + [0] * len(ham)
    [choice] = ff.tune(truth, np.concatenate([spam, ham]), **goal).filters["filter"]
    return choice


def counts_or_none(choice):
    return None if choice.threshold is None else cells(choice)


def table_at(threshold, spam, ham, unscanned_as):
    tp, fp = (
        int(np.where(np.isnan(scores), unscanned_as == "spam", scores >= threshold).sum())
        for scores in (spam, ham)
    )
    return tp, fp, len(spam) - tp, len(ham) - fp


def every_table(spam, ham, unscanned_as):
    """From the threshold that flags no score to the one that flags them all."""
    scores = np.concatenate([spam, ham, [INF]])
    thresholds = np.unique(scores[~np.isnan(scores)])[::-1]
    return [table_at(threshold, spam, ham, unscanned_as) for threshold in thresholds]


def samples():
    """Overlapping scores, coarse and fine, with and without unscanned messages."""
    random = np.random.default_rng(7)
    for decimals, unscanned in [(0, 0), (1, 0), (2, 0), (0, 2), (1, 1), (2, 3), (1, 12)]:
        spam, ham = random.normal(2, 1, 60).round(decimals), random.normal(0, 1, 90).round(decimals)
        spam[:unscanned] = ham[:unscanned] = np.nan
        yield spam, ham


def allowed(n, rate):
    return int((binom.cdf(np.arange(n + 1), n, rate) <= 0.05).sum()) - 1


def loosest(tables, most_fp):
    return next((table for table in reversed(tables) if table[1] <= most_fp), None)


def strictest(tables, most_fn):
    return next((table for table in tables if table[2] <= most_fn), None)


either_treatment = pytest.mark.parametrize("unscanned_as", ["ham", "spam"])


@either_treatment
@pytest.mark.parametrize(("key", "among"), [("fpr", 90), ("fp_share", 150)])
def test_a_limit_on_false_positives_flags_all_that_it_can(key, among, unscanned_as):
    for spam, ham in samples():
        tables = every_table(spam, ham, unscanned_as)
        choice = chosen(spam, ham, budget=f"{key}=10%", unscanned_as=unscanned_as)
        # Unscanned good mail counts as lost, however it is reported.
        unseen = np.isnan(ham).sum() * (unscanned_as == "ham")
        assert counts_or_none(choice) == loosest(tables, allowed(among, 0.1) - unseen)
        assert counts_or_none(choice.sample_only) == loosest(tables, among // 10)


@either_treatment
def test_a_limit_on_misses_flags_no_more_than_it_must(unscanned_as):
    for spam, ham in samples():
        tables = every_table(spam, ham, unscanned_as)
        choice = chosen(spam, ham, budget="sensitivity=85%", unscanned_as=unscanned_as)
        unseen = np.isnan(spam).sum() * (unscanned_as == "spam")
        assert counts_or_none(choice) == strictest(tables, allowed(60, 0.15) - unseen)
        assert counts_or_none(choice.sample_only) == strictest(tables, 9)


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
    choice = chosen([next_score], [cut] * 59, budget="fpr=5%")  # 59 allow no error at 5%
    assert (choice.threshold, cells(choice)) == (threshold, (1, 0, 0, 59))


@pytest.mark.parametrize(
    ("cut", "next_score", "threshold"),
    [
        (0.7, 0.9, 0.8),
        (0.65, 0.7, 0.66),  # in 32 bits, 0.7 is 0.69999999
        (2**24, 2**24 + 4, 2**24 + 2),  # and 2**24 + 1 is 2**24
    ],
)
def test_the_threshold_parts_scores_of_32_bits_at_either_precision(cut, next_score, threshold):
    choice = chosen(np.float32([next_score]), np.float32([cut] * 59), budget="fpr=5%")
    assert (choice.threshold, cells(choice)) == (threshold, (1, 0, 0, 59))


def test_a_threshold_of_zero_has_no_minus_sign():
    choice = chosen([-3], [0.5] * 59, budget="fpr=5%", lower_is_spam=True)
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
    choice = chosen(spam, ham, budget="fpr=5%", unscanned_as=unscanned_as)
    assert (choice.threshold, counts_or_none(choice)) == (threshold, counts)


def test_an_infinite_score_lies_above_any_cut():
    assert cells(chosen([INF, 1], [3.5] * 59, budget="fpr=5%")) == (1, 0, 1, 59)


def test_a_budget_that_allows_every_good_message_flags_everything():
    choice = chosen([9] * 99 + [1], [3, 4], budget="fp_share=20%")
    assert (choice.threshold, cells(choice)) == (1, (100, 2, 0, 0))


def test_a_limit_on_misses_takes_the_score_of_a_spam():
    choice = chosen(np.arange(59) + 0.25, [0], budget="sensitivity=95%")
    assert (choice.threshold, choice.sample_only.threshold) == (0.25, 2.25)  # 5% of 59 is 2.95
    assert chosen(np.arange(58) + 0.25, [0], budget="sensitivity=95%").threshold is None


def descending(pattern, **goal):
    """Spam (s) and ham (h) from the highest score down. The n-th has the score -n."""
    is_spam = np.array(list(pattern)) == "s"
    scores = -np.arange(1.0, len(pattern) + 1)
    return chosen(scores[is_spam], scores[~is_spam], **goal)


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
def test_a_limit_on_wrong_flags_is_tested_in_one_descent(pattern, flagged):
    assert descending(pattern, budget="fdr=10%").threshold == (flagged and -flagged)


@pytest.mark.parametrize(
    ("pattern", "flagged"), [("shsshh", 4), ("sshhh", 2), ("shh", 1), ("hsshhh", None)]
)
def test_this_sample_alone_allows_the_most_flags_that_are_right_enough(pattern, flagged):
    choice = descending(pattern, budget="fdr=25%").sample_only
    assert choice.threshold == (flagged and -flagged)


def test_a_chance_of_exactly_the_risk_certifies_wrong_flags():
    assert descending("sshh", budget="fdr=50%", level=0.75).threshold == -2  # 0.5 ** 2


def mcc(tp, fp, fn, tn):
    margins = (tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)
    return (tp * tn - fp * fn) / math.sqrt(margins) if margins else -INF


MERITS = {
    "default": ({}, lambda tp, fp, fn, tn: -fp - fn),
    "cost": ({"cost": 0.25}, lambda tp, fp, fn, tn: -0.25 * fp - fn),
    "higher": ({"maximize": "mcc"}, mcc),
    "lower": ({"maximize": "error_rate"}, lambda tp, fp, fn, tn: -fp - fn),
    "projected": (
        {"cost": 1, "prevalence": 0.9},
        lambda tp, fp, fn, tn: -0.1 * fp / 90 - 0.9 * fn / 60,
    ),
}


@either_treatment
@pytest.mark.parametrize(("goal", "merit"), MERITS.values(), ids=MERITS)
def test_no_threshold_does_better_than_the_best(goal, merit, unscanned_as):
    for spam, ham in samples():
        best = max(merit(*table) for table in every_table(spam, ham, unscanned_as))
        choice = chosen(spam, ham, **goal, unscanned_as=unscanned_as)
        assert cells(choice) == table_at(choice.threshold, spam, ham, unscanned_as)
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
        ([1, 1], [INF] * 3, 1),  # those three are lost at any threshold
    ],
)
def test_where_the_threshold_of_least_cost_lies(spam, ham, threshold):
    assert chosen(spam, ham, cost=1).threshold == threshold


def test_least_cost_parts_an_infinite_score_from_the_rest():
    assert cells(chosen([INF], [3], cost=1)) == (1, 0, 0, 1)
    assert cells(chosen([INF], [-INF], cost=1)) == (1, 0, 0, 1)


def test_unscanned_messages_that_are_flagged_count_towards_the_best():
    # Above 6, precision is 9 of 9 with them and undefined without; at 5 it is 10 of 11.
    spam, ham = [np.nan] * 9 + [5], [6, 0]
    assert cells(chosen(spam, ham, maximize="ppv", unscanned_as="spam")) == (9, 0, 1, 2)
    assert cells(chosen(spam, ham, maximize="ppv", unscanned_as="ham")) == (1, 1, 9, 1)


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
def test_each_message_is_judged_by_a_threshold_chosen_without_it(
    spam, ham, unscanned_as, seen, held_out
):
    choice = chosen(spam, ham, cost=1, unscanned_as=unscanned_as)
    assert (cells(choice), astuple(choice.cross_validated)) == (seen, held_out)
    assert choice["sensitivity"].value == close(held_out[0] / len(spam))
    assert choice["fpr"].value == close(held_out[1] / len(ham))


def test_one_fold_can_hold_every_scored_message():
    # With these rows, the seeded folds put both scores together.
    assert 1 < ff.tune(["spam", "ham", "spam"], [9, 1, math.nan]).threshold <= 9
