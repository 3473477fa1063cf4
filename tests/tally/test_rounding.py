import re

import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fourfold as ff
from tests.support import DEMO, cells

SCORES = st.lists(
    st.one_of(st.floats(-1, 1), st.integers(-99, 99).map(lambda n: n / 100)),
    min_size=4,
    max_size=20,
)


@given(SCORES, st.integers(-99, 99), st.booleans())
def test_rounding_keeps_the_counts_and_moves_the_auc_no_more_than_it_says(
    tmp_path, score, hundredths, lower_is_spam
):
    columns = {"truth": [n % 2 for n in range(len(score))], "score": score}
    options = {"threshold": hundredths / 100, "lower_is_spam": lower_is_spam}
    exact = ff.evaluate(**columns, **options)
    pl.DataFrame(columns).write_csv(tmp_path / "t.csv")
    tables = (tmp_path / "t.csv", pl.DataFrame(columns), pd.DataFrame(columns))
    for given_as in (columns, *({"data": table} for table in tables)):
        rounded = ff.evaluate(**given_as, **options, decimals=2)
        assert cells(rounded) == cells(exact)
        assert all(round(each, 2) == each for each in rounded.thresholds()["threshold"])
        notes = " ".join(note.text for note in rounded.notes)
        stated_bound = float(re.search(r"AUC by at most ([\d.]+)\.", notes)[1])
        # The note gives the bound rounded.
        assert abs(rounded["auc"].value - exact["auc"].value) <= stated_bound * 1.01 + 1e-12


def test_a_threshold_finer_than_the_rounding_is_rejected():
    with pytest.raises(ff.InputError, match="more decimals"):
        ff.evaluate([1], score=[1], threshold=0.25, decimals=1)


@pytest.mark.parametrize("by", [(), ("--by", "month"), ("--by", "folder")])
def test_saved_tallies_add_up_and_name_no_message(cli, by):
    rows = pl.read_csv(DEMO, infer_schema=False).select(
        "id", "folder", "date", "truth", "^spamassassin.*$"
    )
    for name, part in (("a", rows[:2000]), ("b", rows[2000:]), ("all", rows)):
        part.write_csv(f"{name}.csv")
        cli("report", f"{name}.csv", *by, "--save-tally", f"{name}-tally.csv")
    added = cli("report", "a-tally.csv", "b-tally.csv", *by, "--json").json
    assert added == cli("report", "all.csv", *by, "--json").json
    tally = pl.read_csv("all-tally.csv", infer_schema=False)
    assert "id" not in tally
    assert len(tally) < len(rows) / 3


def test_the_finest_rounding_still_goes_toward_ham():
    # To nearest, the ham would round up onto the threshold.
    score = [0.123456789013, 0.1234567890128]
    result = ff.evaluate(["spam", "ham"], score=score, threshold=score[0], decimals=12)
    assert result.counts == ff.Counts(tp=1, fp=0, fn=0, tn=1)
