import numpy as np
import pandas as pd
import polars as pl
import pytest

import fourfold as ff
from tests.support import cells


@pytest.mark.parametrize(
    "convert",
    [
        list,
        tuple,
        iter,
        np.array,
        pd.Series,
        pl.Series,
        lambda values: np.array(values, bool),
        lambda values: np.array(values, np.uint64),
        lambda values: np.array(values, np.float32)[:, None],
        lambda values: np.array(values).astype("S1"),
        lambda values: pd.Series(values, dtype="boolean"),
        lambda values: pd.Series(values, dtype="category"),
    ],
)
def test_every_array_type_is_accepted(convert):
    assert cells(ff.evaluate(convert([1, 1, 1, 0, 0]), convert([1, 1, 0, 0, 0]))) == (2, 0, 1, 2)


@pytest.mark.parametrize(
    "verdict",
    [
        [1, None],
        [1, np.nan],
        pd.Series([1, None], dtype="Int64"),
        pd.Series(["yes", pd.NA], dtype="string"),
        pl.Series([True, None]),
        np.ma.array([1, 1], mask=[False, True]),
    ],
)
def test_any_kind_of_missing_value_is_unscanned(verdict):
    with pytest.warns(ff.FourfoldWarning, match="1 message|1 item"):
        assert cells(ff.evaluate([1, 1], verdict)) == (1, 0, 1, 0)


def test_each_row_counts_as_often_as_its_count_says():
    assert ff.evaluate(["spam", "spam"], ["spam", "ham"], count=[3, 1])["recall"].value == 0.75


def test_the_callers_scores_are_left_as_they_were():
    score = np.array([3.0, 1.0, 2.0])
    ff.evaluate([1, 1, 1], score=score)
    assert score.tolist() == [3, 1, 2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"truth": [1, 0], "verdict": [1]}, "1 values, but 2 truths"),
        ({"truth": [], "verdict": []}, "no rows"),
        ({"truth": [1, 0]}, "no predictions"),
        ({"truth": "truth", "verdict": "verdict"}, "as `data`"),
        ({"truth": [1, 0], "score": np.eye(2)}, "have no class names"),
        ({"truth": [1, 0], "score": [1, "high"]}, r'score\[1\]: "high" is not a number'),
        ({"truth": [1, 0], "verdict": [1, 0], "count": [1, -1]}, r"count\[1\]"),
        ({"truth": [1, 0], "verdict": [1, 0], "count": [0.5, 1]}, "whole number"),
        ({"truth": pd.Series([1, 0]), "verdict": pd.Series([1, 0])[::-1]}, "another order"),
    ],
)
def test_invalid_arrays_are_refused(arguments, message):
    with pytest.raises(ff.InputError, match=message):
        ff.evaluate(**arguments)


def test_a_misspelt_option_is_not_ignored():
    with pytest.raises(TypeError, match='Did you mean "threshold"'):
        ff.evaluate([1], [1], treshold=1)


@pytest.mark.parametrize(
    "labels",
    [
        np.array([2, 3, 4], np.uint8),
        np.array([0, 5, 2047]),
        np.array([0, 2048, 10**12]),
        np.array([-128, -1, 127], np.int8),
        np.array([2, 3, 2**64 - 1], np.uint64),
        np.array([0.5, 1.5, 2.5]),
    ],
)
def test_numbers_of_any_size_keep_their_names(labels):
    first, second, third = map(str, labels)
    expected = {(first, third): 1, (second, second): 1, (third, first): 1}
    assert ff.evaluate(labels, labels[::-1]).matrix == expected


def test_an_array_of_one_value_is_one_class():
    zeros, ones = np.zeros(3, int), np.ones(3, int)
    assert cells(ff.evaluate(zeros, zeros)) == (0, 0, 0, 3)
    assert cells(ff.evaluate(ones, zeros)) == (0, 0, 3, 0)


@pytest.mark.parametrize("convert", [dict, pd.DataFrame, pl.DataFrame])
def test_a_mapping_or_frame_holds_a_column_for_each_filter(convert):
    filters = ff.compare([1, 0], convert({"a": [1, 0], "b": [1, 1]})).filters
    assert {name: cells(result) for name, result in filters.items()} == {
        "a": (1, 0, 0, 1),
        "b": (1, 1, 0, 0),
    }


def test_a_frame_of_one_column_is_that_column():
    result = ff.evaluate([1, 0], pd.DataFrame({"a": [1, 1]}), score=[2, 1])
    assert cells(result) == (1, 1, 0, 0)
    assert result["auc"].value == 1


@pytest.mark.parametrize("index", [[0, 1, 2], [7, 8, 9], [1, 0, 9], [1, 1, 0]])
def test_series_that_are_not_merely_reordered_are_paired_by_position(index):
    plain, other = pd.Series([1, 1, 0]), pd.Series([1, 1, 0], index=index)
    for truth, verdict in ((plain, other), (other, plain), ([1, 1, 0], other), (other, [1, 1, 0])):
        assert cells(ff.evaluate(truth, verdict)) == (2, 0, 0, 1)


def test_a_list_of_low_precision_floats_is_upcast_only_if_it_holds_a_double():
    narrow = list(np.float32([0.6, 0.7]))
    assert cells(ff.evaluate([0, 1], score=narrow, threshold=0.7)) == (1, 0, 0, 1)
    assert ff.evaluate([0, 1], score=[np.float32(1), 1 + 1e-12])["auc"].value == 1


@pytest.mark.parametrize("gap", [None, "", "NA", pd.NA])
def test_scores_may_be_text_and_have_gaps(gap):
    result = ff.evaluate([1, 1, 0], score=["7.5", gap, 2], threshold=7.5)
    assert cells(result) == (1, 0, 1, 1)
    assert result.unscanned == 1


def test_a_row_with_a_count_of_zero_is_ignored():
    rows = {"score": [3, 2, 1], "by": list("aba"), "count": [1, 0, 1]}
    result = ff.evaluate(["spam", "other", "ham"], **rows)
    assert result.thresholds()["threshold"].to_list() == [3, 1]
    assert list(result.groups) == ["a"]


def test_counts_may_reach_ten_to_the_fifteenth():
    assert cells(ff.evaluate([1], [1], count=[10**15])) == (10**15, 0, 0, 0)


@pytest.mark.parametrize(
    ("arguments", "place"),
    [
        ({"verdict": [1, 0, 1]}, "verdict"),
        ({"verdict": {1, 0}}, "verdict"),
        ({"verdict": 1}, "verdict"),
        ({"verdict": b"10"}, "verdict"),
        ({"verdict": np.array(1)}, "verdict"),
        ({"verdict": np.ones((2, 0))}, "verdict"),
        ({"verdict": np.ones((2, 1, 1))}, "verdict"),
        ({"by": ["a"]}, "by"),
        ({"cluster": {"a": 1, "b": 2}}, "cluster"),
        ({"score": [1, [2, 3]]}, "score"),
        ({"count": [1, None]}, "count[1]"),
        ({"count": [1, 1.5]}, "count[1]"),
        ({"count": [1, 10**15 + 1]}, "count[1]"),
        ({"count": [1, 10**15]}, "count"),
    ],
)
def test_a_bad_array_is_named(arguments, place):
    with pytest.raises(ff.InputError) as refusal:
        ff.evaluate(**{"truth": [1, 0], "verdict": [1, 0]} | arguments)
    assert refusal.value.place.strip("`") == place
