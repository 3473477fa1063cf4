"""The calibration error, and what the answer says of probabilities."""

import numpy as np
import pytest
from scipy.special import expit

import fourfold as ff
from simulations import judges

LOG_ODDS = np.random.default_rng(0).normal(0, 2, 3000)
TRUTH = np.random.default_rng(1).random(3000) < expit(LOG_ODDS)


@pytest.mark.parametrize(
    ("stretch", "words"),
    [(1, "not shown to be off"), (3, "overconfident"), (0.3, "underconfident")],
)
def test_the_answer_says_which_way_the_probabilities_err(stretch, words):
    score = expit(stretch * LOG_ODDS)
    assert words in ff.evaluate(TRUTH, score=score).answer
    matrix = np.column_stack([1 - score, score])
    clustered = ff.evaluate(TRUTH * 1, score=matrix, labels=[0, 1], cluster=np.arange(3000) // 2)
    assert words in clustered.answer


def test_a_spam_filters_scores_are_not_taken_for_probabilities():
    assert (
        "calibration"
        not in ff.evaluate(np.where(TRUTH, "spam", "ham"), score=expit(LOG_ODDS)).answer
    )


@pytest.mark.parametrize("options", [{}, {"threshold": 0.5}])
def test_a_badly_calibrated_twin_is_not_as_good(options):
    result = ff.compare(TRUTH, score={"a": expit(3 * LOG_ODDS), "b": expit(LOG_ODDS)}, **options)
    assert result.recommendation.filter == "b"
    assert "better calibrated" in result.answer
    assert (
        "Take either"
        in ff.compare(TRUTH, score=dict.fromkeys("ab", expit(LOG_ODDS)), **options).answer
    )


def test_the_interval_covers_the_true_calibration_error():
    assert judges.calibration(60)["ece"] >= 0.93


def test_the_interval_is_narrow_on_3000_items():
    error = ff.evaluate(TRUTH, score=expit(3 * LOG_ODDS))["ece"]
    assert error.high - error.low < 0.05


def test_scores_that_are_all_too_high_do_not_cancel():
    truth = [1] * 100 + [0] * 900 + [1] * 500 + [0] * 500
    result = ff.evaluate(truth, score=[0.3] * 1000 + [0.7] * 1000)
    assert result["ece"].value == pytest.approx(0.2)
    assert "too high" in result.answer
