import numpy as np
import pandas as pd
import polars as pl
import pytest

import fourfold as ff
from tests.support import cells


@pytest.mark.parametrize(
    "hold",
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
def test_any_kind_of_array(hold):
    assert cells(ff.evaluate(hold([1, 1, 1, 0, 0]), hold([1, 1, 0, 0, 0]))) == (2, 0, 1, 2)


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
def test_any_kind_of_gap_is_unscanned(verdict):
    with pytest.warns(ff.FourfoldWarning, match="1 message|1 item"):
        assert cells(ff.evaluate([1, 1], verdict)) == (1, 0, 1, 0)


def test_counts_are_not_ignored():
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
        ({"truth": [1, 0]}, "only truths"),
        ({"truth": "truth", "verdict": "verdict"}, "as `data`"),
        ({"truth": [1, 0], "score": np.eye(2)}, "predict_proba"),
        ({"truth": [1, 0], "score": [1, "high"]}, r'score\[1\]: "high" is not a number'),
        ({"truth": [1, 0], "verdict": [1, 0], "count": [1, -1]}, r"count\[1\]"),
        ({"truth": [1, 0], "verdict": [1, 0], "count": [0.5, 1]}, "whole number"),
        ({"truth": pd.Series([1, 0]), "verdict": pd.Series([1, 0])[::-1]}, "another order"),
    ],
)
def test_bad_arrays(arguments, message):
    with pytest.raises(ff.InputError, match=message):
        ff.evaluate(**arguments)


def test_a_misspelt_option_is_not_ignored():
    with pytest.raises(TypeError, match='Did you mean "threshold"'):
        ff.evaluate([1], [1], treshold=1)
