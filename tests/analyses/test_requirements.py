"""When a `--require` is met, missed or not shown, and the exit code that follows."""

import subprocess
import sys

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
    kept = run_requirement_check(cli, *counts, "--fp", 0, "--tn", 1, "--require", "fpr=75%")
    assert kept["outcome"] == "met"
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


def test_a_requirement_may_name_one_class_whatever_its_characters(cli, write):
    write("truth,verdict,count\na,a,500\nb,b,500\n<=5k,<=5k,18\n<=5k,a,2\n")
    ran = cli(
        "report", "results.csv", "--require", "recall[<=5k]>=90%", "--require", "fn[b]<=0", "--json"
    )
    first, second = ran.json["requirements"]
    assert first["outcome"] == "not shown"
    assert first["limit"] == close(beta.ppf(0.05, 18, 3))  # the exact lower limit for 18 of 20
    assert ran.code == 1
    assert first["requirement"] == "sensitivity[<=5k]>=90%"
    assert second["outcome"] == "met"
    cli("report", "results.csv", "--require", "recall[bb]>=90%").refused('class "bb"', '"b"')


def test_a_missing_answer_counts_against_its_class():
    result = ff.evaluate(["spam"] * 99 + ["ham"] * 99, ["spam"] * 99 + [None] * 40 + ["ham"] * 59)
    with pytest.raises(AssertionError, match="no answer"):
        result.require("recall[ham]>=90%")


@pytest.mark.parametrize(
    ("fp", "ham", "outcome"), [(0, 2995, "met"), (0, 2994, "not shown"), (20, 3000, "missed")]
)
def test_each_requirement_has_its_own_outcome_in_the_json_and_the_text(cli, fp, ham, outcome):
    # 0.999 ** 2995 is just under 5%, and 0.999 ** 2994 is not.
    counts = ("--tp", 99, "--fn", 1, "--fp", fp, "--tn", ham - fp)
    required = ("--require", "fpr<=0.1%", "--require", "sensitivity>=95%")
    ran = cli("report", *counts, *required, "--json")
    assert [check["outcome"] for check in ran.json["requirements"]] == [outcome, "met"]
    assert ran.code == (0 if outcome == "met" else 1)
    assert f"fpr<=0.1% {outcome}" in flat(cli("report", *counts, *required).out)


@pytest.mark.parametrize(
    ("limit", "code"),
    [
        ("fp<=3", 0),
        ("fp<3", 1),
        ("FP = 3", 0),
        ("fn<=0", 0),
        ("tp>=10", 1),
        ("unscanned=0", 0),
        ("fp>=1", 2),
        ("tn>=1", 2),
        ("fp<=1%", 2),
        ("not-worse", 2),
    ],
)
def test_a_limit_on_a_count_is_exact(cli, limit, code):
    assert cli("report", "--tp", 9, "--fp", 3, "--fn", 0, "--require", limit).code == code


def test_a_closed_pipe_does_not_change_the_exit_code():
    command = [sys.executable, "-m", "fourfold", "report", "--tp=9", "--fp=0", "--fn=0"]
    with subprocess.Popen([*command, "--require", "fp<=0"], stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert process.returncode == 0
