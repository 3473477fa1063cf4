"""Groups, and the gap between the best and the worst, against Fairlearn and SciPy."""

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, false_positive_rate
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics

import fourfold as ff
from tests.support import close, flat

FAIRLEARN_METRICS = {
    "recall": metrics.recall_score,
    "fpr": false_positive_rate,
    "accuracy": metrics.accuracy_score,
}


def make_rows(seed, size=300):
    random = np.random.default_rng(seed)
    truth = np.arange(size) // 6 % 2
    columns = {"truth": truth, "verdict": truth ^ (random.random(size) < 0.2)}
    return pd.DataFrame(
        columns | {"site": np.resize(list("abc"), size), "age": np.arange(size) % 2 + 7}
    )


@settings(max_examples=12)
@given(st.integers(0, 10**6))
def test_groups_and_gaps_agree_with_fairlearn(seed):
    table = make_rows(seed)
    weight = np.random.default_rng(seed).integers(1, 5, 300) if seed % 4 == 0 else None
    by = table[["site", "age"]]
    weights = (
        None if weight is None else {key: {"sample_weight": weight} for key in FAIRLEARN_METRICS}
    )
    theirs = MetricFrame(
        metrics=FAIRLEARN_METRICS,
        y_true=table.truth,
        y_pred=table.verdict,
        sensitive_features=by,
        sample_params=weights,
    )
    result = ff.evaluate(table.truth, table.verdict, by=by, weight=weight)
    assert {key: result.gap(key).value for key in FAIRLEARN_METRICS} == close(
        theirs.difference().to_dict()
    )
    assert result.groups["b", 8]["recall"].value == close(theirs.by_group["recall"]["b", 8])


def test_the_lower_bound_accounts_for_selecting_the_extreme_groups():
    errors = {"a": 5, "b": 60, "c": 20, "d": 22}
    result = ff.evaluate(
        [0] * 8,
        [1, 0] * 4,
        by=np.repeat(list(errors), 2),
        count=[n for x in errors.values() for n in (x, 200 - x)],
    )
    best, worst = (binomtest(x, 200) for x in (5, 60))
    among_four = 1 - 0.05 / 4
    low = worst.proportion_ci(among_four).low - best.proportion_ci(among_four).high
    high = worst.proportion_ci().high - best.proportion_ci().low
    gap = result.gap("fpr")
    assert (gap.value, gap.low, gap.high) == close((55 / 200, low, high))
    assert "fewer than two groups" in result.gap("recall").undefined_because
    assert "The widest gap between groups is 27.5% (" in flat(result)


def test_every_way_of_giving_two_columns_makes_the_same_groups(cli, write):
    table = make_rows(1)
    site, age = table.site.tolist(), table.age.tolist()
    first = ff.evaluate(data=table, by=["site", "age"])
    assert list(first.groups) == [(s, a) for s in "abc" for a in "78"]
    for by in (
        [site, age],
        [table.site, table.age],
        list(zip(site, age, strict=True)),
        {"x": site, "y": age},
        table[["site", "age"]].to_numpy(),
    ):
        assert ff.evaluate(table.truth, table.verdict, by=by).to_dict() == first.to_dict()
    both = ("--by", "site", "--by", "age", "--json")
    ran = cli(
        "report", write(table.to_csv(index=False)), *both, "--save-tally", "t.csv", "-o", "r.json"
    )
    assert ran.json["filters"] == cli("report", "t.csv", *both).json["filters"]
    saved = ff.load("r.json")
    assert (saved.gap("fpr"), saved.groups["a", 7].counts) == (
        first.gap("fpr"),
        first.groups["a", 7].counts,
    )


def test_group_keys_that_are_empty_or_hold_the_separator_stay_distinct():
    by = [("a / b", "c"), ("a", "b / c"), ("", "c"), ("c", "")]
    result = ff.evaluate([1] * 4, [1] * 4, by=by)
    assert (set(result.groups), len(result.to_dict()["groups"])) == (set(by), 4)


def test_a_period_crosses_with_a_column(write):
    path = write("truth,verdict,date,site\n1,1,2026-01-05,a\n1,0,2026-01-06,a\n1,1,2026-02-01,a\n")
    assert ff.evaluate(data=path, by=["month", "site"]).groups["2026-01", "a"].counts.fn == 1


def test_without_groups_there_is_no_gap():
    with pytest.raises(ff.InputError, match="`by`"):
        ff.evaluate([1, 0], [1, 0]).gap("recall")
