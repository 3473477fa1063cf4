import re

import numpy as np
import pytest

import fourfold as ff
from tests.support import DEMO, DEMO_COUNTS, cells, close, codes, flat, read_csv

OLD_CSV = "id,truth,verdict\n1,spam,spam\n2,spam,ham\n3,ham,ham\n4,ham,spam\n"


@pytest.fixture(scope="module")
def demo_comparison():
    return ff.compare(data=DEMO, all=True)


def test_each_filter_is_measured_as_in_a_report(demo_comparison):
    assert {name: cells(result) for name, result in demo_comparison.filters.items()} == DEMO_COUNTS
    assert [len(pair.tests) for pair in demo_comparison.pairs] == [6] * 6
    for pair in demo_comparison.pairs:
        for key, test in pair.tests.items():
            expected = (
                demo_comparison.filters[pair.a][key].value
                - demo_comparison.filters[pair.b][key].value
            )
            assert test.difference == close(expected)
            assert test.low <= test.difference <= test.high
            assert test.p <= test.p_adjusted


def test_the_answer_in_words(demo_comparison):
    text = flat(demo_comparison)
    assert (
        "rspamd is better than spamassassin: rspamd stops 9.8% more spam, and rspamd loses" in text
    )
    assert "A trade-off: rspamd stops 14.1% more spam, but bogofilter loses 0.61% less" in text
    assert "rspamd has a higher AUC than spamassassin" in text


def test_ranking_follows_the_stated_rule(demo_comparison):
    assert [p.filter for p in demo_comparison.ranking] == [
        "spamprobe",
        "bogofilter",
        "rspamd",
        "spamassassin",
    ]
    assert "bogofilter" in demo_comparison.ranking[0].tied_with
    assert "spamassassin" not in demo_comparison.ranking[0].tied_with
    assert ff.compare(data=DEMO, cost=1000).ranking[0].filter == "bogofilter"
    assert ff.compare(data=DEMO, rank_by="fpr").ranking[-1].filter == "spamassassin"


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


def test_files_are_joined_on_id_whatever_their_order_and_label_names(cli, write):
    new = write("ID;Truth;Verdict\n4;0;0\n3;0;0\n2;1;1\n1;1;1\n", "new.csv")
    found = cli("compare", write(OLD_CSV, "old.csv"), new, "--json").json
    assert list(found["filters"]) == ["old", "new"]
    assert found["notes"] == []
    assert found["pairs"][0]["tests"]["sensitivity"]["difference"] == -0.5


def test_what_does_not_join_is_counted(write):
    new = (
        "id,truth,verdict\n1,spam,spam\n1,spam,ham\n3,spam,ham\n4,ham,ham\n5,spam,spam\n,ham,ham\n"
    )
    comparison = ff.compare(data=[write(OLD_CSV, "old.csv"), write(new, "new.csv")])
    assert {"repeated-ids", "missing-ids", "disputed-truths", "unmatched-ids"} <= {
        *codes(comparison)
    }
    old, new = comparison.filters.values()
    assert cells(old) == (1, 1, 2, 0)
    assert cells(new) == (1, 0, 2, 1)
    assert (old.unscanned, new.unscanned, old.unlabelled) == (1, 2, 1)


def test_failing_to_scan_is_no_way_to_look_better():
    verdicts = {"honest": [1, 0, 0], "lazy": [1, None, 0]}
    assert ff.compare([1, 1, 0], verdicts).pairs[0].tests["sensitivity"].difference == 0
    dropped = ff.compare([1, 1, 0], verdicts, unscanned_as="drop")
    assert [cells(result) for result in dropped.filters.values()] == [(1, 0, 0, 1)] * 2
    assert "dropped-for-all" in codes(dropped)


@pytest.mark.parametrize("treatment", ["ham", "spam"])
def test_missing_scores_and_ground_truth(treatment):
    scores = {"a": [3, None, 1, 2, 9, 0], "b": [1, 4, None, 0, None, 2]}
    comparison = ff.compare([1, 1, 0, 0, None, 1], score=scores, unscanned_as=treatment)
    a, b = (result["auc"].value for result in comparison.filters.values())
    assert comparison.pairs[0].tests["auc"].difference == close(a - b)
    # Of the 6 pairs of a spam and a good message, each filter ranks these shares correctly.
    assert (a, b) == close({"ham": (2 / 6, 6 / 6), "spam": (4 / 6, 3 / 6)}[treatment])


def test_a_classifier_that_is_not_about_mail_is_not_ranked_by_mails_costs():
    verdicts = {"never": [0] * 8, "fair": [1, 1, 1, 0, 1, 0, 0, 0]}
    assert ff.compare([1] * 4 + [0] * 4, verdicts).ranking[0].filter == "fair"


def test_what_cannot_be_compared_or_ranked_is_refused():
    with pytest.raises(ff.InputError, match="nothing in common"):
        ff.compare([1, 0], {"a": [1, 0]}, score={"b": [1, 0]})
    with pytest.raises(ff.InputError, match="auc is undefined"):
        ff.compare([1, 0], {"a": [1, 0], "b": [1, 1]}, rank_by="auc")


def test_concatenating_the_same_messages_warns_of_duplicates(write):
    assert "duplicates" in codes(
        ff.evaluate(data=[write(OLD_CSV, "a.csv"), write(OLD_CSV, "b.csv")])
    )


def test_bad_input(cli, write):
    old = write(OLD_CSV, "old.csv")
    cli("compare", old).refused("only one filter")
    cli("compare", old, write("truth,verdict\n1,1\n", "b.csv")).refused("b.csv", '"id" column')
    cli("compare", old, write("id,truth,verdict\nx,1,1\n", "c.csv")).refused("same ids")
    cli("compare", old, write("id,truth,verdict\n1,1,spma\n", "d.csv")).refused("d.csv, line 2")


@pytest.mark.parametrize(
    ("fp", "ham", "outcome"), [(0, 2995, "met"), (0, 2994, "not shown"), (20, 3000, "missed")]
)
def test_a_requirement_uses_the_one_sided_confidence_bound(cli, fp, ham, outcome):
    counts = ("--tp", 99, "--fn", 1, "--fp", fp, "--tn", ham - fp)
    required = ("--require", "fpr<=0.1%", "--require", "sensitivity>=95%")
    ran = cli("report", *counts, *required, "--json")
    assert [check["outcome"] for check in ran.json["requirements"]] == [outcome, "met"]
    assert ran.code == (outcome != "met")
    assert f"fpr<=0.1% {outcome}" in flat(cli("report", *counts, *required).out)


def make_filters_with_errors(size=40, **errors):
    """Each filter is given as the indices of its false negatives and of its false positives."""
    verdicts = {
        name: ["ham" if at in missed else "spam" for at in range(size)]
        + ["spam" if at in lost else "ham" for at in range(size)]
        for name, (missed, lost) in errors.items()
    }
    return {"truth": ["spam"] * size + ["ham"] * size, "verdict": verdicts, "all": True}


def get_ties(comparison):
    return {place.filter: list(place.tied_with) for place in comparison.ranking}


def find_winners(comparison):
    return sorted(set(re.findall(r"(\w+) is better than (\w+)", flat(comparison))))


def find_sensitivity_wins(comparison):
    return re.findall(r"(\w+) stops \S+ more spam than (\w+)", flat(comparison))


def find_significant_metrics(comparison):
    return re.findall(r"(\w+) +\S+ +\(.*\) +\S+ \*$", str(comparison), re.MULTILINE)


NO_ERRORS, FOUR_ERRORS, TEN_ERRORS = (), range(4), range(10)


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
    six_missed = make_filters_with_errors(
        a=(NO_ERRORS, NO_ERRORS), b=(range(6), NO_ERRORS)
    )  # 1 in 64, for each of two rates
    comparison = ff.compare(**six_missed, level=level, rank_by="sensitivity")
    assert find_sensitivity_wins(comparison) == ([("a", "b")] if apart else [])
    assert find_significant_metrics(comparison) == (["sensitivity"] if apart else [])
    assert get_ties(comparison) == ({"a": [], "b": []} if apart else {"a": ["b"], "b": ["a"]})
    assert ("1=" in str(comparison)) == (not apart)


def test_significance_uses_the_adjusted_p_value():
    three = make_filters_with_errors(
        a=(NO_ERRORS, NO_ERRORS), b=(range(6), NO_ERRORS), c=(range(6), NO_ERRORS)
    )  # 6 times 1 in 64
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


@pytest.mark.parametrize(("count", "baseline", "told"), [(6, None, 15), (17, "f3", 16)])
def test_the_screen_has_three_pairs_of_many_and_the_rest_on_request(count, baseline, told):
    filters = {f"f{at}": (range(20 * at), NO_ERRORS) for at in range(count)}
    given = make_filters_with_errors(20 * count, **filters) | {"baseline": baseline}
    found = set(find_sensitivity_wins(ff.compare(**given)))
    assert len(found) == told
    assert len(set(find_sensitivity_wins(ff.compare(**given | {"all": False})))) == 3
    assert ("f0", f"f{count - 1}") in found or baseline


@pytest.mark.parametrize("shared", [0, 25])
@pytest.mark.parametrize("rank_by", ["fnr", "specificity"])
@pytest.mark.parametrize(
    ("own", "theirs", "apart"), [(0, 4, False), (0, 6, True), (2, 8, False), (2, 10, True)]
)
def test_ties_on_any_proportion_follow_mcnemars_test(own, theirs, apart, rank_by, shared):
    # The mid-p is 0.063, 0.016, 0.065 and 0.022.
    a, b = range(shared + own), [*range(shared), *range(shared + own, shared + own + theirs)]
    errors = {"b": (b, NO_ERRORS), "a": (a, NO_ERRORS)}
    if rank_by == "specificity":
        errors = {"b": (NO_ERRORS, b), "a": (NO_ERRORS, a)}
    comparison = ff.compare(**make_filters_with_errors(**errors), rank_by=rank_by)
    assert [(place.filter, place.rank) for place in comparison.ranking] == [("a", 1), ("b", 2)]
    assert get_ties(comparison)["a"] == ([] if apart else ["b"])


def test_ties_are_corrected_for_multiple_comparisons():
    # After eight misses, with a p of 0.004, five fall short of 0.05 / 2 with 0.031.
    three = make_filters_with_errors(
        a=(NO_ERRORS, NO_ERRORS), b=(range(5), NO_ERRORS), c=(range(8), NO_ERRORS)
    )
    assert get_ties(ff.compare(**three, rank_by="fnr")) == {"a": ["b"], "b": ["a", "c"], "c": ["b"]}


def test_ties_are_tested_at_the_given_prevalence():
    trading = make_filters_with_errors(a=(NO_ERRORS, TEN_ERRORS), b=(TEN_ERRORS, NO_ERRORS))
    assert get_ties(ff.compare(**trading, rank_by="accuracy"))["a"] == ["b"]
    assert get_ties(ff.compare(**trading, rank_by="accuracy", prevalence=0.99))["a"] == []


@pytest.mark.parametrize("rank_by", ["average_precision", "brier"])
@pytest.mark.parametrize(("size", "tied"), [(4, ["poor"]), (200, [])])
def test_a_score_metric_ties_without_a_significant_difference(rank_by, size, tied):
    scores = {"poor": [0.9, 0.1] * size, "good": [0.9] * size + [0.1] * size}
    comparison = ff.compare([1] * size + [0] * size, score=scores, threshold=0.5, rank_by=rank_by)
    assert comparison.ranking[0].filter == "good"
    assert list(comparison.ranking[0].tied_with) == tied


@pytest.mark.parametrize(("size", "tied"), [(2, ["b"]), (50, [])])
def test_multiclass_models_tie_without_a_significant_difference(size, tied):
    verdicts = {"b": list("xyy") * size, "a": list("xyz") * size}
    assert get_ties(ff.compare(list("xyz") * size, verdicts, rank_by="error_rate"))["a"] == tied


def test_equal_figures_share_a_rank_and_an_undefined_one_comes_last():
    four = make_filters_with_errors(
        silent=(range(40), NO_ERRORS),
        poor=(NO_ERRORS, TEN_ERRORS),
        a=(NO_ERRORS, FOUR_ERRORS),
        b=(NO_ERRORS, FOUR_ERRORS),
    )
    ranking = ff.compare(**four, rank_by="ppv").to_dict()["ranking"]
    assert [(place["filter"], place["rank"], place["value"]) for place in ranking] == [
        ("a", 1, close(40 / 44)),
        ("b", 1, close(40 / 44)),
        ("poor", 3, close(40 / 50)),
        ("silent", 4, None),
    ]


MAIL_LABELS = ["spam", "spam", "ham", "ham"]
TWO_SCORES = {"a": [4, 3, 2, 1], "b": [4, 2, 3, 1]}


@pytest.mark.parametrize(
    ("arguments", "rule"),
    [
        ({"truth": MAIL_LABELS, "verdict": {"a": MAIL_LABELS, "b": MAIL_LABELS}}, "tcr@50"),
        (
            {"truth": MAIL_LABELS, "verdict": {"a": MAIL_LABELS, "b": MAIL_LABELS}, "cost": 9},
            "tcr@9",
        ),
        (
            {
                "truth": MAIL_LABELS,
                "verdict": {"a": MAIL_LABELS, "b": MAIL_LABELS},
                "rank_by": "recall",
            },
            "sensitivity",
        ),
        ({"truth": MAIL_LABELS, "verdict": {"b": MAIL_LABELS}, "score": TWO_SCORES}, "tcr@50"),
        ({"truth": MAIL_LABELS, "score": TWO_SCORES}, "sensitivity@0.001"),
        ({"truth": [1, 1, 0, 0], "score": TWO_SCORES}, "sensitivity@0.001"),
        ({"truth": [1, 1, 0, 0], "score": TWO_SCORES, "threshold": 3}, "balanced_accuracy"),
        ({"truth": [1, 1, 0, 0], "score": TWO_SCORES, "threshold": 3, "cost": 9}, "tcr@9"),
        ({"truth": list("xyz"), "verdict": {"a": list("xyz"), "b": list("xyy")}}, "accuracy"),
    ],
)
def test_the_rule_to_rank_by_suits_the_data(arguments, rule):
    assert ff.compare(**arguments).to_dict()["settings"]["rank_by"] == rule


@pytest.mark.parametrize(
    ("options", "word"),
    [
        ({"rank_by": "auc", "cost": 9}, "two rules"),
        ({"rank_by": "prevalence"}, "neither"),
        ({"cost": 9}, "undefined"),
    ],
)
def test_a_rule_that_cannot_rank_is_refused(options, word):
    with pytest.raises(ff.InputError, match=word):
        ff.compare(MAIL_LABELS, score=TWO_SCORES, **options)


def test_binary_is_not_compared_with_multiclass():
    with pytest.raises(ff.InputError, match="two classes"):
        ff.compare([1, 0, 1], {"a": [1, 0, 1], "b": [1, 0, 2]})


def test_a_baseline_may_be_named_by_a_number():
    found = ff.compare(
        MAIL_LABELS, {1: MAIL_LABELS, 2: MAIL_LABELS, 3: MAIL_LABELS}, baseline=2
    ).to_dict()
    assert [(pair["a"], pair["b"]) for pair in found["pairs"]] == [("1", "2"), ("3", "2")]
    assert found["settings"]["baseline"] == "2"


@pytest.mark.parametrize(
    ("spam_of_b", "reversed_"),
    [([9, 9, 0, 0], True), ([9, 0, 0, 0], False), ([0, 0, 0, 0], False), ([9, 9, 9, 9], False)],
)
def test_a_higher_auc_that_catches_less_brings_a_warning(spam_of_b, reversed_):
    ham = [5, 1, 1, 1]  # a has an AUC of 13 in 16, and one spam above all the good mail
    scores = {"b": spam_of_b + ham, "a": [9, 3, 3, 3, *ham]}
    notes = ff.compare([1] * 4 + [0] * 4, score=scores).notes
    assert any(note.code == "auc-order" and note.warning for note in notes) == reversed_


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


@pytest.mark.parametrize("name", ["a", "b"])
def test_only_scores_are_compared_if_one_filter_lacks_predictions(name):
    comparison = ff.compare(MAIL_LABELS, {name: MAIL_LABELS}, score=TWO_SCORES)
    assert list(comparison.pairs[0].tests) == ["auc", "sensitivity@0.01", "sensitivity@0.001"]
    assert comparison.to_dict()["wrong"] == {"alone": {}, "all": {}}


@pytest.mark.parametrize("name", ["a", "b"])
def test_only_predictions_are_compared_if_one_filter_lacks_scores(name):
    comparison = ff.compare(
        MAIL_LABELS, {"a": MAIL_LABELS, "b": MAIL_LABELS}, score={name: [4, 3, 2, 1]}, rank_by="auc"
    )
    assert list(comparison.pairs[0].tests) == ["sensitivity", "fpr", "ppv"]
    assert (comparison.ranking[0].filter, comparison.ranking[0].value) == (name, 1)


def test_scores_for_one_class_are_not_compared():
    comparison = ff.compare([1, 1], score={"a": [9, 9], "b": [9, 1]}, threshold=5)
    assert "auc" not in comparison.pairs[0].tests


def test_an_unlabelled_message_counts_in_no_test():
    verdicts = {"a": [1, 0, 0, 1, None], "b": [1, 0, 1, 0, 0]}
    comparison = ff.compare([1, 0, 0, None, None], verdicts, unscanned_as="drop")
    assert comparison.pairs[0].tests["fpr"].difference == -0.5
    assert "dropped-for-all" not in codes(comparison)


def test_a_missing_score_is_dropped_for_all():
    scores = {"a": [4, None, 3, 2, 1], "b": [4, 0, 3, 2, 1]}
    comparison = ff.compare([1, 1, 1, 0, 0], score=scores, unscanned_as="drop")
    assert [result["auc"].value for result in comparison.filters.values()] == [1, 1]
    assert any(note.code == "dropped-for-all" and note.warning for note in comparison.notes)


@pytest.mark.parametrize(("verdict", "option"), [("unsure", "unsure_as"), (None, "unscanned_as")])
def test_a_dropped_verdict_is_left_out_for_a_filter_with_its_own_threshold(verdict, option):
    data = {
        "truth": ["spam"] * 10 + ["ham"] * 10,
        "a_verdict": ["spam"] * 6 + [verdict] * 4 + ["ham"] * 10,
        "b_score": [0.9] * 6 + [0.1] * 14,
    }
    comparison = ff.compare(data=data, threshold={"b": 0.5}, **{option: "drop"})
    # Without the 4 spam that a left open, both are right on all 6 spam and all 10 good messages.
    assert [cells(result) for result in comparison.filters.values()] == [(6, 0, 0, 10)] * 2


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


SIX_SPAM_LABELS = [1] * 6 + [0] * 2


def test_holm_counts_only_the_pairs_that_have_the_test():
    verdict = {"a": SIX_SPAM_LABELS, "b": [0] * 8}
    score = dict.fromkeys("abc", (8, 7, 6, 5, 4, 3, 2, 1))
    result = ff.compare(SIX_SPAM_LABELS, verdict, score=score, rank_by="auc")
    [test] = [pair.tests["sensitivity"] for pair in result.pairs if "sensitivity" in pair.tests]
    assert test.p_adjusted == close(4 * 0.5**6)  # two rates of one pair, and two AUCs


def test_a_test_without_a_p_value_leaves_filters_tied():
    score = {"a": [9, 1, 2], "b": [1, 8, 9]}
    result = ff.compare(["spam", "ham", "ham"], score=score, rank_by="auc", interval="delong")
    assert [(place.value, place.tied_with) for place in result.ranking] == [(1, ["b"]), (0, ["a"])]


@pytest.mark.parametrize("with_verdicts", "ab")
def test_non_mail_data_is_ranked_by_balanced_accuracy_when_one_filter_has_only_scores(
    with_verdicts,
):
    score = dict.fromkeys("ab", (8, 7, 6, 5, 4, 3, 2, 1))
    result = ff.compare(SIX_SPAM_LABELS, {with_verdicts: [1, 1, 1, 0, 0, 0, 0, 0]}, score=score)
    assert result.ranking[0].value == (3 / 6 + 2 / 2) / 2


@pytest.mark.parametrize(
    ("errors", "options", "expected"),
    [
        ((0, 0, 30, 30), {}, ("a", "better")),
        ((0, 60, 30, 0), {}, ("a", "cheaper")),
        ((0, 60, 30, 0), {"cost": 1}, ("b", "cheaper")),
        ((1, 1, 1, 2), {}, ("a", "tied")),
        ((0, 0, 30, 30), {"rank_by": "accuracy"}, ("a", "ahead")),
        ((0, 999, 30, 999), {}, (None, "stops-nothing")),
    ],
)
def test_the_recommendation_is_data_and_survives_saving(tmp_path, errors, options, expected):
    def verdicts(lost, missed):
        return ["spam"] * lost + ["ham"] * (1000 - lost + missed) + ["spam"] * (1000 - missed)

    filters = {"a": verdicts(*errors[:2]), "b": verdicts(*errors[2:])}
    result = ff.compare(verdicts(0, 0), filters, **options)
    result.save(tmp_path / "saved.json")
    for each in (result, ff.load(tmp_path / "saved.json")):
        assert (each.recommendation.filter, each.recommendation.basis) == expected
