"""The order of the filters, their ties, and the one that is recommended."""

import pytest

import fourfold as ff
from tests.analyses.compare.support import (
    FOUR_ERRORS,
    MAIL_LABELS,
    NO_ERRORS,
    SIX_SPAM_LABELS,
    TEN_ERRORS,
    TWO_SCORES,
    get_ties,
    make_filters_with_errors,
)
from tests.support import DEMO, DEMO_COUNTS, close


def test_ranking_follows_the_stated_rule():
    costs = {name: 50 * fp + fn for name, (_, fp, fn, _) in DEMO_COUNTS.items()}
    ranking = ff.compare(data=DEMO).ranking
    assert [place.filter for place in ranking] == sorted(costs, key=costs.get)
    assert "bogofilter" in ranking[0].tied_with
    assert "spamassassin" not in ranking[0].tied_with
    assert ff.compare(data=DEMO, cost=1000).ranking[0].filter == "bogofilter"
    assert ff.compare(data=DEMO, rank_by="fpr").ranking[-1].filter == "spamassassin"


def test_a_classifier_that_is_not_about_mail_is_not_ranked_by_mails_costs():
    verdicts = {"never": [0] * 8, "fair": [1, 1, 1, 0, 1, 0, 0, 0]}
    assert ff.compare([1] * 4 + [0] * 4, verdicts).ranking[0].filter == "fair"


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


@pytest.mark.parametrize("with_verdicts", "ab")
def test_non_mail_data_is_ranked_by_balanced_accuracy_when_one_filter_has_only_scores(
    with_verdicts,
):
    score = dict.fromkeys("ab", (8, 7, 6, 5, 4, 3, 2, 1))
    result = ff.compare(SIX_SPAM_LABELS, {with_verdicts: [1, 1, 1, 0, 0, 0, 0, 0]}, score=score)
    assert result.ranking[0].value == (3 / 6 + 2 / 2) / 2


@pytest.mark.parametrize("shared", [0, 25])
@pytest.mark.parametrize("rank_by", ["fnr", "specificity"])
@pytest.mark.parametrize(
    ("own", "theirs", "apart"), [(0, 4, False), (0, 6, True), (2, 8, False), (2, 10, True)]
)
def test_ties_on_any_proportion_follow_mcnemars_test(own, theirs, apart, rank_by, shared):
    # The mid-p is 0.063, 0.016, 0.065 and 0.022.
    a = range(shared + own)
    b = [*range(shared), *range(len(a), len(a) + theirs)]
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


def test_a_test_without_a_p_value_leaves_filters_tied():
    score = {"a": [9, 1, 2], "b": [1, 8, 9]}
    result = ff.compare(["spam", "ham", "ham"], score=score, rank_by="auc", interval="delong")
    assert [(place.value, place.tied_with) for place in result.ranking] == [(1, ["b"]), (0, ["a"])]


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
    """`errors` are the lost and the missed messages of a, then of b, out of 1,000 each."""

    def verdicts(lost, missed):
        return ["spam"] * lost + ["ham"] * (1000 - lost + missed) + ["spam"] * (1000 - missed)

    filters = {"a": verdicts(*errors[:2]), "b": verdicts(*errors[2:])}
    result = ff.compare(verdicts(0, 0), filters, **options)
    result.save(tmp_path / "saved.json")
    for each in (result, ff.load(tmp_path / "saved.json")):
        assert (each.recommendation.filter, each.recommendation.basis) == expected
