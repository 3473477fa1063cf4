"""A threshold flags the same messages when it is read back, at any floating-point precision."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fourfold as ff
from tests.support import DEMO, DEMO_COUNTS, cells


@pytest.mark.parametrize(
    "goal",
    [
        ("--budget", "fpr=1%", "--budget", "fdr=2%", "--budget", "fp_share=1%"),
        ("--budget", "sensitivity=90%"),
        ("--cost", "9"),
        ("--maximize", "mcc"),
    ],
)
def test_every_printed_threshold_gives_the_same_counts_in_a_report(cli, goal):
    printed = cli("tune", DEMO, *goal, "--all").out.split()
    filters = cli("tune", DEMO, *goal, "--json").json["filters"]
    assert list(filters) == list(DEMO_COUNTS)
    for name, entry in filters.items():
        choices = entry["budgets"] + [budget["sample_only"] for budget in entry["budgets"]]
        found = [choice for choice in choices if choice and choice["counts"]]
        assert found
        for choice in found:
            threshold = repr(choice["threshold"]).removesuffix(".0")
            assert threshold in printed
            ran = cli(
                "report", DEMO, "--score", f"{name}_score", "--threshold", threshold, "--json"
            )
            assert ran.json["filters"][name]["counts"] == choice["counts"]


@given(
    st.lists(st.floats(width=32), min_size=8, max_size=30),
    st.sampled_from([np.float32, np.float64]),
    st.booleans(),
    st.sampled_from([{"budget": "fpr=60%"}, {"budget": "recall=30%"}, {"cost": 1}]),
)
def test_any_threshold_reads_back_at_either_precision(values, precision, lower, goal):
    score = np.array([0, 1, *values], precision)
    truth = np.arange(len(score)) % 2
    [choice] = ff.tune(truth, score, lower_is_spam=lower, **goal).filters["filter"]
    if choice.threshold is None:
        assert choice.because
        return
    for held in (score, score.astype(float)):
        flagged = held <= choice.threshold if lower else held >= choice.threshold
        assert (flagged @ truth, flagged @ (1 - truth)) == cells(choice)[:2]


@pytest.mark.parametrize("goal", [{"budget": "fpr=1%"}, {"budget": "recall=90%"}, {"cost": 5}])
def test_a_threshold_holds_in_half_precision(goal):
    truth = np.array([0] * 1000 + [1] * 100)
    scores = np.array([0.1] * 950 + [0.999] * 50 + [0.9995] * 100, np.float16)
    for rows in ({"truth": truth, "score": scores}, {"data": {"truth": truth, "score": scores}}):
        threshold = ff.tune(**rows, **goal).threshold
        assert ((scores >= threshold) == truth).all()


def test_a_threshold_holds_in_bfloat16():
    # Between 0.5 and 1 its numbers lie 1/256 apart, and a threshold is rounded to the nearest.
    low, high = 253 / 256, 254 / 256
    threshold = ff.tune([0] * 300 + [1] * 50, [low] * 300 + [high] * 50, budget="fpr=1%").threshold
    assert round(threshold * 256) == 254


def test_a_given_threshold_flags_half_precision_scores_as_numpy_does():
    scores = np.array([0.1, 0.0999], np.float16)
    assert (scores >= 0.1).tolist() == [True, False]
    assert cells(ff.evaluate([1, 0], score=scores, threshold=0.1)) == (1, 0, 0, 1)
