import numpy as np
import pytest
from matplotlib.dates import num2date
from matplotlib.figure import Figure

import fourfold as ff
from tests.present.test_hostile_text import HOSTILE
from tests.support import DEMO

CHARTS = ["matrix", "measure", "roc", "precision_recall", "scores", "calibration", "over_time"]


@pytest.fixture(scope="module")
def result():
    return ff.evaluate(data=DEMO, score="bogofilter_score", by="month")


@pytest.mark.parametrize("chart", CHARTS)
def test_each_chart_takes_and_returns_axes(result, chart):
    ax = Figure().subplots()
    assert getattr(result, f"plot_{chart}")(ax) is ax
    assert ax.has_data()


@pytest.mark.parametrize(
    ("ending", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")]
)
def test_saving(result, tmp_path, ending, start):
    result.plot_roc(save=tmp_path / f"roc.{ending}")
    assert (tmp_path / f"roc.{ending}").read_bytes().startswith(start)


def test_low_false_positive_rates_fill_the_roc(result):
    ax = result.plot_roc(Figure().subplots())
    assert (ax.get_xscale(), ax.get_xlim()) == ("log", (0.0001, 0.03))


def test_absurd_dates_do_not_wreck_the_axis(result):
    assert "0102-02" in result.groups
    assert all(
        2001 <= num2date(x).year <= 2003
        for x in result.plot_over_time(Figure().subplots()).get_xlim()
    )


def test_a_filter_keeps_its_colour():
    comparison = ff.compare(data=DEMO)
    ends = {t.get_text(): t.get_color() for t in comparison.plot_roc(Figure().subplots()).texts}
    spam = comparison.plot_scores(Figure().subplots(), filter="rspamd").texts[1]
    assert (len(set(ends.values())), spam.get_color()) == (4, ends["rspamd"])


@pytest.mark.parametrize("labels", [HOSTILE, list(range(300))])
def test_heat_maps_of_hostile_or_many_classes(tmp_path, labels):
    ax = ff.evaluate(labels, labels[::-1]).plot_matrix(save=tmp_path / "map.png")
    assert len(ax.get_yticklabels()) == min(len(labels), 100)


@pytest.mark.parametrize(
    "score", [[1, 1], [np.inf, -np.inf], [np.nan, np.nan], [1e308, -1e308], [0.5, np.nan]]
)
def test_odd_scores_still_make_a_page(score):
    assert "Settings and method" in ff.evaluate([1, 0], [1, 0], score=score)._repr_html_()


def test_a_chart_says_what_it_lacks():
    with pytest.raises(ff.InputError, match="needs scores"):
        ff.from_counts(tp=1, fp=1, fn=1).plot_roc()
