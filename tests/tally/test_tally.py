from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fourfold as ff
from fourfold.tally.rows import Categorical, Rows
from fourfold.tally.scores import Scores
from fourfold.tally.tally import MergeBuffer
from tests.support import cells

MESSAGES = st.lists(
    st.tuples(
        st.sampled_from(["spam", "ham"]),
        st.sampled_from(["Yes", "no", "Unsure", None]),
        st.sampled_from([-np.inf, 0.0, 0.5, 2.0, np.inf, np.nan]),
    ),
    min_size=2,
    max_size=30,
)


def evaluate_rows(rows, **options):
    truth, verdict, score = zip(*rows, strict=True)
    return ff.evaluate(truth, verdict, score=score, **options)


@given(MESSAGES, st.data())
def test_parts_add_up_to_the_whole(rows, data):
    cut = data.draw(st.integers(1, len(rows) - 1))
    total = sum([evaluate_rows(rows[:cut]), evaluate_rows(rows[cut:])])
    assert total.to_dict() == evaluate_rows(rows).to_dict()


@pytest.mark.parametrize("sizes", [(2, 2), (3, 7), (3000, 3000)])
def test_distinct_rows_agree_with_a_counter(sizes):
    random = np.random.default_rng(1)
    truth, verdict = (random.integers(size, size=300_000) for size in sizes)
    columns = {
        role: Categorical(tuple(map(str, range(size))), codes)
        for role, size, codes in zip(("truth", "verdict"), sizes, (truth, verdict), strict=True)
    }
    distinct = Rows(columns).distinct(["truth", "verdict"])
    pairs = zip(*(column.codes.tolist() for column in distinct.labels.values()), strict=True)
    expected = Counter(zip(truth.tolist(), verdict.tolist(), strict=True))
    assert dict(zip(pairs, distinct.counts.tolist(), strict=True)) == expected


def test_scores_are_merged_exactly():
    scores = Scores.from_values(np.array([2.0, np.nan, 1.0, 2.0]), np.array([2**53, 5, 1, 1]))
    assert scores.values.tolist() == [1, 2]
    assert scores.counts.tolist() == [1, 2**53 + 1]
    assert scores.missing == 5


def test_labels_are_interpreted_after_adding():
    total = ff.evaluate([0, 1], [0, 1]) + ff.evaluate([2, 1], [2, 2])
    assert total.counts is None
    assert list(total.classes) == ["0", "1", "2"]


def test_counts_add_to_rows():
    total = ff.from_counts(tp=1, fp=2, fn=3, tn=4) + ff.evaluate(["spam"], ["spam"])
    assert cells(total) == (2, 2, 3, 4)
    assert cells(total + ff.from_counts(tp=1, fp=0, fn=0)) == (3, 2, 3, None)


@pytest.mark.parametrize(
    ("other", "message"), [({"level": 0.9}, "differ in level"), ({"score": [1]}, "and scores")]
)
def test_incompatible_results_cannot_be_added(other, message):
    with pytest.raises(ff.InputError, match=message):
        ff.evaluate([1], [1]) + ff.evaluate([1], [1], **other)


def test_scores_of_two_precisions_add_without_crossing_a_threshold():
    narrow = ff.evaluate([1], score=np.float32([0.7]), threshold=0.7)
    wide = ff.evaluate([1], score=np.float64([0.7]), threshold=0.7)
    assert cells(narrow + wide) == (2, 0, 0, 0)


def test_many_scores_are_tallied_on_threads_to_the_same_result():
    random = np.random.default_rng(2)
    truth, score = random.integers(2, size=300_000), random.normal(size=300_000).round(4)
    score[:30] = [np.nan, np.inf, -np.inf] * 10
    counted = ff.evaluate(truth, score=score, count=np.ones(len(truth)))
    assert ff.evaluate(truth, score=score).thresholds().equals(counted.thresholds())


@pytest.mark.parametrize("design_columns", [(), ("weight",), ("cluster", "by"), ("count",)])
@pytest.mark.parametrize("decimals", [1, 3, 12])
def test_many_batches_add_up_to_the_whole(monkeypatch, design_columns, decimals):
    monkeypatch.setattr("fourfold.tally.tally._SMALL", 50)
    random = np.random.default_rng(3)
    columns = {"truth": random.integers(2, size=600), "score": random.random(600).round(decimals)}
    columns |= {name: random.integers(1, 4, 600) for name in design_columns}
    batches = [
        {name: values[start : start + 20] for name, values in columns.items()}
        for start in range(0, 600, 20)
    ]
    running = ff.Accumulator()
    for batch in batches:
        running.update(**batch)
    whole = ff.evaluate(**columns)
    for total in (sum(ff.evaluate(**batch) for batch in batches), running.result()):
        assert total.thresholds().equals(whole.thresholds())
        assert total["auc"] == whole["auc"]


def test_a_long_sum_of_scores_that_repeat_stays_small():
    batch = MergeBuffer.from_part(Scores.from_values(np.arange(1000.0)), Scores.merged)
    total = sum([batch] * 999, batch)
    assert sum(map(len, total.parts)) < 70_000
    assert total.merged.counts.tolist() == [1000] * 1000
