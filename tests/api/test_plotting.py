import re
from datetime import date

import numpy as np
import pytest
from matplotlib.colors import to_hex, to_rgb
from matplotlib.dates import num2date
from matplotlib.figure import Figure
from matplotlib.image import imread
from scipy.stats import binomtest

import fourfold as ff
from tests.render.test_hostile_text import HOSTILE
from tests.support import DEMO, close

CHARTS = ["matrix", "measure", "roc", "precision_recall", "scores", "calibration", "over_time"]


@pytest.fixture(scope="module")
def demo_result():
    return ff.evaluate(data=DEMO, score="bogofilter_score", by="month")


@pytest.mark.parametrize("chart", CHARTS)
def test_each_chart_takes_and_returns_axes(demo_result, chart):
    ax = Figure().subplots()
    assert getattr(demo_result, f"plot_{chart}")(ax) is ax
    assert ax.has_data()


@pytest.fixture(scope="module")
def small_result():
    """At its threshold TP is 30, FP 5, FN 10 and TN 55."""
    rows = {"score": [0.95, 0.25, 0.95, 0.25, 0.05], "count": [30, 10, 5, 15, 40]}
    return ff.evaluate(["spam"] * 2 + ["ham"] * 3, **rows, threshold=0.5)


def get_errorbar_points(ax):
    """Return the x and y of each point that has error bars."""
    return np.array([bars.lines[0].get_xydata()[0] for bars in ax.containers])


def test_the_confusion_matrix_has_each_count_in_its_corner(small_result):
    ax = small_result.plot_matrix(Figure().subplots())
    counts = [text for text in ax.texts if text.get_text().isdigit()]
    counts.sort(key=lambda text: (-text.get_position()[1], text.get_position()[0]))
    assert [text.get_text() for text in counts] == ["30", "10", "5", "55"]


def test_a_heat_map_shows_shares_of_each_true_class():
    ax = ff.evaluate(list("aaaabc"), list("aaabca")).plot_matrix(Figure().subplots())
    assert ax.images[0].get_array().tolist() == [[0.75, 0.25, 0], [0, 0, 1], [1, 0, 0]]


def test_a_measure_is_drawn_with_its_interval(small_result):
    ax = small_result.plot_measure(Figure().subplots(), measure="fpr")
    [bar] = ax.collections[0].get_segments()
    assert get_errorbar_points(ax)[:, 0] == close([5 / 60])
    assert bar[:, 0] == close(list(binomtest(5, 60).proportion_ci()))


def test_the_roc_passes_through_each_thresholds_rates(small_result):
    ax = small_result.plot_roc(Figure().subplots())
    assert ax.lines[0].get_xydata()[1:] == close(np.array([[5 / 60, 0.75], [20 / 60, 1], [1, 1]]))
    assert get_errorbar_points(ax) == close(np.array([[5 / 60, 0.75]]))


def test_the_precision_recall_curve_passes_through_each_thresholds_rates(small_result):
    ax = small_result.plot_precision_recall(Figure().subplots())
    assert ax.lines[0].get_xydata() == close(np.array([[0.75, 30 / 35], [1, 40 / 60], [1, 0.4]]))
    assert get_errorbar_points(ax) == close(np.array([[0.75, 30 / 35]]))


def test_the_scores_of_each_class_are_drawn_with_the_threshold(small_result):
    ax = small_result.plot_scores(Figure().subplots())
    heights = [steps.get_data().values for steps in ax.patches]
    assert [each[each > 0].tolist() for each in heights] == [[40, 15, 5], [10, 30]]
    assert list(ax.lines[0].get_xdata()) == [0.5, 0.5]


def test_calibration_is_the_share_of_spam_at_each_score(small_result):
    ax = small_result.plot_calibration(Figure().subplots())
    assert get_errorbar_points(ax) == close(np.array([[0.05, 0], [0.25, 10 / 25], [0.95, 30 / 35]]))


def test_each_month_is_drawn_at_its_own_rate():
    rows = {"by": ["2024-01", "2024-01", "2024-02", "2024-02"], "count": [30, 10, 20, 20]}
    [line] = ff.evaluate([1] * 4, [1, 0, 1, 0], **rows).plot_over_time(Figure().subplots()).lines
    assert list(line.get_xdata()) == [date(2024, 1, 1), date(2024, 2, 1)]
    assert list(line.get_ydata()) == [0.75, 0.5]


def test_a_saved_chart_holds_the_drawing(small_result, tmp_path):
    for ending in ("png", "svg", "pdf"):
        ax = small_result.plot_roc(save=tmp_path / f"roc.{ending}")
    colour = ax.lines[0].get_color()
    pixels = imread(tmp_path / "roc.png")[..., :3]
    assert np.isclose(pixels, to_rgb(colour), atol=0.01).all(axis=2).sum() > 100
    drawing = (tmp_path / "roc.svg").read_text()
    assert f"stroke: {to_hex(colour)}" in drawing
    assert "ROC" in drawing
    document = (tmp_path / "roc.pdf").read_bytes()
    assert document.startswith(b"%PDF")
    assert b"/FontDescriptor" in document


def test_low_false_positive_rates_fill_the_roc(demo_result):
    ax = demo_result.plot_roc(Figure().subplots())
    assert (ax.get_xscale(), ax.get_xlim()) == ("log", (0.0001, 0.03))


def test_absurd_dates_do_not_wreck_the_axis(demo_result):
    assert "0102-02" in demo_result.groups
    assert all(
        2001 <= num2date(x).year <= 2003
        for x in demo_result.plot_over_time(Figure().subplots()).get_xlim()
    )


def test_a_filter_keeps_its_colour():
    comparison = ff.compare(data=DEMO)
    legend = comparison.plot_roc(Figure().subplots()).get_legend()
    keys = zip(legend.get_texts(), legend.get_lines(), strict=True)
    ends = {text.get_text(): line.get_color() for text, line in keys}
    spam = comparison.plot_scores(Figure().subplots(), filter="rspamd").texts[1]
    assert (len(set(ends.values())), spam.get_color()) == (4, ends["rspamd"])


@pytest.mark.parametrize("labels", [HOSTILE, list(range(300))])
def test_a_heat_map_draws_hostile_names_and_at_most_100_classes(tmp_path, labels):
    ax = ff.evaluate(labels, labels[::-1]).plot_matrix(save=tmp_path / "map.png")
    assert len(ax.get_yticklabels()) == min(len(labels), 100)


@pytest.mark.parametrize(
    "score", [[1, 1], [np.inf, -np.inf], [np.nan, np.nan], [1e308, -1e308], [0.5, np.nan]]
)
def test_odd_scores_still_make_a_page_with_its_curves(tmp_path, score):
    ff.evaluate([1, 0], [1, 0], score=score).save(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    charts = re.findall(r"(?s)<svg.*?</svg>", page)
    assert any("ROC" in chart for chart in charts) == (not np.isnan(score).all())
    assert not re.search(r'\bd="[^"]*(nan|inf)', page)
    assert "Settings and method" in page


def test_a_chart_names_the_missing_input():
    with pytest.raises(ff.InputError, match="needs scores"):
        ff.from_counts(tp=1, fp=1, fn=1).plot_roc()


def test_a_legend_stays_inside_the_users_own_figure():
    random = np.random.default_rng(0)
    result = ff.evaluate(
        np.arange(200) % 10, score=random.dirichlet(np.ones(10), 200), labels=range(10)
    )
    figure = Figure()
    ax = result.plot_roc(figure.subplots(1, 2)[0])
    figure.draw_without_rendering()
    assert len(ax.get_legend().get_texts()) == 10
    assert figure.bbox.contains(*ax.get_legend().get_window_extent().p0)
