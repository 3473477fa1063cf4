"""Ambiguous labels are rejected, and the option that the error suggests fixes them."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import fourfold as ff
from tests.support import cells, flat


def make_columns(*rows):
    """Each row is a truth, a verdict and a count."""
    truth, verdict, count = map(list, zip(*rows, strict=True))
    return {"truth": truth, "verdict": verdict, "count": count}


CORRECT_ROWS = ("a", "a", 30), ("b", "b", 30)


@pytest.mark.parametrize(
    ("rows", "rule", "accuracy"),
    [
        ([("EU", "EU", 6), ("AS", "EU", 2), ("NA", "NA", 2)], "NA=", 6 / 8),
        ([("EU", "EU", 6), ("AS", "EU", 2), ("NA", "EU", 2)], "NA=", 6 / 8),
        ([*CORRECT_ROWS, ("null", "null", 3)], "null=", 1),
        ([("1:keep", "1:keep", 3), ("2:drop", "1:keep", 1), ("1:?", "2:drop", 2)], "1:?=", 3 / 4),
        ([*CORRECT_ROWS, ("?", "a", 5)], "?=", 1),
        ([("credit_card", "credit-card", 1), ("loan", "loan", 1)], "credit-card=credit_card", 1),
        ([*CORRECT_ROWS, ("cats", "cat", 1)], "cat=cats", 1),
        ([*CORRECT_ROWS, ("automobile", "car", 9)], "car=automobile", 1),
        ([("safe", "safe", 3), ("unsafe", "unsafe\nS1", 3)], "unsafe S1=unsafe", 1),
        ([("A", "A", 3), ("C", "C", 3), ("B", "Answer: B.", 1)], "Answer: B.=B", 1),
        ([*CORRECT_ROWS, ("a", "maybe", 4)], "maybe=", 60 / 64),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_the_relabel_suggested_by_the_error_fixes_it(rows, rule, accuracy):
    with pytest.raises(ff.InputError) as refused:
        ff.evaluate(**make_columns(*rows))
    assert f'`relabel="{rule}"`' in refused.value.remedy
    assert ff.evaluate(**make_columns(*rows), relabel=rule)["accuracy"].value == accuracy


def test_listing_the_classes_makes_na_a_class():
    given = make_columns(("EU", "EU", 6), ("AS", "EU", 2), ("NA", "NA", 2))
    assert ff.evaluate(**given, labels=["AS", "EU", "NA"])["accuracy"].value == 0.8


def test_a_third_predicted_label_is_not_a_true_negative():
    with pytest.raises(ff.InputError, match="none of the true classes"):
        ff.evaluate(["safe", "unsafe", "safe"], ["safe", "unsafe", "borderline"], positive="unsafe")


def test_a_models_refusal_is_not_a_class_and_counts_as_wrong():
    refusal = "I cannot help with that."
    given = make_columns(
        ("safe", "safe", 48), ("unsafe", "unsafe", 48), ("safe", refusal, 2), ("unsafe", refusal, 2)
    )
    result = ff.evaluate(**given)
    assert list(result.classes) == ["safe", "unsafe"]
    assert result.unscanned == 4
    assert result["macro_f1"].value == pytest.approx(2 * 48 / (2 * 48 + 2))


def test_a_class_that_a_small_sample_lacks_stays_a_class():
    result = ff.evaluate(["class1", "class2", "class3"], ["class1", "class2", "class4"])
    assert len(result.classes) == 4


def test_a_matrix_with_an_unmatched_class_name_is_rejected(write):
    grid = write(",cat,dog\nfeline,50,3\ndog,4,43\n")
    with pytest.raises(ff.InputError, match='relabel="feline=cat"'):
        ff.evaluate(data=grid, matrix=True)
    assert ff.evaluate(data=grid, matrix=True, relabel="feline=cat")["accuracy"].value == 0.93


def test_a_matrix_may_name_its_classes_by_different_known_words(write):
    grid = write(",yes,no\nspam,5,1\nham,2,9\n")
    assert cells(ff.evaluate(data=grid, matrix=True)) == (5, 2, 1, 9)


def test_lists_of_tags_are_not_taken_for_sets():
    truth, verdict = [["O", "B-LOC", "O"], ["O", "B-ORG"]], [["B-LOC", "O", "O"], ["B-ORG", "O"]]
    with pytest.raises(ff.InputError, match="sequence of tags"):
        ff.evaluate(truth, verdict)
    assert ff.evaluate(list(map(set, truth)), list(map(set, verdict)))["accuracy"].value == 1


def test_two_columns_of_logits_are_scored_by_their_difference():
    random = np.random.default_rng(0)
    truth, shift = random.integers(2, size=200), random.normal(0, 5, (200, 1))
    logits = np.c_[np.zeros(200), random.normal(2 * truth - 1)] + shift
    expected = roc_auc_score(truth, logits[:, 1] - logits[:, 0])
    assert ff.evaluate(truth, score=logits, labels=[0, 1])["auc"].value == pytest.approx(expected)
    named = ff.evaluate(np.array(["a", "b"])[truth], score=logits, labels=["a", "b"])
    assert named["macro_auc"].value == pytest.approx(expected)


def test_a_pipelines_label_and_score_are_rejected_until_they_are_named(write):
    given = {
        "data": write("label,score\nspam,0.9\nham,0.8\nham,0.6\n"),
        "truth_from": write("label\nspam\nham\nspam\n", "gold.csv"),
    }
    with pytest.raises(ff.InputError, match='confidence="score"'):
        ff.evaluate(**given)
    result = ff.evaluate(**given, confidence="score")
    assert cells(result) == (1, 0, 1, 1)
    assert result["auc"].value == 1


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ([*CORRECT_ROWS, ("rare", "rare", 2), ("a", "maybe", 9)], {"positive": "b"}),
        ([*CORRECT_ROWS, ("c", "c", 30), ("a", "Sorry no", 9)], {}),
        ([("ham", "ham", 9), ("ham", "-1", 9), ("spam", "spam", 9)], {}),
    ],
)
def test_a_third_predicted_label_is_rejected_among_any_classes(rows, options):
    with pytest.raises(ff.InputError, match="relabel"):
        ff.evaluate(data=make_columns(*rows), **options)


def test_punctuation_does_not_separate_a_multilabel_prediction_from_the_ground_truth():
    truths, verdicts = [{"credit_card", "x"}, {"x"}], [{"credit-card", "x"}, {"x"}]
    with pytest.raises(ff.InputError, match="another name"):
        ff.evaluate(truths, verdicts)
    mended = ff.evaluate(truths, verdicts, relabel="credit-card=credit_card")
    assert mended["micro_f1"].value == 1


def test_a_threshold_on_logits_says_that_it_is_on_their_difference():
    logits = {"truth": [0, 1] * 9, "logit_0": [2.0, 1.0] * 9, "logit_1": [1.0, 3.0] * 9}
    assert "less the other's" in flat(ff.tune(data=logits, class_scores="logit_"))
