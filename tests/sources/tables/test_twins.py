"""Duplicate rows count once, and a repeated id never hides a message."""

import polars as pl
import pytest

import fourfold as ff
from tests.support import cells

OLD_PREDICTIONS = pl.DataFrame({"id": range(200), "truth": ["ham", "spam"] * 100}).with_columns(
    verdict="truth"
)
# The new filter also flags the 20 ham among the first 40 rows.
NEW_PREDICTIONS = OLD_PREDICTIONS.with_columns(
    verdict=pl.when(pl.col("id") < 40).then(pl.lit("spam")).otherwise("truth")
)


@pytest.mark.parametrize("is_in_both_files", [False, True])
def test_a_batch_that_was_written_twice_counts_once(is_in_both_files):
    old = (
        pl.concat([OLD_PREDICTIONS, OLD_PREDICTIONS[:40]]) if is_in_both_files else OLD_PREDICTIONS
    )
    new = pl.concat([NEW_PREDICTIONS, NEW_PREDICTIONS[:40]])
    assert cells(ff.compare(data={"old": old, "new": new}).filters["new"]) == (100, 20, 0, 80)
    assert ff.diff(old, new).changes["newly_lost"] == 20
    joined = ff.evaluate(data=new.drop("truth"), truth_from=OLD_PREDICTIONS["id", "truth"])
    assert cells(joined) == (100, 20, 0, 80)


def test_a_rerun_with_other_scores_and_the_same_verdicts_counts_once_in_a_diff():
    new = pl.concat(
        [NEW_PREDICTIONS.with_columns(score=1), NEW_PREDICTIONS[:40].with_columns(score=2)]
    )
    assert ff.diff(OLD_PREDICTIONS, new).changes["newly_lost"] == 20


def test_rows_that_contradict_each_other_give_no_prediction():
    new = pl.concat([NEW_PREDICTIONS, OLD_PREDICTIONS[:40]])
    assert ff.compare(data={"old": OLD_PREDICTIONS, "new": new}).filters["new"].unscanned == 20
    assert ff.diff(OLD_PREDICTIONS, new).answer.endswith(
        "That leaves out 20 messages that could not be paired."
    )


def test_repeated_trials_all_count_and_each_id_is_a_cluster():
    old = pl.concat([OLD_PREDICTIONS] * 3)
    new = pl.concat([NEW_PREDICTIONS, OLD_PREDICTIONS, NEW_PREDICTIONS])
    result = ff.compare(data={"old": old, "new": new}).filters["new"]
    assert cells(result) == (300, 40, 0, 260)
    assert result.to_dict()["design"]["clusters"] == 200
