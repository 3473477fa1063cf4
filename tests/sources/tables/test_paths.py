"""Every code path for reading and counting a table gives the same result or the same error."""

import csv
import io
import json
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score

import fourfold as ff
from fourfold.sources.disk.files import InputFile
from fourfold.sources.tables.formats import TableOptions, open_table_file
from fourfold.sources.tables.text import blocks, json_lines, scanning
from tests.support import cells, close

TABLES_PACKAGE = "fourfold.sources.tables."
TINY_CHUNK_PATCHES = {
    "table.MIN_BUFFER_ROWS": 2,
    "cells._SAMPLE_ROWS": 2,
    "table._CHUNK_ROWS": 3,
    "json_tables._SAMPLE_ROWS": 2,
    "text.blocks.BLOCK": 40,
    "text.json_lines.BLOCK": 40,
    "text.scanning.BLOCK": 40,
    "text.scanning._CHECKED_AT_ONCE": 20,
}
CODE_PATHS = {
    "by Python, as text, and merged": {
        "text.delimited.scan_if_plain": lambda *_: None,
        "json_tables.scan_if_uniform": lambda *_: None,
        "table.cast_plain_numbers": lambda rows, names: None if names else rows,
        "table._may_repeat": lambda _: True,
    },
    "as usual": {},
    "in tiny pieces": TINY_CHUNK_PATCHES,
    "never merged": TINY_CHUNK_PATCHES | {"table._may_repeat": lambda _: False},
}


def assert_same_on_every_path(work):
    results = {}
    for name, changes in CODE_PATHS.items():
        with ExitStack() as stack:
            for target, value in changes.items():
                stack.enter_context(patch(TABLES_PACKAGE + target, value))
            try:
                results[name] = work()
            except ff.InputError as error:
                results[name] = str(error)
    first = next(iter(results.values()))
    assert results == dict.fromkeys(results, first)
    return first


def draw_with_rare_outliers(usual, *odd):
    """Draw an odd value one time in 30. Hypothesis favours a range's ends, so 17 stands for it."""
    return st.integers(0, 29).flatmap(lambda n: st.sampled_from(odd) if n == 17 else usual)


PHASES_WITHOUT_SHRINKING = (Phase.explicit, Phase.generate)  # shrinking these takes minutes
ROWS_STRATEGY = st.lists(
    st.fixed_dictionaries(
        {
            "truth": draw_with_rare_outliers(
                st.sampled_from(["spam", "ham", "Ham"]), None, "", "truth", "total"
            ),
            "verdict": draw_with_rare_outliers(
                st.sampled_from(["spam", "ham", None]), "verdict", "'=x", True, 1
            ),
            "score": draw_with_rare_outliers(
                st.floats(-1e9, 1e9) | st.sampled_from([0, 1, 2.5, None]),
                *("NA", "0,5", "high", " 1.5", "1.5 ", "5%", "1e999", "-inf", "nan", "0x1", "1_0"),
            ),
            "team": st.sampled_from([1, 2]),
            "text": draw_with_rare_outliers(
                st.text('a,"\n\r é😀', max_size=5), ["a", 1], {"a": [None]}, "\ud800"
            ),
        }
    ),
    min_size=1,
    max_size=14,
)
OPTIONS_STRATEGY = st.sampled_from(
    [{}, {"by": "team"}, {"decimals": 1}, {"count": "team"}, {"by": "text"}]
)


@settings(max_examples=30, phases=PHASES_WITHOUT_SHRINKING)
@given(ROWS_STRATEGY, OPTIONS_STRATEGY, st.sampled_from(["csv", "crlf", "jsonl"]))
def test_text_files_give_the_same_result_on_every_path(tmp_path, rows, options, form):
    text = io.StringIO()
    if form == "jsonl":
        text.writelines(f"{json.dumps(row)}\n" for row in rows)
    else:
        writer = csv.writer(text, lineterminator="\r\n" if form == "crlf" else "\n")
        writer.writerows([rows[0], *map(dict.values, rows)])
    (path := tmp_path / "table").write_bytes(text.getvalue().encode(errors="replace"))
    assert_same_on_every_path(lambda: ff.evaluate(data=path, **options).to_dict())


@settings(max_examples=10, phases=PHASES_WITHOUT_SHRINKING)
@given(ROWS_STRATEGY, OPTIONS_STRATEGY.filter(lambda options: options.get("by") != "text"))
def test_parquet_and_dataframes_give_the_same_result_on_every_path(tmp_path, rows, options):
    table = pl.DataFrame(
        [{**row, "text": ""} for row in rows], strict=False, infer_schema_length=None
    )
    table.write_parquet(path := tmp_path / "table.parquet")
    for data in (path, table, table.lazy(), table.to_pandas()):
        assert_same_on_every_path(lambda data=data: ff.evaluate(data=data, **options).to_dict())


def read_cells(path):
    table = open_table_file(InputFile(path), TableOptions())
    names = {str(at): name for at, name in enumerate(table.header.names)}
    rows = table.lazy(names).collect().rows()
    return table.header.names, [[(cell or "").lstrip(" ") for cell in row] for row in rows]


CELLS_STRATEGY = draw_with_rare_outliers(
    st.sampled_from(["a", "", '"a,b"', '"a\nb"', '"a\r\n"', '"a""b"', '""', '"\r"', "x^", " a"]),
    *('a"', '"a"b', "a\rb", '"a', ' "a"', "a,a", "\n", "Total", "truth,verdict,text"),
)


@settings(max_examples=80, phases=PHASES_WITHOUT_SHRINKING)
@given(
    st.lists(st.tuples(CELLS_STRATEGY, CELLS_STRATEGY, CELLS_STRATEGY), min_size=1, max_size=8),
    st.sampled_from(",\t"),
)
@example([("a", "a", "a"), (" ", "", '""')], ",")
@example([("a", "a\rb", "a")], ",")
@example([("a", "a", "a"), ("Total", "1", '"\n"')], ",")
def test_polars_splits_delimited_text_as_python_does(tmp_path, rows, separator):
    text = "".join(f"{','.join(row)}\n" for row in [("truth", "verdict", "text"), *rows])
    (path := tmp_path / "table").write_bytes(text.replace(",", separator).encode())
    assert_same_on_every_path(lambda: read_cells(path))


@pytest.mark.parametrize(
    "line",
    [
        *(
            f'{{"truth":"ham","n":{n}}}'
            for n in ("1.5", '"1"', "true", "01", "1" * 30, "NaN", "[1]")
        ),
        '{"truth":"ham","n":1,"n":2}',
        '{"n":1,"truth":"ham"}',
        '{"truth":"ham","new":1}',
        '{"truth":null,"n":null}',
        '{"truth":"truth","n":"n"}',
        '{"truth":"Total","n":7}',
        '{"truth":"ham","n":1}{"truth":"ham","n":1}',
        '{"truth":"ham","n":1,}',
        '{"truth":"h\\ud800m"}',
        '{"truth":"h\\u00e4m\\ud83d\\ude00\\n"}',
        "[1]",
        "",
    ],
)
def test_polars_reads_json_lines_as_python_does(write, line):
    path = write('{"truth":"spam","n":1}\n' * 3 + f"{line}\n")
    assert_same_on_every_path(lambda: read_cells(path))


@pytest.fixture(scope="module")
def large_table():
    random = np.random.default_rng(1)
    truth = random.random(300_000) < 0.4
    score = np.append(truth[:-50] + random.normal(size=299_950), np.zeros(50))
    words = pl.Series(["ham", "spam"])
    return pl.DataFrame(
        {"truth": words.gather(truth * 1), "verdict": words.gather((score > 0) * 1), "score": score}
    ).with_columns(text=pl.lit('a, "b"\nc'))


@pytest.fixture(scope="module")
def sklearn_areas(large_table):
    truth, score = large_table["truth"] == "spam", large_table["score"]
    return {"auc": roc_auc_score(truth, score), "ap": average_precision_score(truth, score)}


@pytest.mark.parametrize("writer", ["write_csv", "write_ndjson", "write_parquet", "to_pandas"])
def test_many_distinct_scores_agree_with_scikit_learn(
    large_table, sklearn_areas, tmp_path, monkeypatch, writer
):
    monkeypatch.setattr(TABLES_PACKAGE + "text.tidying.Spool", None)  # nothing is parsed by Python
    data = large_table.to_pandas() if writer == "to_pandas" else tmp_path / "table"
    if not isinstance(data, pd.DataFrame):
        getattr(large_table, writer)(data)
    result, truth = ff.evaluate(data=data), (large_table["truth"] == "spam").to_numpy()
    flagged = (large_table["score"] > 0).to_numpy()
    assert result.counts.tp == np.sum(flagged & truth)
    assert result.counts.fp == np.sum(flagged & ~truth)
    assert result["auc"].value == close(sklearn_areas["auc"], 1e-12)
    assert result["ap"].value == close(sklearn_areas["ap"], 1e-12)


def test_many_filters_are_read_at_once(write, monkeypatch):
    readings, frames = [], blocks.BlockFile.frames
    monkeypatch.setattr(
        blocks.BlockFile, "frames", lambda *given: readings.append(given[1]) or frames(*given)
    )
    path = write("truth,a_score,b_score,c_verdict\nspam,2,1,spam\nham,1,2,ham\n")
    assert len(ff.tune(data=path).filters) == 2
    assert readings == [["truth", "a_score", "b_score"]]


@pytest.mark.parametrize(
    "odd", ["\n", "\r\n\r\n", "   \n", ",,\n", "truth,verdict,note\n", 'ham,spam,a 5" disk\n']
)
@pytest.mark.parametrize("place", [0, 500, 1000])
def test_one_odd_line_costs_one_block(write, monkeypatch, odd, place):
    monkeypatch.setattr(scanning, "_CHECKED_AT_ONCE", 100)
    lines = ["spam,spam,x\n"] * 1000
    lines.insert(place, odd)
    path = write("truth,verdict,note\n" + "".join(lines))
    spans = scanning.scan_if_plain(path, ",", 1, ["truth", "verdict", "note"])
    assert sum(span.end - span.start for span in spans if not span.parse) < 250
    false_positives = 1 if odd.startswith("ham,spam") else 0
    assert cells(ff.evaluate(data=path)) == (1000, false_positives, 0, 0)


def test_one_odd_json_line_costs_one_block_and_keeps_its_new_key(write, monkeypatch):
    monkeypatch.setattr(json_lines, "BLOCK", 1000)
    rows = [{"truth": "spam", "verdict": "spam"}] * 3000
    rows.insert(2000, {"verdict": "spam", "site": "b", "truth": "ham"})
    path = write("\n".join(map(json.dumps, rows)), "rows.jsonl")
    assert sum(not span.parse for span in json_lines.scan_if_uniform(path, rows[:9], [])) == 1
    groups = ff.evaluate(data=path, by="site").groups
    assert cells(groups["b"]) == (0, 1, 0, 0)
    assert cells(groups[""]) == (3000, 0, 0, 0)
