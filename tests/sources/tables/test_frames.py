import subprocess
import sys

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score

import fourfold as ff
from tests.support import cells


def make_rows_strategy(labels):
    scores = st.sampled_from([None, np.nan, -1.5, 0.0, 1e-12, 7.25])
    row = st.tuples(st.sampled_from(labels), st.sampled_from([*labels, None]), scores)
    return st.lists(row, min_size=2, max_size=20)


@settings(max_examples=25)
@given(
    st.sampled_from([["spam", "ham"], [1, 0], [True, False], list("abc")]).flatmap(
        make_rows_strategy
    ),
    st.data(),
)
def test_every_dataframe_type_gives_the_same_result(tmp_path, rows, data):
    truth, verdict, score = zip(*rows, strict=True)
    frame = pl.DataFrame({"truth": truth, "verdict": verdict, "score": score}, strict=False)
    frame = frame.cast({"verdict": frame["truth"].dtype, "score": pl.Float64})
    frame.write_csv(tmp_path / "t.csv")
    frame.write_parquet(tmp_path / "t.parquet")
    objects = pd.DataFrame(rows, columns=frame.columns, dtype=object)
    holders = [
        *(tmp_path / name for name in ("t.csv", "t.parquet")),
        frame,
        frame.lazy(),
        frame.to_arrow(),
        frame.to_dict(as_series=False),
        duckdb.from_arrow(frame.to_arrow()),
        frame.to_pandas(),
        objects,
        objects.convert_dtypes(),
        objects.astype({"truth": "category", "verdict": "category"}),
    ]
    try:
        expected = ff.evaluate(truth, verdict, score=score).to_dict()
    except ff.InputError:  # such as one score for three classes
        reject()
    for holder in holders:
        assert ff.evaluate(data=holder).to_dict() == expected
    cut = data.draw(st.integers(1, len(rows) - 1))
    assert (ff.evaluate(data=frame[:cut]) + ff.evaluate(data=objects[cut:])).to_dict() == expected


def test_integer_and_regex_like_column_names_are_accepted():
    frame = pd.DataFrame([[1, 1, 0], [0, 0, 0]], columns=[5, "^a.*$", "*"])
    assert cells(ff.evaluate(5, "^a.*$", data=frame)) == (1, 0, 0, 1)
    in_polars = pl.from_pandas(frame.rename(columns=str))
    assert cells(ff.evaluate("^a.*$", "*", data=in_polars)) == (0, 0, 1, 1)


@pytest.mark.parametrize("make_frame", [pd.DataFrame, pl.DataFrame])
def test_a_bad_cell_is_located(make_frame):
    with pytest.raises(ff.InputError, match='row 2, column "verdict"'):
        ff.evaluate(data=make_frame({"truth": ["spam", "ham"], "verdict": ["spam", "hma"]}))


def test_an_object_that_is_not_a_table_is_refused():
    with pytest.raises(ff.InputError, match="not a table"):
        ff.evaluate(data=np.eye(2))


def test_an_empty_dataframe_is_refused():
    with pytest.raises(ff.InputError, match="no rows"):
        ff.evaluate(data=pd.DataFrame({"truth": [], "verdict": []}))


WITHOUT_PYARROW = """
import sys
sys.modules["pyarrow"] = None
import duckdb, pandas, fourfold as ff
print(ff.evaluate(data=pandas.DataFrame({"truth": ["spam"], "verdict": [1]})).counts.tp)
print(ff.evaluate(data=duckdb.sql("select 1 truth, 1 verdict")).counts.tp)
"""


def test_pandas_and_duckdb_are_read_without_pyarrow():
    assert subprocess.check_output([sys.executable, "-c", WITHOUT_PYARROW], text=True) == "1\n1\n"


def test_a_result_converts_to_a_dataframe():
    frame = ff.from_counts(tp=3, fp=0, fn=1, tn=4).to_frame()
    assert frame.filter(measure="sensitivity")["value"].item() == 0.75


@pytest.mark.parametrize(
    ("key", "sklearn_name", "model"),
    [
        ("f1", "f1", LogisticRegression()),
        ("auc", "roc_auc", RidgeClassifier()),
        ("brier", "neg_brier_score", LogisticRegression()),
        ("average_precision", "average_precision", LogisticRegression()),
    ],
)
def test_a_scorer_agrees_with_scikit_learns(key, sklearn_name, model):
    features, truth = make_classification(200, random_state=0)
    expected = cross_val_score(model, features, truth, scoring=sklearn_name)
    for labels in (truth, np.array(["ok", "junk"])[truth]):  # "junk" sorts first
        ours = cross_val_score(model, features, labels, scoring=ff.scorer(key))
        assert ours == pytest.approx(expected, abs=1e-4)


def test_grid_search_minimises_lower_is_better_metrics():
    features, truth = make_classification(200, random_state=0)
    weights = [{0: 1, 1: 50}, {0: 50, 1: 1}]
    search = GridSearchCV(LogisticRegression(), {"class_weight": weights}, scoring=ff.scorer("fpr"))
    assert search.fit(features, truth).best_params_ == {"class_weight": weights[1]}
