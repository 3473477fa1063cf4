"""Sample sizes that certify a rate, checked against SciPy's binomial and Beta distributions."""

import numpy as np
import pytest
from scipy.stats import beta, binom

import fourfold as ff
from tests.support import close

DENOMINATORS = ("ham", "spam", "flagged", "messages")
ONE_PERCENT_BUDGETS = [
    ("fpr=1%", "ham"),
    ("specificity=99%", "ham"),
    ("fnr=1%", "spam"),
    ("sensitivity=99%", "spam"),
    ("fdr=1%", "flagged"),
    ("ppv=99%", "flagged"),
    ("fp_share=1%", "messages"),
]


@pytest.mark.parametrize(("budget", "kind"), ONE_PERCENT_BUDGETS)
def test_each_budget_is_certified_on_its_own_denominator(budget, kind):
    plan = ff.plan(budget=budget)
    expected = dict.fromkeys(DENOMINATORS) | {kind: 299}  # 0.99 ** 299 < 0.05 < 0.99 ** 298
    assert {each: getattr(plan, f"{each}_needed") for each in DENOMINATORS} == expected
    assert {each: plan.to_dict()[f"{each}_needed"] for each in DENOMINATORS} == expected


@pytest.mark.parametrize(
    ("budget", "other_side"),
    [("fpr=10%", "specificity=90%"), ("fnr=10%", "recall=90%"), ("fdr=10%", "ppv=90%")],
)
def test_a_budget_equals_that_of_the_complementary_rate(budget, other_side):
    scores = [*range(80, 180), *range(100)]
    tuning = ff.tune([1] * 100 + [0] * 100, scores, budget=[budget, other_side])
    one, other = tuning.filters["filter"]
    assert one.threshold == other.threshold is not None
    assert one.certifiable == close(1 - other.certifiable)


@pytest.mark.parametrize(
    ("budget", "kind", "n"),
    [
        ("fpr", "ham", 30),
        ("fnr", "spam", 20),
        ("fdr", "flagged", 50),
        ("fp_share", "messages", 50),
    ],
)
def test_a_small_sample_names_the_strictest_budget_that_it_can_certify(budget, kind, n):
    tuning = ff.tune([1] * 20 + [0] * 30, [1] * 20 + [0] * 30, budget=f"{budget}=1%")
    [entry] = tuning.to_dict()["filters"]["filter"]["budgets"]
    assert (entry["threshold"], entry[f"{kind}_needed"]) == (None, 299)
    assert entry["ham_needed"] == (299 if kind == "ham" else None)
    assert entry["certifiable"] == close(1 - 0.05 ** (1 / n))


def test_a_p_value_equal_to_alpha_certifies():
    assert ff.plan(budget="fpr=50%", level=0.75).ham_needed == 2  # 0.5 ** 2 is 1 - 0.75
    assert ff.tune([1, 0, 0], [5, 1, 2], budget="fpr=50%", level=0.75).threshold == 3


def test_one_message_can_certify_a_very_loose_budget():
    assert ff.plan(budget="fpr=96%").ham_needed == 1
    assert ff.tune([1, 0], [5, 1], budget="fpr=96%").threshold == 2


@pytest.mark.parametrize(
    ("rate", "expected", "power", "level"),
    [
        (0.05, 0.02, 0.8, 0.95),
        (0.1, 0.03, 0.95, 0.99),
        (0.05, 0.001, 0.8, 0.9),
        (0.1, 0, 0.8, 0.95),
    ],
)
def test_sample_size_and_allowed_errors_agree_with_a_search(rate, expected, power, level):
    n = np.arange(1, 500)
    allowed = (binom.cdf(np.arange(50)[:, None], n, rate) <= 1 - level).sum(axis=0) - 1
    first = np.argmax(binom.cdf(allowed, n, expected) >= power)
    plan = ff.plan(budget=f"fpr={rate}", expect=expected, power=power, level=level)
    [goal] = plan.to_dict()["goals"]
    assert (goal["needed"], goal["errors_allowed"]) == (n[first], allowed[first])


def test_power_equal_to_the_target_is_enough():
    plan = ff.plan(budget="fpr=50%", expect="25%", level=0.75, power=0.75**2)
    assert plan.ham_needed == 2


@pytest.mark.parametrize(
    ("margin", "expected", "level"), [(0.05, None, 0.95), (0.02, 0.1, 0.9), (0.02, 0.9, 0.99)]
)
def test_the_sample_size_just_keeps_both_bounds_within_the_margin(margin, expected, level):
    rate, tail = expected or 0.5, (1 - level) / 2

    def reach(n):
        x = rate * n
        return max(rate - beta.ppf(tail, x, n - x + 1), beta.isf(tail, x + 1, n - x) - rate)

    n = ff.plan(margin=f"fpr={margin}", expect=expected, level=level).ham_needed
    assert reach(n) <= margin < reach(n - 1)


def test_the_widest_margin_still_takes_one_message():
    assert ff.plan(margin="fpr=60%").ham_needed == 1
