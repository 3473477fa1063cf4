"""Relabelling, and conversion of a confidence to a score."""

import numpy as np
import pytest
from sklearn import metrics

import fourfold as ff
from tests.sources.test_truths import RIGHT, TRUTH, VERDICT
from tests.support import cells, close, codes, read_csv, warned
from tests.test_advice_in_errors import SURE, table

# SURE is the confidence in each verdict, and SCORE the probability of class 1 that it implies.
SCORE = np.where(VERDICT, SURE, 1 - np.array(SURE))


def test_labels_can_be_swapped():
    assert cells(ff.evaluate(TRUTH, VERDICT, relabel={0: 1, 1: 0})) == RIGHT[::-1]


def test_a_relabelled_label_may_contain_an_equals_sign():
    truth = [["<=50K", ">50K"][t] for t in TRUTH]
    assert cells(ff.evaluate(truth, VERDICT, relabel=["<=50k=0", ">50K=1"])) == RIGHT


def test_a_rule_that_matches_nothing_warns_and_a_bad_one_is_refused():
    assert warned(ff.evaluate(TRUTH, VERDICT, relabel="LABLE_0=0")) == {"ignored-option": True}
    for rules in ("a", ["a=1", "a=0"]):
        with pytest.raises(ff.InputError, match="relabel"):
            ff.evaluate(TRUTH, VERDICT, relabel=rules)


def test_output_uses_the_relabelled_names(cli, write):
    path = write(table("truth,verdict", "{T},L{v}"))
    given = (path, "--relabel", "L0=ham", "--relabel", "L1=spam")
    cli("extract", *given, "-o", "rows.csv")
    cli("report", *given, "--save-tally", "tally.csv")
    assert {row["verdict"] for row in read_csv("rows.csv")} == {"ham", "spam"}
    assert cells(ff.evaluate(data="tally.csv")) == RIGHT


def test_a_custom_action_can_be_relabelled():
    verdict = ["unsure (phishing)", "greylist"]
    result = ff.evaluate(["spam", "spam"], verdict, relabel="phishing=spam")
    assert result.counts.tp == 1
    assert result.unsure == 1


def test_confidence_gives_the_same_metrics_as_the_equivalent_probability(write):
    path = write(table("label,prediction,p", "{T},{V},{p}"))
    for result in (
        ff.evaluate(TRUTH, VERDICT, confidence=SURE),
        ff.evaluate(data=path, confidence="p"),
    ):
        assert result["auc"].value == close(metrics.roc_auc_score(TRUTH, SCORE))
        assert result["brier"].value == close(metrics.brier_score_loss(TRUTH, SCORE))
    strict = ff.evaluate(data=path, confidence="p", threshold=0.45, mistakes=1)
    assert cells(strict) == RIGHT
    assert strict.mistakes["fn"][0].score == 0.38
    tuned = ff.tune(data=path, confidence="p", budget="recall=40%", decimals=1)
    assert 0.15 < tuned.threshold <= 0.3


def test_a_confidence_that_is_not_a_probability_is_refused(write):
    with pytest.raises(ff.InputError, match="give them as `score`"):
        ff.evaluate(TRUTH, VERDICT, confidence=SCORE)
    with pytest.raises(ff.InputError, match="99 is not a probability"):
        ff.evaluate(TRUTH, VERDICT, confidence=np.multiply(SURE, 100))
    with pytest.raises(ff.InputError, match="two classes"):
        ff.evaluate(list("abc"), list("abc"), confidence=[1, 1, 1])


def test_a_score_is_suspected_only_where_no_threshold_gives_the_verdicts():
    with pytest.raises(ff.InputError, match="give the scores as `confidence`"):
        ff.evaluate(TRUTH, VERDICT, score=SURE)
    with pytest.raises(ff.InputError, match="name them with `score`"):
        ff.evaluate(data={"truth": TRUTH, "score": SURE})
    assert "looks-like-confidence" in codes(ff.evaluate(TRUTH, score=SURE))
    assert codes(ff.evaluate(TRUTH, VERDICT, score=0.5 + SCORE / 2)) == []
