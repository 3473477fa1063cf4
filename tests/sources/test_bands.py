"""Groups by continuous and by ordered columns."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fourfold as ff
from tests.support import flat


def group_by(values, name="x", **options):
    table = {
        "truth": np.arange(len(values)) % 2,
        "verdict": np.ones(len(values), int),
        name: values,
    }
    return ff.evaluate(data=table, by=name, **options).groups


def test_a_continuous_column_gives_fifths_from_the_lowest_up():
    groups = group_by(np.arange(-50, 50)[::-1] / 10)
    assert list(groups) == ["-5 to -3.1", "-3 to -1.1", "-1 to 0.9", "1 to 2.9", "3 to 4.9"]
    assert {sum(group.matrix.values()) for group in groups.values()} == {20}


@pytest.mark.parametrize(
    ("name", "values", "options", "count"),
    [
        ("age", list(range(18, 78)) * 9, {}, 5),
        ("x", list(range(100, 700, 4)), {}, 5),
        ("x", list(range(60)), {}, 60),
        ("user_id", list(range(100, 700, 10)), {}, 60),
        ("site", list(range(100, 130)) * 9, {}, 30),
        ("x", [0.1, 0.5, 0.9] * 9, {}, 3),
        ("x", [f"0{n}" for n in range(100, 700, 10)], {}, 60),
        ("age", list(range(18, 78)), {"bands": 0}, 60),
        ("site", list(range(100, 130)) * 9, {"bands": 3}, 3),
    ],
)
def test_codes_and_a_few_values_stay_groups(name, values, options, count):
    assert len(group_by(values, name, **options)) == count


def test_a_thousands_separator_is_not_taken_for_a_decimal_comma():
    prices = [f"{price:,}" for price in range(510, 1500, 25)]
    assert set(group_by(prices, "price")) == set(prices)


def test_one_clear_decimal_comma_settles_the_others():
    values = [f"{n / 10:.3f}".replace(".", ",") for n in range(1, 21)]  # 0,100 to 2,000
    assert list(group_by(values, bands=2)) == ["0.1 to 1", "1.1 to 2"]


@given(
    st.lists(
        st.floats(-1e15, 1e15).filter(lambda x: abs(x) > 1e-9) | st.none(), min_size=40, unique=True
    )
)
def test_every_row_lies_in_one_band(values):
    groups = group_by(values, bands=4)
    assert sum(sum(group.matrix.values()) for group in groups.values()) == len(values)
    assert len(groups) == 4 + (None in values)


def test_ordered_categories_keep_their_order(tmp_path):
    values, order = ["soon", "now", "never"] * 4, ["now", "soon", "never"]
    truth, frame = [0, 1] * 6, pl.DataFrame({"when": pl.Series(values, dtype=pl.Enum(order))})
    frame = frame.with_columns(truth=pl.Series(truth), verdict=1)
    frame.write_parquet(tmp_path / "t.parquet")
    ordered = pd.Series(pd.Categorical(values, order, ordered=True))
    for data in (frame, tmp_path / "t.parquet", frame.to_pandas().assign(when=ordered)):
        assert list(ff.evaluate(data=data, by="when").groups) == order
    for by in (ordered, frame["when"]):
        assert list(ff.evaluate(truth, truth, by=by).groups) == order


def test_low_medium_and_high_are_put_in_order():
    assert list(group_by(["High", "low", "medium"] * 2)) == ["low", "medium", "High"]


def test_each_group_has_its_table_of_classes():
    text = str(ff.evaluate(list("abcabc"), list("abcabb"), by=list("xxxyyy"), all=True))
    of_y = text.partition('In the group "y":')[2]
    assert "50.0%" in of_y.partition("\nb ")[2].splitlines()[0]


def test_times_are_not_banded():
    times = pd.date_range("2024", periods=2, freq="7h", unit="ns").repeat(2)
    groups = ff.evaluate([0, 1] * 2, [0, 1] * 2, by=times).groups
    assert list(groups) == ["2024-01-01", "2024-01-01T07:00"]


def test_an_infinite_value_spoils_no_band():
    assert len(group_by(np.r_[np.inf, np.linspace(0, 1, 99)])) == 5 + 1


def test_many_numbers_that_may_be_codes_get_a_hint():
    table = {"truth": [0, 1] * 100, "verdict": [1] * 200, "tok": np.arange(200) // 2}
    assert "If they are amounts" in flat(str(ff.evaluate(data=table, by="tok")))


def test_a_thousand_with_a_comma_is_not_grouped_with_one():
    assert list(group_by(["1", "1,000"] * 2)) == ["1", "1,000"]
