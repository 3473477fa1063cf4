"""Real Spark, on a table of four partitions."""

import importlib.util
import math
from datetime import datetime
from pathlib import Path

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


LOCAL_ROWS = make_rows()
SPARK_SETTINGS = {
    # Generating code and planning anew cost more than they save on so few rows.
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.adaptive.enabled": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.sql.files.minPartitionNum": "4",
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.session.timeZone": "UTC",
}


@pytest.fixture(scope="module")
def spark_rows(tmp_path_factory):
    program("java")
    if not importlib.util.find_spec("pyspark"):
        lacking("PySpark")
    import pyspark
    from pyspark.sql import SparkSession

    folder = tmp_path_factory.mktemp("spark")
    for number, part in enumerate(LOCAL_ROWS.iter_slices(500)):
        part.write_parquet(folder / f"{number}.parquet")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_HOME", str(Path(pyspark.__file__).parent))
        patch.setenv("PYSPARK_PYTHON", "/bin/false")  # the tasks need no Python, let alone fourfold
        # Full JIT compilation and garbage collection would take longer than the work itself.
        patch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
        builder = SparkSession.builder.master("local[2]").config(map=SPARK_SETTINGS)
        with builder.getOrCreate() as spark:
            yield spark.read.parquet(str(folder))


# One test, since each parallel worker that got a part of it would start a Spark of its own.
def test_spark_gives_the_local_results(spark_rows, monkeypatch):
    def run_on_both(function, **options):
        from_spark = function(data=spark_rows, **options).to_dict()
        assert from_spark == function(data=LOCAL_ROWS, **options).to_dict()
        return from_spark

    assert spark_rows.rdd.getNumPartitions() == 4
    run_on_both(ff.evaluate, score="a_score", by="month")
    run_on_both(ff.compare, threshold=1.5, decimals=1)
    run_on_both(ff.evaluate, score="a_score", count=False, by="team", **DESIGN_COLUMNS)
    tuned = run_on_both(ff.tune, budget="fpr=1%")
    assert tuned["filters"]["a"]["present"]["tp"] > 2**31  # counts are not cut to 32 bits

    # Too many distinct rows are refused, and rounding the scores is the way out.
    uncounted = spark_rows.drop("count")
    monkeypatch.setattr("fourfold.sources.tables.frames.MOST_FETCHED", 1000)
    with pytest.raises(ff.InputError, match="`decimals`"):
        ff.evaluate(data=uncounted, score="a_score", threshold=1, by="date")
    assert ff.evaluate(data=uncounted, score="a_score", decimals=0).unscanned == 1

    with pytest.raises(ff.InputError, match="only counts are fetched"):
        ff.evaluate(data=uncounted, verdict="a_verdict", mistakes=1)
