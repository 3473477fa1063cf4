from datetime import datetime

import pandas as pd
import polars as pl
import pytest

import fourfold as ff


def make_dated_csv(*dates):
    return "truth,verdict,date\n" + "".join(f'spam,spam,"{date}"\n' for date in dates)


@pytest.mark.parametrize(
    "date",
    [
        "2024-01-31",
        "2024/1/31 9:05",
        "2024-01-31T23:59:59.5+01:00",
        "20240131",
        "31.01.2024",
        "31/1/24",
        "1/31/2024 11:59 PM",
        "31-Jan-24",
        "January 31st, 2024",
        "Wed, 31 Jan 2024 10:00:00 -0800 (PST)",
        "Wed Jan 31 10:00:00 UTC 2024",
        "45322",
        "1706700000",
    ],
)
def test_common_date_formats_are_parsed(write, date):
    assert list(ff.evaluate(data=write(make_dated_csv(date)), by="day").groups) == ["2024-01-31"]


@pytest.mark.parametrize("make_frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(("by", "group"), [("week", "2024-01-29"), ("month", "2024-01")])
def test_datetime_columns_are_grouped_by_week_and_month(make_frame, by, group):
    frame = make_frame(
        {"truth": [1, 1], "verdict": [1, 0], "date": [datetime(2024, 1, 31, 9), None]}
    )
    assert list(ff.evaluate(data=frame, by=by).groups) == ["", group]


def test_day_or_month_first_is_never_guessed(cli, write):
    path = write(make_dated_csv("01/02/2024 10:00", "03/02/2024"))
    assert cli("report", path).code == 0  # the dates are not used
    cli("report", path, "--by", "month").refused(
        "line 2", "day-first or month-first", "--date-order"
    )
    assert list(ff.evaluate(data=path, by="month", date_order="dmy").groups) == ["2024-02"]
    settled = write(make_dated_csv("01/02/2024", "01/13/2024"))
    assert list(ff.evaluate(data=settled, by="month").groups) == ["2024-01"]


def test_invalid_or_inconsistent_dates_are_refused(cli, write):
    cli("report", write(make_dated_csv("2024-01-31", "soon")), "--by", "day").refused(
        "line 3", "not a date"
    )
    cli("report", write(make_dated_csv("13/01/24", "01/13/24")), "--by", "day").refused("one way")
