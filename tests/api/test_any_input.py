"""Whatever the library is given, it answers or raises InputError."""

import inspect
import json
import warnings
from contextlib import suppress
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import fourfold as ff

TRUTH, VERDICT = [1, 0, 1, 0, 1, 0], [1, 0, 0, 0, 1, 1]
SCORE = [0.9, 0.2, 0.4, 0.1, 0.8, 0.6]
TABLE = {"id": list("abcdef"), "truth": TRUTH, "verdict": VERDICT, "score": SCORE}
ODD_VALUES = [
    *(
        None,
        True,
        0,
        -1,
        2,
        10**30,
        0.5,
        1e308,
        np.nan,
        np.inf,
        1j,
        Decimal("0.1"),
        date(2026, 1, 1),
    ),
    *("", " ", "truth", "score", "fpr=1%", "a\0b", "\udc80", b"truth", object(), len, range(6)),
    *([], [[]], [None] * 6, [1] * 6, [[1, 0]] * 6, [[1], [1, 2]] * 3, [{"a": 1}] * 6, [{1}] * 6),
    *([1, "a", None, 2.5, b"x", True], [10**30, 1] * 3, [1j] * 6, list("abcdef"), ["", " "] * 3),
    *([1e308, -1e308, 1.7e308, -1.7e308, 0, 5e-324], [np.inf, -np.inf] * 3, [1e19] * 6, [0] * 6),
    *({}, {1, 2}, {"a": 1}, {"a": None}, {"a": [1]}, {1: TRUTH}, {"a": TABLE}, {"a": {"b": {}}}),
    *({"a": SCORE, "b": None}, {(1, 2): 3}, [TABLE, TABLE], [TRUTH, VERDICT], TABLE, TRUTH, SCORE),
    *(
        np.array(1),
        np.empty((0, 2)),
        np.ones((6, 0)),
        np.ones((6, 2)),
        np.ones((6, 2, 2)),
        np.eye(2),
    ),
    *(np.zeros(6, "M8[ns]"), np.zeros(6, "i4,f4"), np.ones(6, complex), np.ma.masked_all(6)),
    *(pd.DataFrame(), pd.DataFrame(TABLE), pd.DataFrame(np.eye(6)), pd.Series([pd.NA] * 6)),
    *(pl.DataFrame(), pl.DataFrame(TABLE), pl.LazyFrame(TABLE), pl.Series([[1]] * 6)),
    *(
        pl.DataFrame({"truth": [[1]] * 6, "verdict": [{"a": 1}] * 6}),
        pd.Series(TRUTH, dtype="category"),
    ),
]
PAIR = {"a": VERDICT, "b": TRUTH}
# Each function, with arguments that it accepts.
CALLS = [
    (ff.evaluate, {"truth": TRUTH, "verdict": VERDICT}),
    (ff.evaluate, {"truth": TRUTH, "score": SCORE}),
    (ff.evaluate, {"data": TABLE}),
    (ff.evaluate, {"data": [[3, 1], [2, 4]], "matrix": True, "labels": "a,b"}),
    (ff.from_counts, {"tp": 3, "fp": 1, "fn": 2, "tn": 4}),
    (ff.compare, {"truth": TRUTH, "verdict": PAIR}),
    (ff.compare, {"data": {"a": TABLE, "b": TABLE}}),
    (ff.diff, {"old": TABLE, "new": TABLE}),
    (ff.tune, {"truth": TRUTH, "score": SCORE, "budget": "fpr=50%"}),
    (ff.tune, {"data": TABLE, "cost": 2}),
    (ff.audit, {"claim": "fpr=1%", "ham_count": 1000}),
    (ff.plan, {"budget": "fpr=1%"}),
    (ff.sample, {"data": TABLE, "size": 4, "output": "sheet.csv"}),
    (ff.watch, {"data": {**TABLE, "date": ["2026-01-01"] * 6}, "history": "h.db"}),
    (ff.scorer, {"key": "mcc"}),
    (ff.load, {"path": "a.json"}),
]


def list_options(function):
    parameters = inspect.signature(function).parameters.values()
    return [p.name for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]


def answer_or_refuse(function, options):
    with warnings.catch_warnings(), suppress(ff.InputError):
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", ff.FourfoldWarning)
        result = function(**options)
        assert str(result)
        assert function is ff.scorer or json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.parametrize(("function", "usual"), CALLS, ids=[call[0].__name__ for call in CALLS])
@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_any_value_of_any_option_is_answered_or_refused(
    function, usual, tmp_path, monkeypatch, data
):
    monkeypatch.chdir(tmp_path)
    options, values = st.sampled_from(list_options(function)), st.sampled_from(ODD_VALUES)
    odd = data.draw(st.dictionaries(options, values, min_size=1, max_size=2))
    answer_or_refuse(function, usual | odd)


@pytest.mark.parametrize("score", [[1e308, -1e308, 1.7e308, -1.7e308, 0, 5e-324], [1e200] * 6])
def test_extreme_scores_leak_no_warning(score, tmp_path):
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        result = ff.evaluate(TRUTH, score=score, decimals=1)
        result.save(tmp_path / "page.html")
    assert result["auc"].value == pytest.approx(8.5 / 9 if score[-1] < 1 else 1 / 2)


def test_weights_past_64_bits_give_a_matrix_of_floats():
    assert ff.evaluate(TRUTH, VERDICT, weight=[1e19] * 6).matrix_array().sum() == 6e19


def test_counts_past_the_limit_are_refused():
    with pytest.raises(ff.InputError, match="add up to more"):
        ff.from_counts(tp=10**15, fp=10**15, fn=1)


def test_one_class_has_no_curve():
    with pytest.raises(ff.InputError, match="no good mail"):
        ff.evaluate(["spam"] * 3, score=[1, 2, 3]).roc()
