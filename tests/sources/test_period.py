"""--since and --until, on every source with dates."""

from datetime import date, datetime

import pandas as pd
import polars as pl
import pytest

import fourfold as ff
from tests.sources.logs.test_logs import rspamd_line
from tests.support import DATA, cells, mbox, scanned, warned

MARCH_RANGE = {"since": "2026-03-01", "until": date(2026, 3, 31)}
BOUNDARY_TIMES = [
    datetime(2026, *time) for time in [(2, 28, 23, 59), (3, 1, 0), (3, 31, 23, 59), (4, 1, 0)]
]


@pytest.mark.parametrize("spelling", ["%Y-%m-%dT%H:%M:%S+02:00", "%d/%m/%Y %H:%M", "%b %d, %Y"])
def test_whole_days_of_a_table_count_and_the_rest_is_accounted_for(write, spelling):
    rows = [f"spam;spam;{time:{spelling}}\n" for time in BOUNDARY_TIMES]
    result = ff.evaluate(
        data=write(f"truth;verdict;Date\n{''.join(rows)}ham;ham;\n"), **MARCH_RANGE
    )
    assert cells(result) == (2, 0, 0, 0)
    assert warned(result) == {"period": False, "undated": True}


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame])
@pytest.mark.parametrize("dates", [BOUNDARY_TIMES, [time.date() for time in BOUNDARY_TIMES]])
def test_the_date_range_applies_to_dataframes(frame, dates):
    data = frame({"truth": [1] * 4, "verdict": [1, 1, 0, 0], "date": dates})
    assert cells(ff.evaluate(data=data, **MARCH_RANGE)) == (1, 0, 1, 0)
    months = ff.evaluate(data=data, **MARCH_RANGE) + ff.evaluate(data=data, since="2026-04-01")
    assert cells(months) == (1, 0, 2, 0)


def test_the_date_range_applies_to_mail_logs_and_runs(write):
    hops = (f"Received: by mx; {time:%d %b %Y %H:%M} +0000" for time in BOUNDARY_TIMES)
    box = write(mbox(*(scanned(9, at, hop) for at, hop in enumerate(hops))), "box")
    lines = (
        rspamd_line(time.month * time.day, "reject", 20).replace("03-02", f"{time:%m-%d}")
        for time in BOUNDARY_TIMES
    )
    assert ff.evaluate(spam=box, **MARCH_RANGE).counts.tp == 2
    assert ff.evaluate(spam=write("".join(lines), "log"), until="2026-03-31").counts.tp == 3
    assert (
        ff.run(spam=box, filter={"f": lambda _: "spam"}, **MARCH_RANGE).filters["f"].counts.tp == 2
    )


def test_input_that_cannot_be_filtered_by_date_is_refused(cli, write):
    dated = ("report", write("truth,verdict,date\n1,1,2026-02-03\n"))
    cli(*dated, "--since", "2026-03-01").refused("nothing is dated from 2026-03-01")
    cli(*dated, "--since", "2026-03").refused("not a day")
    cli(*dated, "--since", "03/02/2026").refused("--date-order")
    assert cli(*dated, "--since", "03/02/2026", "--date-order", "dmy").code == 0
    cli(*dated, "--since", "2026-03-02", "--until", "2026-03-01").refused("is after")
    cli("report", write("truth,verdict\n1,1\n"), "--until", "2026-03-01").refused('"date"')
    cli("report", DATA / "released" / "sheet-1.csv", "--until", "2026-03-01").refused("strata")
    with pytest.raises(ff.InputError, match="no dates"):
        ff.evaluate([1], [1], since="2026-03-01")
