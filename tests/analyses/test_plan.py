import numpy as np
import pytest
from scipy.stats import beta, binom

import fourfold as ff


@pytest.mark.parametrize(("budget", "needed"), [("1%", 299), ("0.1%", 2995), ("0.01%", 29956)])
def test_ham_to_certify_with_no_error(cli, budget, needed):
    assert cli("plan", "--budget", f"fpr={budget}", "--json").json["ham_needed"] == needed
    assert f"label {needed:,} good messages" in cli("plan", "--budget", f"fpr={budget}").out


def test_ham_and_spam_together():
    plan = ff.plan(budget=["fpr=1%", "sensitivity=95%"])
    assert (plan.ham_needed, plan.spam_needed) == (299, 59)


def test_power_agrees_with_a_search_over_every_size():
    n = np.arange(1, 3000)
    allowed = (binom.cdf(np.arange(40)[:, None], n, 0.01) <= 0.05).sum(axis=0) - 1
    least = n[np.argmax(binom.cdf(allowed, n, 0.004) >= 0.9)]
    assert ff.plan(budget="fpr=1%", expect="0.4%", power=0.9).ham_needed == least


def test_a_margin_is_just_reached():
    n = ff.plan(margin="sensitivity=1%", expect="sensitivity=95%").spam_needed
    below = [0.95 - beta.ppf(0.025, 0.95 * size, 0.05 * size + 1) for size in (n, n - 1)]
    assert below[0] <= 0.01 < below[1]


def test_bad_plans(cli):
    cli("plan").refused("no goal")
    cli("plan", "--budget", "fpr=1%", "--expect", "2%").refused("no sample can certify")
