"""Weights, strata and clusters, as the library and the command take them."""

import pickle

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import beta, binomtest
from sklearn import metrics

import fourfold as ff
from simulations import truths
from tests.support import cells, close, codes, flat, warned


def make_sample(size=400, seed=0):
    random = np.random.default_rng(seed)
    truth = np.append([0, 1], random.integers(2, size=size - 2))
    score = (1 / (1 + np.exp(-random.normal(2 * truth - 1)))).round(2).clip(0.01, 0.99)
    strata = random.integers(3, size=size)
    return {
        "truth": truth,
        "verdict": (score >= 0.5) * 1,
        "score": score,
        "weight": random.uniform(1, 2, size) * (strata + 1),
        "strata": strata,
        "cluster": strata * 1000 + random.integers(size // 6, size=size),
    }


def compute_interval_width(estimate):
    return estimate.high - estimate.low


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.sampled_from([1e-9, 1, 1e12]))
def test_weighted_values_equal_scikit_learns(seed, scale):
    rows = make_sample(seed=seed)
    rows["weight"] *= scale
    expected = truths.true_values(*(rows[n] for n in ("truth", "verdict", "score", "weight")))
    result = ff.evaluate(**rows)
    assert {key: result[key].value for key in expected} == close(expected)
    assert all(result[key].low <= result[key].value <= result[key].high for key in expected)


@settings(max_examples=12)
@given(st.integers(0, 10**6))
def test_weighted_multiclass_values_equal_scikit_learns(seed):
    random = np.random.default_rng(seed)
    truth, verdict = random.integers(2, 7, (2, 200))
    weight = random.exponential(size=200)
    expected = truths.of_classes(truth, verdict, weight)
    result = ff.evaluate(truth, verdict, weight=weight)
    assert {key: result[key].value for key in expected} == close(expected)


def test_weights_are_summed_in_float64():
    weight = np.array([2**24, *[1] * 1000, 1], np.float32)
    result = ff.evaluate([1] * 1001 + [0], [1] * 1001 + [0], weight=weight)
    assert cells(result) == (2**24 + 1000, 0, 0, 1)


def test_neither_row_order_nor_input_type_changes_an_interval(tmp_path):
    rows = make_sample()
    table = pl.DataFrame(rows).sample(fraction=1, shuffle=True, seed=1)
    table.write_csv(tmp_path / "rows.csv")
    names = {name: name for name in ("weight", "strata", "cluster")}
    expected = ff.evaluate(**rows).measures
    assert ff.evaluate(data=table, **names).measures == expected
    assert ff.evaluate(data=tmp_path / "rows.csv", **names).measures == expected


def test_a_count_is_that_many_rows_and_a_weight_is_one():
    rows = {"truth": [1, 1, 0, 0], "verdict": [1, 0, 1, 0], "weight": [2, 2, 5, 5]}
    count = [300, 20, 3, 700]
    spelled_out = ff.evaluate(**{name: np.repeat(x, count) for name, x in rows.items()})
    assert ff.evaluate(**rows, count=count).measures == spelled_out.measures
    heavy = ff.evaluate(**rows | {"weight": np.multiply(rows["weight"], count)})
    assert cells(heavy) == cells(spelled_out) == (600, 15, 40, 3500)
    assert compute_interval_width(heavy["fpr"]) > 0.5
    assert compute_interval_width(spelled_out["fpr"]) < 0.02


@pytest.mark.parametrize("lost", [0, 3, 60])
@pytest.mark.parametrize("design", ["weight", "cluster"])
def test_equal_weights_or_homogeneous_clusters_give_the_clopper_pearson_interval(design, lost):
    how = {
        "weight": {"weight": [7.5] * 601},
        "cluster": {"cluster": range(601), "count": [9] * 601},
    }
    result = ff.evaluate([1] + [0] * 600, [1] * (lost + 1) + [0] * (600 - lost), **how[design])
    low, high = binomtest(lost, 600).proportion_ci()
    assert (result["fpr"].low, result["fpr"].high) == pytest.approx((low, high), abs=high / 7)


def test_a_larger_possible_weight_widens_the_interval():
    rows = {"truth": [1] + [0] * 1000, "verdict": [1] + [0] * 1000, "weight": [2] * 1001}
    unseen = -np.log(0.025) * 40  # the upper bound for one unseen message of that weight
    result = ff.evaluate(**rows, largest_weight=40)
    assert result["fpr"].high == pytest.approx(unseen / (2000 + unseen), rel=0.1)


def test_a_stratum_of_delivered_mail_cannot_hold_false_positives():
    rows = {"truth": [1, 0, 1, 0], "verdict": [1, 1, 0, 0], "weight": [1, 1, 100, 100]}
    rows["count"] = [298, 2, 5, 295]
    stratified = ff.evaluate(**rows, strata=["junk", "junk", "inbox", "inbox"])
    assert stratified["fpr"].high == pytest.approx(beta.ppf(0.975, 3, 298) * 300 / 29_500, rel=0.1)
    assert ff.evaluate(**rows)["fpr"].high > 0.01
    assert "strata-inferred" in codes(stratified)


@pytest.mark.parametrize("clusters", [1, 2, 6])
def test_few_clusters_give_a_wide_interval_and_a_warning(clusters):
    truth = np.arange(60 * clusters) // clusters % 2
    result = ff.evaluate(truth, truth, score=truth, cluster=np.arange(len(truth)) % clusters)
    assert result["fpr"].high >= beta.ppf(0.975, 1, clusters) - 0.04
    assert max(result["auc"].low, result["f1"].low) < 0.7
    assert warned(result)["few-clusters"]


@pytest.mark.parametrize(
    ("weight", "stratum", "words"),
    [
        ("-1", "a", ['"-1"', "not a weight"]),
        ("inf", "a", ["not a weight"]),
        ("", "a", ["an empty cell", "not a weight"]),
        ("heavy", "a", ['"heavy"', "not a number"]),
        ("2", "", ["no stratum"]),
    ],
)
def test_a_bad_design_is_rejected_with_its_line(cli, write, weight, stratum, words):
    table = write(f"truth,verdict,w,s\nspam,spam,1,a\nham,ham,{weight},{stratum}\n,ham,,\n")
    cli("report", table, "--weight", "w", "--strata", "s").refused("line 3", *words)


@pytest.mark.parametrize(
    ("design", "words"),
    [
        ({"weight": [1, -1]}, "not a weight"),
        ({"weight": [1, np.inf]}, "not a weight"),
        ({"weight": [1, None]}, "not a weight"),
        ({"weight": [0, 0]}, "weight"),
        ({"weight": [1]}, "weight"),
        ({"weight": [1, 1e200]}, "largest weight"),
        ({"strata": ["a", None]}, "no stratum"),
    ],
)
def test_a_bad_design_is_rejected_in_the_library(design, words):
    with pytest.raises(ff.InputError, match=words):
        ff.evaluate([1, 0], [1, 0], **design)


def test_groups_projections_and_curves_are_weighted():
    rows, by = make_sample(), np.arange(400) % 2
    result = ff.evaluate(**rows, by=by, prevalence=0.9)
    tp, fp, fn, tn = truths.cells(*(rows[n][by == 1] for n in ("truth", "verdict", "weight")))
    stopped, lost = 0.9 * tp / (tp + fn), 0.1 * fp / (fp + tn)
    assert result.groups["1"]["ppv"].value == close(stopped / (stopped + lost))
    fpr, caught, _ = metrics.roc_curve(
        rows["truth"], rows["score"], sample_weight=rows["weight"], drop_intermediate=False
    )
    table = result.thresholds().sort("threshold", descending=True)
    assert table["fpr"].to_list()[-50:] == close(list(fpr[-50:]))
    assert table["sensitivity"].to_list()[-50:] == close(list(caught[-50:]))


def test_a_requirement_is_checked_against_the_design_based_bound(cli, write):
    lines = "".join(f"ham,ham,{at % 30}\n" for at in range(3000))
    table = write(f"truth,verdict,sender\nspam,spam,0\n{lines}")
    assert cli("report", table, "--require", "fpr<=1%").code == 0
    assert cli("report", table, "--require", "fpr<=1%", "--cluster", "sender").code == 1
    assert cli("report", table, "--require", "fpr<=12%", "--cluster", "sender").code == 0


def test_a_design_survives_saving_adding_and_pickling(cli):
    rows = make_sample()
    pl.DataFrame(rows).write_csv("rows.csv")
    flags = ("--weight", "weight", "--strata", "strata", "--cluster", "cluster")
    whole = cli("report", "rows.csv", *flags, "--save-tally", "tally.csv", "--json").json
    assert cli("report", "tally.csv", "--json").json["filters"] == whole["filters"]
    first, second = (ff.evaluate(**{n: x[at::2] for n, x in rows.items()}) for at in (0, 1))
    assert pickle.loads(pickle.dumps(first + second)).measures == ff.evaluate(**rows).measures


def test_joined_files_keep_their_design(tmp_path):
    rows = make_sample()
    table, other = pl.DataFrame(rows).drop("score").with_row_index("id"), rows["score"] >= 0.7
    table.write_csv(tmp_path / "a.csv")
    table.with_columns(verdict=other * 1).reverse().write_csv(tmp_path / "b.csv")
    names = {name: name for name in ("weight", "strata", "cluster")}
    joined = ff.compare(data=[tmp_path / "a.csv", tmp_path / "b.csv"], **names)
    design = {name: rows[name] for name in names}
    direct = ff.compare(rows["truth"], {"a": rows["verdict"], "b": other * 1}, **design)
    assert joined.pairs == direct.pairs


@pytest.mark.parametrize("command", ["report --by strata", "compare", "tune --budget fpr=30%"])
def test_every_page_is_drawn_and_names_the_method(cli, tmp_path, command):
    table = pl.DataFrame(make_sample()).rename({"score": "a_score", "verdict": "a_verdict"})
    table.with_columns(b_score=pl.col("a_score") ** 2, b_verdict="truth").write_csv("rows.csv")
    flags = ("--weight", "weight", "--cluster", "cluster", "-o", "page.html")
    assert cli(*command.split(), "rows.csv", *flags).code == 0
    page = flat((tmp_path / "page.html").read_text())
    assert "padded jackknife" in page.lower()
    assert "The counts are sums of weights" in page
