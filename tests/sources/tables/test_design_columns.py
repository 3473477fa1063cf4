"""Sampling-design columns are used if their names are unambiguous, and otherwise refused."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import beta

import fourfold as ff
from fourfold.sources.tables import repeats
from simulations import decisions
from tests.support import cells, codes

ROWS = {"truth": ["spam", "spam", "ham", "ham"], "verdict": ["spam", "ham", "spam", "ham"]}


@pytest.mark.parametrize("name", ["sample_weight", "Sampling Weight", "n", "Freq"])
def test_a_plain_column_of_weights_or_counts_is_used_unless_it_is_declined(name):
    table = ROWS | {name: [9, 2, 1, 30]}
    assert cells(ff.evaluate(data=table)) == (9, 1, 2, 30)
    assert cells(ff.evaluate(data=table, weight="", count="")) == (1, 1, 1, 1)


@pytest.mark.parametrize(("name", "option"), [("weight", "weight"), ("Cluster", "cluster")])
def test_an_ambiguous_column_is_refused_until_it_is_named_or_declined(name, option):
    table = ROWS | {name: [9, 2, 2, 30]}
    with pytest.raises(ff.InputError, match=f'{option}="{name}".*{option}=""'):
        ff.evaluate(data=table)
    named, declined = (ff.evaluate(data=table, **{option: x}).to_dict() for x in (name, ""))
    assert "design" in named
    assert "design" not in declined


def test_design_columns_are_also_found_in_the_ground_truth_file():
    gold = {"id": list("abcd"), "truth": ROWS["truth"], "sample_weight": [9, 2, 1, 30]}
    result = ff.evaluate(data={"id": list("abcd"), "verdict": ROWS["verdict"]}, truth_from=gold)
    assert cells(result) == (9, 1, 2, 30)


def test_a_column_that_cannot_be_weights_or_counts_is_left_alone():
    assert cells(ff.evaluate(data=ROWS | {"weight": ["heavy", "light"] * 2})) == (1, 1, 1, 1)
    assert cells(ff.evaluate(data=ROWS | {"id": list("abcd"), "n": [9, 2, 1, 30]})) == (1, 1, 1, 1)
    twice = {name: column * 2 for name, column in ROWS.items()}
    assert cells(ff.evaluate(data=twice | {"n": range(8)})) == (2, 2, 2, 2)


def test_a_cluster_id_is_used():
    result = ff.evaluate(data=ROWS | {"cluster_id": list("aabb")})
    assert result.to_dict()["design"]["clusters"] == 2


def make_repeated_rows(times):
    rows = pl.DataFrame({"id": range(80), "truth": [0, 1] * 40, "score": [0, 1] * 40})
    return pl.concat(rows.with_columns(repeat=at) for at in range(times))


def test_ten_repeats_of_an_id_do_not_increase_the_effective_sample_size():
    result = ff.evaluate(data=make_repeated_rows(10), threshold=1)
    assert result["fpr"].high == pytest.approx(beta.ppf(0.975, 1, 40), rel=0.1)
    declined = ff.evaluate(data=make_repeated_rows(10), threshold=1, cluster="")
    assert declined["fpr"].high == pytest.approx(beta.ppf(0.975, 1, 400))
    assert ff.tune(data=make_repeated_rows(10), budget="fpr=1%").threshold is None


def test_repeats_are_found_across_files_and_in_a_table_too_large_to_hold(monkeypatch, tmp_path):
    assert "campaigns" in codes(ff.evaluate(data=[make_repeated_rows(1), make_repeated_rows(1)]))
    monkeypatch.setattr(repeats, "_MAX_HASHES", 1000)
    ids = np.arange(300_000)
    for distinct, expected in ((150_000, True), (300_000, False)):
        pl.DataFrame({"id": ids % distinct, "truth": 1, "verdict": 1}).write_parquet(tmp_path / "t")
        assert ("repeated-ids" in codes(ff.evaluate(data=tmp_path / "t"))) == expected


@pytest.mark.parametrize("name", ["model", "Judge"])
def test_a_column_of_models_that_explains_the_repeats_makes_a_long_table(name):
    long = {"id": [1, 2, 1, 2], name: list("aabb"), "truth": [1, 0, 1, 0], "verdict": [1, 0, 0, 1]}
    found = {name: cells(each) for name, each in ff.compare(data=long).filters.items()}
    assert found == {"a": (1, 0, 0, 1), "b": (0, 1, 1, 0)}
    assert cells(ff.evaluate(data=long | {"id": [1, 2, 3, 4]})) == (1, 1, 1, 1)


def make_partly_labelled_data():
    """Of 100 flagged rows 20 are labelled, 15 as spam; and of 900 others 20, one as spam."""
    truth = [1] * 15 + [0] * 5 + [None] * 80 + [1] + [0] * 19 + [None] * 880
    return truth, [1] * 100 + [0] * 900


def test_strata_take_their_sizes_from_the_unlabelled_rows(cli):
    truth, verdict = make_partly_labelled_data()
    running = ff.Accumulator()
    for part in (slice(0, 30), slice(30, None)):
        running.update(truth[part], verdict[part], strata=verdict[part])
    pl.DataFrame({"truth": truth, "verdict": verdict}).write_csv("t.csv")
    ran = cli(
        "report", "t.csv", "--strata", "verdict", "--mistakes", 2, "--save-tally", "tally.csv"
    )
    assert ran.code == 0
    results = (
        ff.evaluate(truth, verdict, strata=verdict),
        ff.evaluate(data="tally.csv"),
        ff.compare(truth, {"a": verdict, "b": [0] * 1000}, strata=verdict).filters["a"],
        running.result(),
    )
    assert [cells(result) for result in results] == [(75, 25, 45, 855)] * 4


def test_a_stratum_without_any_label_is_refused():
    truth, verdict = make_partly_labelled_data()
    with pytest.raises(ff.InputError, match='stratum "0" has a truth'):
        ff.evaluate(truth[:100] + [None] * 900, verdict, strata=verdict)


def test_confidence_intervals_from_partly_labelled_strata_have_coverage():
    share_missed, _ = decisions.sized_strata(samples=60)
    assert share_missed <= 0.07


def test_the_counts_of_a_group_by_are_used_under_each_librarys_name():
    rows = pl.DataFrame(ROWS)[[0, 0, 0, 1, 2, 2, 3]]
    assert cells(ff.evaluate(data=rows.group_by("truth", "verdict").len())) == (3, 2, 1, 1)
    sizes = rows.to_pandas().groupby(["truth", "verdict"], as_index=False).size()
    assert cells(ff.evaluate(data=sizes)) == (3, 2, 1, 1)
    assert cells(ff.evaluate(data=rows.with_row_index("size"))) == (3, 2, 1, 1)


@pytest.mark.parametrize(
    ("key", "options"), [("item_id", {}), ("idx", {}), ("item", {"id": "item"})]
)
def test_an_id_that_repeats_is_one_cluster_under_other_names(key, options):
    rows = pl.concat([pl.DataFrame(ROWS).with_row_index(key)] * 10)
    found, clustered = (ff.evaluate(data=rows, **each) for each in (options, {"cluster": key}))
    assert found["accuracy"].low == pytest.approx(clustered["accuracy"].low, abs=0.02)
    assert found["accuracy"].low < beta.ppf(0.025, 20, 21) - 0.1


def test_models_on_the_same_items_are_not_pooled_when_there_is_no_id():
    rows = pl.concat(pl.DataFrame(ROWS).with_columns(model=pl.lit(name)) for name in "ab")
    with pytest.raises(ff.InputError, match="may name several filters"):
        ff.evaluate(data=rows)
