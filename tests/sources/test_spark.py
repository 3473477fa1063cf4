"""Real Spark, with two executors."""

import importlib.util
import math
import sys
from datetime import datetime

import numpy as np
import polars as pl
import pytest

import fourfold as ff
from tests.support import lacking, program

DESIGN_COLUMNS = {"weight": "w", "strata": "layer", "cluster": "sender"}


def make_rows():
    random, size = np.random.default_rng(1), 2000
    truth = random.random(size) < 0.4
    a, b = (list((truth * 3 + random.normal(size=size)).round(2)) for _ in range(2))
    a[:4] = None, math.nan, math.inf, -0.0
    return pl.DataFrame(
        {
            "truth": [*np.where(truth, "spam", "ham").tolist()[:-1], None],
            "a_score": a,
            "a_verdict": [None if x is None else bool(x > 2) for x in a],
            "b_score": pl.Series(b, dtype=pl.Float32),
            "count": random.integers(1, 2**33, size),
            "date": [datetime(2024, 1 + n % 3, 15, 12) for n in range(size)],
            "w": random.choice([0.5, 1.25, 4.0], size),
            "team": random.choice(["a", "b"], size),
            "layer": random.integers(3, size=size),
            "sender": [None if n % 3 else f"s{n % 200}" for n in range(size)],
        }
    )


def test_spark_gives_the_local_results(monkeypatch, tmp_path):
    program("java")
    if not importlib.util.find_spec("pyspark"):
        lacking("PySpark")
    from pyspark.sql import SparkSession

    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    monkeypatch.setenv("SPARK_WORKER_DIR", str(tmp_path))
    # Full JIT compilation and garbage collection would take longer than the work itself.
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
    settings = {
        "spark.sql.codegen.wholeStage": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "UTC",
        "spark.pyspark.python": "/bin/false",  # the executors need no Python, let alone fourfold
    }
    (local := make_rows()).write_parquet(tmp_path / "rows.parquet")
    builder = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings)
    with builder.getOrCreate() as spark:
        frame = spark.read.parquet(str(tmp_path / "rows.parquet")).repartition(4)
        for call, options in (
            (ff.evaluate, {"score": "a_score", "by": "month"}),
            (ff.compare, {"threshold": 1.5, "decimals": 1}),
            (ff.evaluate, {"score": "a_score", "count": False, "by": "team", **DESIGN_COLUMNS}),
            (ff.tune, {"budget": "fpr=1%"}),
        ):
            ours, expected = (call(data=data, **options).to_dict() for data in (frame, local))
            assert ours == expected
        assert expected["filters"]["a"]["present"]["tp"] > 2**31

        monkeypatch.setattr("fourfold.sources.tables.frames.MOST_FETCHED", 1000)
        with pytest.raises(ff.InputError, match="`decimals`"):
            ff.evaluate(data=frame.drop("count"), score="a_score", threshold=1, by="date")
        assert ff.evaluate(data=frame.drop("count"), score="a_score", decimals=0).unscanned == 1
        with pytest.raises(ff.InputError, match="only counts are fetched"):
            ff.evaluate(data=frame.drop("count"), verdict="a_verdict", mistakes=1)
