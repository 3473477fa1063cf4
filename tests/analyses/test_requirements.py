import pytest
from scipy.stats import beta

import fourfold as ff
from tests.support import close, flat

COUNT_FLAGS = ("--tp", 90, "--fn", 10, "--fp", 5, "--tn", 195)


def run_requirement_check(cli, *arguments):
    ran = cli("report", *arguments, "--json")
    [check] = ran.json["requirements"]
    assert ran.code == (0 if check["outcome"] == "met" else 1)
    return check


@pytest.mark.parametrize("level", [0.9, 0.95])
@pytest.mark.parametrize(("key", "x", "n"), [("fpr", 5, 200), ("sensitivity", 90, 100)])
def test_the_outcome_changes_at_the_one_sided_confidence_bounds(cli, key, x, n, level):
    low, high = beta.ppf(1 - level, x, n - x + 1), beta.ppf(level, x + 1, n - x)
    figures = [low - 1e-6, low + 1e-6, high - 1e-6, high + 1e-6]
    if key == "sensitivity":
        figures.reverse()
    checks = [
        run_requirement_check(cli, *COUNT_FLAGS, "--level", level, "--require", f"{key}={f}")
        for f in figures
    ]
    assert [check["outcome"] for check in checks] == ["missed", "not shown", "not shown", "met"]
    assert (checks[0]["value"], checks[0]["limit"]) == close((x / n, high if key == "fpr" else low))


def test_a_bound_equal_to_the_target_meets_it_and_does_not_miss_it(cli):
    # For one message, the 75% bounds are 0 and 0.75 if it is right, and 0.25 and 1 if it is not.
    counts = ("--tp", 1, "--fn", 0, "--level", 0.75)
    assert (
        run_requirement_check(cli, *counts, "--fp", 0, "--tn", 1, "--require", "fpr=75%")["outcome"]
        == "met"
    )
    lost = run_requirement_check(cli, *counts, "--fp", 1, "--tn", 0, "--require", "fpr=25%")
    assert lost["outcome"] == "not shown"


def test_a_requirement_on_an_undefined_metric_is_inconclusive(cli):
    check = run_requirement_check(cli, "--tp", 9, "--fn", 1, "--fp", 0, "--require", "fpr=50%")
    assert (check["outcome"], check["value"], check["limit"]) == ("not shown", None, None)


def test_every_filter_must_meet_a_requirement(cli, write):
    path = write("truth,good_verdict,bad_verdict,count\nspam,spam,ham,100\nham,ham,ham,100\n")
    ran = cli("report", path, "--require", "recall=90%", "--json")
    outcomes = {check["filter"]: check["outcome"] for check in ran.json["requirements"]}
    assert (outcomes, ran.code) == ({"good": "met", "bad": "missed"}, 1)
    text = flat(cli("report", path, "--require", "recall=90%").out)
    assert "good: sensitivity>=90% met" in text
    assert "bad: sensitivity>=90% missed" in text


def test_a_limit_for_one_class(cli, write):
    write("truth,verdict,count\na,a,500\nb,b,500\n<=5k,<=5k,18\n<=5k,a,2\n")
    ran = cli(
        "report", "results.csv", "--require", "recall[<=5k]>=90%", "--require", "fn[b]<=0", "--json"
    )
    first, second = ran.json["requirements"]
    # The exact lower limit for 18 of 20 is the 5% quantile of Beta(18, 3).
    assert (first["outcome"], first["limit"]) == ("not shown", pytest.approx(0.7173815))
    assert ran.code == 1
    assert first["requirement"] == "sensitivity[<=5k]>=90%"
    assert second["outcome"] == "met"
    cli("report", "results.csv", "--require", "recall[bb]>=90%").refused('class "bb"', '"b"')


def test_a_missing_answer_counts_against_its_class():
    result = ff.evaluate(["spam"] * 99 + ["ham"] * 99, ["spam"] * 99 + [None] * 40 + ["ham"] * 59)
    with pytest.raises(AssertionError, match="no answer"):
        result.require("recall[ham]>=90%")
