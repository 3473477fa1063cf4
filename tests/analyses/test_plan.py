"""How much mail to label in order to certify a budget or reach a margin."""

import numpy as np
import pytest
from scipy.stats import beta, binom

import fourfold as ff
from tests.support import flat


# Each size is the least n for which (1 - rate) ** n is at most 5%.
@pytest.mark.parametrize(("budget", "needed"), [("1%", 299), ("0.1%", 2995), ("0.01%", 29956)])
def test_ham_sample_size_to_certify_with_zero_errors(cli, budget, needed):
    assert cli("plan", "--budget", f"fpr={budget}", "--json").json["ham_needed"] == needed
    assert f"label {needed:,} good messages" in flat(cli("plan", "--budget", f"fpr={budget}").out)


def test_budgets_on_both_classes_give_a_sample_size_for_each():
    plan = ff.plan(budget=["fpr=1%", "sensitivity=95%"])
    assert (plan.ham_needed, plan.spam_needed) == (299, 59)


def test_power_agrees_with_a_search_over_every_size():
    n = np.arange(1, 3000)
    # For each size, the most errors that still certify 1%.
    allowed = (binom.cdf(np.arange(40)[:, None], n, 0.01) <= 0.05).sum(axis=0) - 1
    least = n[np.argmax(binom.cdf(allowed, n, 0.004) >= 0.9)]
    assert ff.plan(budget="fpr=1%", expect="0.4%", power=0.9).ham_needed == least


def test_the_sample_size_is_the_smallest_that_reaches_the_margin():
    n = ff.plan(margin="sensitivity=1%", expect="sensitivity=95%").spam_needed
    below = [0.95 - beta.ppf(0.025, 0.95 * size, 0.05 * size + 1) for size in (n, n - 1)]
    assert below[0] <= 0.01 < below[1]


def test_the_command_refuses_a_missing_or_unreachable_goal(cli):
    cli("plan").refused("no goal")
    cli("plan", "--budget", "fpr=1%", "--expect", "2%").refused("no sample can certify")


def test_the_strictest_goal_of_a_kind_decides():
    plan = ff.plan(budget=["fpr=5%", "fpr=1%", "fnr=10%"])
    assert (plan.ham_needed, plan.spam_needed) == (299, 29)


def test_the_json_lists_each_goal_and_the_settings():
    plan = ff.plan(budget="fpr=1%", margin="recall=60%")
    goals, settings = plan.to_dict()["goals"], plan.to_dict()["settings"]
    assert [list(goal) for goal in goals] == [["goal", "among", "needed", "errors_allowed"]] * 2
    assert [list(goal.values())[1:] for goal in goals] == [["ham", 299, 0], ["spam", 1, None]]
    assert plan.to_frame().to_dicts() == goals
    given = {"budget": ["fpr=1%"], "margin": ["recall=60%"], "expect": []}
    assert settings.items() >= (given | {"power": 0.8, "level": 0.95}).items()


def test_an_expected_rate_serves_the_goal_that_it_names():
    # 46 certify 10% with one error. At 1%, 29 hold none only 75% of the time.
    plan = ff.plan(budget=["fpr=10%", "fnr=10%"], expect="recall=99%")
    assert (plan.ham_needed, plan.spam_needed) == (29, 46)
    assert ff.plan(budget="recall=90%", expect="99%").spam_needed == 46


@pytest.mark.parametrize(
    ("goals", "word"),
    [
        ({"budget": "fpr=1%", "expect": "1%"}, "no sample"),
        ({"budget": "fpr=1%", "expect": "recall=99%"}, "no budget"),
        ({"budget": ["fpr=1%", "fnr=1%"], "expect": "0.1%"}, "not a measure"),
        ({"budget": ["fpr=1%", "fnr=1e-15"]}, "more than"),
        ({"budget": "fpr=1e-15", "expect": 9e-16}, "more than"),
        ({"budget": "fpr=1%", "power": 1}, "between"),
        ({"margin": "fpr=0"}, "between"),
        ({"margin": "mcc=0.1"}, "mcc"),
    ],
)
def test_a_plan_that_cannot_be_made_is_refused(goals, word):
    with pytest.raises(ff.InputError, match=word):
        ff.plan(**goals)


def test_each_goal_keeps_its_own_kind(cli):
    printed = cli("plan", "--budget", "fpr=1%", "--margin", "recall=2%", "--json").json
    goals = [goal["goal"] for goal in printed["goals"]]
    assert goals == ["To certify fpr<=1%", "To know sensitivity within 2%"]
    assert printed["notes"] == []


def test_an_infeasible_budget_error_quotes_the_expected_rate(cli):
    ran = cli("plan", "--budget", "recall=99%", "--expect", "98%")
    ran.refused()
    assert "sensitivity is truly 98%" in flat(ran.err)
