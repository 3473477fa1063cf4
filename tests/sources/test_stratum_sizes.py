"""A table that is labelled in part, with strata by the verdict and a cheap label."""

import polars as pl
import pytest

import fourfold as ff
from simulations import judges
from tests.support import cells


def make_table(*strata):
    """Each stratum is a verdict, a cheap label, and its true 1s, true 0s and unlabelled rows."""
    rows = [
        (verdict, cheap, truth)
        for verdict, cheap, *counts in strata
        for truth, count in zip((1, 0, None), counts, strict=True)
        for _ in range(count)
    ]
    return pl.DataFrame(rows, ["verdict", "judge", "truth"], orient="row")


STRATA = [(1, 1, 19, 1, 180), (1, 0, 2, 8, 40), (0, 1, 9, 1, 90), (0, 0, 0, 50, 950)]


def test_each_combination_stands_for_its_own_rows(cli):
    table = make_table(*STRATA)
    table.write_csv("t.csv")
    expected = (190 + 10, 10 + 40, 90, 10 + 1000)
    ran = cli("report", "t.csv", "--strata", "verdict", "--strata", "judge", "--json")
    [entry] = ran.json["filters"].values()
    assert tuple(entry["counts"].values()) == expected
    strata = [table["verdict"], table["judge"]]
    assert cells(ff.evaluate(table["truth"], table["verdict"], strata=strata)) == expected


def test_a_stratum_that_missed_the_labels_by_chance_joins_its_verdict():
    table = make_table(STRATA[0], (1, 0, 0, 0, 20), *STRATA[2:])
    counts = ff.evaluate(data=table, strata=["verdict", "judge"]).counts
    # The 20 labels of flagged rows now stand for 200 + 20 rows.
    assert counts.tp == 19 * 11
    assert counts.fp == 1 * 11
    with pytest.raises(ff.InputError, match="no row of the stratum"):
        ff.evaluate(
            data=make_table(STRATA[0], (1, 0, 0, 0, 900), *STRATA[2:]), strata=["verdict", "judge"]
        )


def test_the_interval_allows_for_errors_that_no_label_showed():
    table = make_table((1, 1, 40, 0, 360), (0, 1, 10, 0, 90), (0, 0, 0, 50, 9950))
    # Among 10,000 rows, 50 labels without a miss allow for hundreds of misses.
    assert ff.evaluate(data=table, strata="judge")["recall"].low < 0.5


@pytest.mark.parametrize("scenario", judges.CHEAP_LABELS[::3], ids=lambda scenario: scenario.title)
def test_the_intervals_cover_the_whole_table(scenario):
    covered, widths = judges.cheap_labels(scenario, 60, with_ppi=False)
    assert covered.min() >= 0.9
    assert widths.max() < 0.1


def test_weights_of_unlabelled_rows_are_shared_among_the_labelled():
    table = make_table((1, 1, 10, 0, 90), (1, 0, 0, 10, 0), (0, 0, 0, 10, 10))
    options = {"strata": ["verdict", "judge"], "weight": "w"}
    assert cells(ff.evaluate(data=table.with_columns(w=2), **options)) == (200, 20, 0, 40)
    done = table.with_columns(w=pl.len().over("verdict", "judge") / 10)
    assert cells(ff.evaluate(data=done, **options)) == (100, 10, 0, 20)
