"""What a comparison finds between each pair of filters, and how it says so."""

import re

import numpy as np
import pytest

import fourfold as ff
from tests.analyses.compare.support import (
    FOUR_ERRORS,
    MAIL_LABELS,
    NO_ERRORS,
    SIX_SPAM_LABELS,
    TEN_ERRORS,
    get_ties,
    make_filters_with_errors,
)
from tests.support import DEMO, DEMO_COUNTS, cells, close, flat, read_csv


@pytest.fixture(scope="module")
def demo_comparison():
    return ff.compare(data=DEMO, all=True)


def test_each_filter_is_measured_as_in_a_report(demo_comparison):
    assert {name: cells(result) for name, result in demo_comparison.filters.items()} == DEMO_COUNTS


def test_every_pair_is_tested_on_the_difference_of_its_figures(demo_comparison):
    filters = demo_comparison.filters
    assert [len(pair.tests) for pair in demo_comparison.pairs] == [6] * 6
    for pair in demo_comparison.pairs:
        for key, test in pair.tests.items():
            assert test.difference == close(filters[pair.a][key].value - filters[pair.b][key].value)
            assert test.low <= test.difference <= test.high
            assert test.p <= test.p_adjusted


def test_the_text_names_a_better_filter_a_trade_off_and_a_higher_auc(demo_comparison):
    # From DEMO_COUNTS: (1222 - 1083) / 1416, (1222 - 1022) / 1416 and (20 - 1) / 3134.
    text = flat(demo_comparison)
    assert (
        "rspamd is better than spamassassin: rspamd stops 9.8% more spam, and rspamd loses" in text
    )
    assert "A trade-off: rspamd stops 14.1% more spam, but bogofilter loses 0.61% less" in text
    assert "rspamd has a higher AUC than spamassassin" in text


def test_errors_are_counted_per_filter_and_in_common(demo_comparison):
    flags = ("Yes", "add header", "reject", "Spam", "SPAM")
    wrong = np.array(
        [
            [(row[f"{name}_verdict"] in flags) != (row["truth"] == "spam") for name in DEMO_COUNTS]
            for row in read_csv(DEMO)
        ]
    )
    counted = demo_comparison.to_dict()["wrong"]
    assert counted["all"]["total"] == wrong.all(axis=1).sum()
    assert [c["total"] for c in counted["alone"].values()] == list(wrong[wrong.sum(1) == 1].sum(0))


def test_every_filter_is_paired_with_the_baseline(cli):
    pairs = cli("compare", DEMO, "--baseline", "rspamd", "--json").json["pairs"]
    assert [pair["b"] for pair in pairs] == ["rspamd"] * 3
    cli("compare", DEMO, "--baseline", "rspam").refused('Did you mean "rspamd"')


def test_a_small_sample_shows_no_significant_difference():
    comparison = ff.compare([1, 1, 0], {"a": [1, 1, 0], "b": [1, 0, 0]})
    assert "a and b cannot be told apart" in flat(comparison)


def test_multiclass_models_are_tested_on_accuracy():
    comparison = ff.compare(list("xyz") * 20, {"a": list("xyz") * 20, "b": list("xyy") * 20})
    assert comparison.pairs[0].tests["accuracy"].difference == close(1 / 3)
    assert "a is better than b" in flat(comparison)


def test_what_cannot_be_compared_or_ranked_is_refused():
    with pytest.raises(ff.InputError, match="nothing in common"):
        ff.compare([1, 0], {"a": [1, 0]}, score={"b": [1, 0]})
    with pytest.raises(ff.InputError, match="auc is undefined"):
        ff.compare([1, 0], {"a": [1, 0], "b": [1, 1]}, rank_by="auc")


def find_winners(comparison):
    return sorted(set(re.findall(r"(\w+) is better than (\w+)", flat(comparison))))


def find_sensitivity_wins(comparison):
    return re.findall(r"(\w+) stops \S+ more spam than (\w+)", flat(comparison))


def find_significant_metrics(comparison):
    return re.findall(r"(\w+) +\S+ +\(.*\) +\S+ \*$", str(comparison), re.MULTILINE)


@pytest.mark.parametrize(
    ("old", "new", "better", "claimed", "left_open"),
    [
        ((TEN_ERRORS, NO_ERRORS), (NO_ERRORS, NO_ERRORS), [], ["new stops"], ["good"]),
        ((NO_ERRORS, NO_ERRORS), (TEN_ERRORS, NO_ERRORS), [], ["old stops"], ["good"]),
        ((NO_ERRORS, TEN_ERRORS), (NO_ERRORS, NO_ERRORS), [], ["new loses"], ["spam"]),
        ((NO_ERRORS, NO_ERRORS), (NO_ERRORS, TEN_ERRORS), [], ["old loses"], ["spam"]),
        (
            (TEN_ERRORS, TEN_ERRORS),
            (NO_ERRORS, NO_ERRORS),
            [("new", "old")],
            ["new stops", "new loses"],
            [],
        ),
        (
            (NO_ERRORS, NO_ERRORS),
            (TEN_ERRORS, TEN_ERRORS),
            [("old", "new")],
            ["old stops", "old loses"],
            [],
        ),
        ((TEN_ERRORS, NO_ERRORS), (NO_ERRORS, FOUR_ERRORS), [], ["new stops"], ["good"]),
        ((TEN_ERRORS, NO_ERRORS), (NO_ERRORS, TEN_ERRORS), [], ["new stops", "old loses"], []),
        ((FOUR_ERRORS, FOUR_ERRORS), (NO_ERRORS, NO_ERRORS), [], [], []),  # a p of 1 in 16
    ],
)
def test_a_filter_is_called_better_only_where_both_rates_show_it(
    old, new, better, claimed, left_open
):
    comparison = ff.compare(**make_filters_with_errors(old=old, new=new))
    text = flat(comparison)
    assert find_winners(comparison) == better
    assert set(re.findall(r"(\w+ (?:stops|loses)) 25.0% (?:more|less)", text)) == set(claimed)
    assert re.findall(r"On (good|spam)", text) == left_open
    assert ("trade-off" in text) == (len(claimed) == 2 and not better)


@pytest.mark.parametrize("order", [("old", "new"), ("new", "old")])
def test_one_gain_comes_with_how_much_worse_the_other_rate_could_be(order):
    errors = {"old": (TEN_ERRORS, NO_ERRORS), "new": (NO_ERRORS, FOUR_ERRORS)}
    comparison = ff.compare(**make_filters_with_errors(**{name: errors[name] for name in order}))
    test = comparison.pairs[0].tests["fpr"]
    worst = max(test.high, -test.low)
    assert worst > 4 / 40
    assert f"new could lose up to {worst:.1%} more good mail" in flat(comparison)


@pytest.mark.parametrize(("level", "apart"), [(0.95, True), (1 - 1 / 32, True), (0.97, False)])
def test_the_confidence_level_decides_significance(level, apart):
    # Six misses against none have a mid-p of 1 in 64, which is doubled as two rates are tested.
    six_missed = make_filters_with_errors(a=(NO_ERRORS, NO_ERRORS), b=(range(6), NO_ERRORS))
    comparison = ff.compare(**six_missed, level=level, rank_by="sensitivity")
    assert find_sensitivity_wins(comparison) == ([("a", "b")] if apart else [])
    assert find_significant_metrics(comparison) == (["sensitivity"] if apart else [])
    assert get_ties(comparison) == ({"a": [], "b": []} if apart else {"a": ["b"], "b": ["a"]})
    assert ("1=" in str(comparison)) == (not apart)


def test_significance_uses_the_adjusted_p_value():
    # A mid-p of 1 in 64 is too large among six tests: two rates for each of three pairs.
    three = make_filters_with_errors(
        a=(NO_ERRORS, NO_ERRORS), b=(range(6), NO_ERRORS), c=(range(6), NO_ERRORS)
    )
    comparison = ff.compare(**three, rank_by="sensitivity")
    assert find_sensitivity_wins(comparison) == []
    assert find_significant_metrics(comparison) == []
    assert get_ties(comparison)["a"] == ["b", "c"]


@pytest.mark.parametrize("order", [("good", "poor"), ("poor", "good")])
def test_a_higher_auc_is_reported_but_makes_no_filter_better(order):
    scores = {"good": [2] * 30 + [1] * 30, "poor": [2, 1] * 30}
    comparison = ff.compare([1] * 30 + [0] * 30, score={name: scores[name] for name in order})
    assert find_winners(comparison) == []
    assert "good has a higher AUC, by 0.5" in flat(comparison)


@pytest.mark.parametrize(("count", "baseline", "pairs"), [(6, None, 15), (17, "f3", 16)])
def test_the_screen_has_three_pairs_of_many_and_the_rest_on_request(count, baseline, pairs):
    filters = {f"f{at}": (range(20 * at), NO_ERRORS) for at in range(count)}
    arguments = make_filters_with_errors(20 * count, **filters) | {"baseline": baseline}
    on_request = set(find_sensitivity_wins(ff.compare(**arguments)))
    on_screen = set(find_sensitivity_wins(ff.compare(**arguments | {"all": False})))
    assert len(on_request) == pairs
    assert len(on_screen) == 3
    assert (baseline or "f0", f"f{count - 1}") in on_request


def test_a_baseline_may_be_named_by_a_number():
    found = ff.compare(
        MAIL_LABELS, {1: MAIL_LABELS, 2: MAIL_LABELS, 3: MAIL_LABELS}, baseline=2
    ).to_dict()
    assert [(pair["a"], pair["b"]) for pair in found["pairs"]] == [("1", "2"), ("3", "2")]
    assert found["settings"]["baseline"] == "2"


@pytest.mark.parametrize(
    ("spam_of_b", "is_warned"),
    [([9, 9, 0, 0], True), ([9, 0, 0, 0], False), ([0, 0, 0, 0], False), ([9, 9, 9, 9], False)],
)
def test_a_higher_auc_that_catches_less_brings_a_warning(spam_of_b, is_warned):
    ham = [5, 1, 1, 1]  # a has an AUC of 13 in 16, and one spam above all the good mail
    scores = {"b": spam_of_b + ham, "a": [9, 3, 3, 3, *ham]}
    notes = ff.compare([1] * 4 + [0] * 4, score=scores).notes
    assert any(note.code == "auc-order" and note.warning for note in notes) == is_warned


def test_errors_are_split_into_false_positives_and_false_negatives():
    comparison = ff.compare(
        **make_filters_with_errors(a=(range(5), range(2)), b=(range(3), range(9)))
    )
    assert comparison.to_dict()["wrong"] == {
        "alone": {"a": {"total": 2, "fp": 0, "fn": 2}, "b": {"total": 7, "fp": 7, "fn": 0}},
        "all": {"total": 5, "fp": 2, "fn": 3},
    }
    assert "a alone 0 2 b alone 7 0 all of them 2 3" in flat(comparison)


def test_multiclass_errors_have_only_a_total():
    wrong = ff.compare(list("xyzz"), {"a": list("yyzz"), "b": list("zyxy")}).to_dict()["wrong"]
    assert wrong == {"alone": {"a": {"total": 0}, "b": {"total": 2}}, "all": {"total": 1}}


def test_the_frame_and_the_text_show_each_test():
    comparison = ff.compare(
        **make_filters_with_errors(a=(NO_ERRORS, NO_ERRORS), b=(TEN_ERRORS, NO_ERRORS))
    )
    first, *_ = rows = comparison.to_frame().to_dicts()
    assert [(row["a"], row["b"], row["measure"]) for row in rows] == [
        ("a", "b", key) for key in ("sensitivity", "fpr", "ppv")
    ]
    assert (first["difference"], first["p"]) == close((10 / 40, 1 / 2**10))
    assert f"25.0% ({first['low']:.1%} to {first['high']:.1%})" in flat(comparison)


def test_holm_counts_only_the_pairs_that_have_the_test():
    verdict = {"a": SIX_SPAM_LABELS, "b": [0] * 8}
    score = dict.fromkeys("abc", (8, 7, 6, 5, 4, 3, 2, 1))
    result = ff.compare(SIX_SPAM_LABELS, verdict, score=score, rank_by="auc")
    [test] = [pair.tests["sensitivity"] for pair in result.pairs if "sensitivity" in pair.tests]
    assert test.p_adjusted == close(4 * 0.5**6)  # two rates of one pair, and two AUCs
