import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import fourfold as ff
from tests.support import cells, close, codes, reference, reference_columns

# Truths and scores with many ties, of which the first two give both classes.
SCORED_ROWS = st.lists(st.tuples(st.booleans(), st.integers(-4, 4)), max_size=40).map(
    lambda rows: np.array([(True, 1), (False, 0), *rows]).T
)


def evaluate_case(case, **options):
    columns, given = reference_columns(case), case["input"]
    count = [float(weight) * 4 for weight in columns["weight"]] if given.get("weighted") else None
    return ff.evaluate(columns["truth"], score=columns[given["score"]], count=count, **options)


@reference("roc", "auc_delong")
def test_auc_and_delongs_interval_agree_with_proc(case):
    area, expected = evaluate_case(case, interval="delong")["auc"], case["expected"]
    assert [area.value, area.low, area.high] == close(
        [expected[k] for k in ("auc", "lower", "upper")]
    )


@reference("roc", "partial_auc")
def test_partial_auc_agrees_with_proc(case):
    key = f"partial_auc@{case['input']['max_fpr']}"
    assert evaluate_case(case)[key].value == close(case["expected"]["mcclish"])


@reference("roc", "average_precision")
def test_average_precision_agrees_with_scikit_learn(case):
    assert evaluate_case(case)["average_precision"].value == close(
        case["expected"]["average_precision"]
    )


@reference("probability")
def test_brier_and_log_loss_agree_with_scikit_learn(case):
    result = evaluate_case(case)
    assert {key: result[key].value for key in case["expected"]} == close(case["expected"])


@given(SCORED_ROWS)
def test_random_scores_agree_with_scikit_learn(rows):
    truth, score = rows
    result = ff.evaluate(truth, score=score)
    assert result["auc"].value == close(metrics.roc_auc_score(truth, score))
    assert result["pauc@0.3"].value == close(metrics.roc_auc_score(truth, score, max_fpr=0.3))
    assert result["ap"].value == close(metrics.average_precision_score(truth, score))
    fpr, tpr, thresholds = metrics.roc_curve(truth, score, drop_intermediate=False)
    assert result["sensitivity@0.25"].value == close(tpr[fpr <= 0.25].max())
    assert np.allclose(result.roc()[:2], (fpr, tpr))
    assert np.allclose(result.det()[:2], (fpr, 1 - tpr))
    assert result.roc().threshold[1:].tolist() == thresholds[1:].tolist()
    precision, recall, _ = metrics.precision_recall_curve(truth, score)
    assert np.allclose(result.precision_recall()[:2], (recall[-2::-1], precision[-2::-1]))


@given(SCORED_ROWS, st.sampled_from(["ham", "spam"]))
def test_direction_infinity_and_gaps_are_only_ranks(rows, treatment):
    truth, score = rows
    expected = ff.evaluate(truth, score=score).to_dict()["measures"]
    end = -4 if treatment == "ham" else 4
    odd = np.select([score == end, score == -3, score == 3], [np.nan, -1e300, 1e300], score)
    odd[score == -end] = -end * np.inf
    actual = ff.evaluate(truth, score=-odd, lower_is_spam=True, unscanned_as=treatment).to_dict()
    assert expected["auc"]["value"] == close(metrics.roc_auc_score(truth, score))
    for key, each in expected.items():
        assert actual["measures"][key] == pytest.approx(each)


@given(SCORED_ROWS)
def test_every_row_of_the_threshold_table_reads_back(rows):
    truth, score = rows[0], (rows[1] / 10).astype(np.float32)
    for row in ff.evaluate(truth, score=score).thresholds().iter_rows():
        assert cells(ff.evaluate(truth, score=score, threshold=row[0])) == row[1:5]


@pytest.mark.parametrize("size", [7, 700])
def test_the_partial_auc_of_the_whole_curve_is_the_auc(size):
    random = np.random.default_rng(1)
    score = random.normal(truth := np.arange(size) % 2)
    assert ff.evaluate(truth, score=score)["partial_auc@1"].value == close(
        metrics.roc_auc_score(truth, score)
    )


def test_the_positive_class_is_not_chosen_by_sort_order():
    assert ff.evaluate(["junk", "ok"], score=[0.9, 0.1])["auc"].value == 1


def test_direction_is_not_guessed():
    result = ff.evaluate([0, 0, 1, 1], score=[4, 3, 2, 1])
    assert (result["auc"].value, codes(result)) == (0, ["reversed-scores"])


def test_low_precision_floats_are_not_merged():
    assert ff.evaluate([0, 1], score=np.float32([20, 30]))["auc"].value == 1
    assert cells(ff.evaluate([0, 1], score=np.float32([0.6, 0.7]), threshold=0.7)) == (1, 0, 0, 1)


def test_chunking_does_not_change_the_result():
    assert (ff.evaluate([0], score=[0.9]) + ff.evaluate([1], score=[1.5]))["auc"].value == 1


def test_ties_are_not_rewarded():
    result = ff.evaluate([1] + [0] * 9, score=[3] * 10)
    assert (result["average_precision"].value, result["auc"].value) == (close(0.1), 0.5)


def test_nan_is_unscanned_and_ranks_last():
    with pytest.warns(ff.FourfoldWarning) as warned:
        result = ff.evaluate([0, 1, 1], score=[0.2, np.nan, 0.1])
    assert (result["auc"].value, result.unscanned) == (0, 1)
    assert any("unscanned" in str(each.message) for each in warned)


def test_probability_measures_need_probabilities():
    assert "from 0 to 1" in ff.evaluate([0, 1], score=[0, 5])["brier"].undefined_because
    assert ff.evaluate([0, 1], score=[1, 1])["log_loss"].value == math.inf
