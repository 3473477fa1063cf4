"""Replicates and folds, from the table to the answer."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.metrics import accuracy_score, roc_auc_score

import fourfold as ff
from simulations import experiments
from tests.support import codes, flat


def make_runs(errors, items=400, seed=0):
    """Return the same items once for each rate of errors."""
    random = np.random.default_rng(seed)
    truth = np.arange(items) % 2
    runs = [
        {
            "id": range(items),
            "seed": run,
            "truth": truth,
            "verdict": truth ^ (random.random(items) < error),
        }
        for run, error in enumerate(errors)
    ]
    return pl.concat(map(pl.DataFrame, runs))


def list_accuracies(table, by="seed"):
    return [accuracy_score(run["truth"], run["verdict"]) for run in table.partition_by(by)]


def test_the_spread_and_the_flips_are_those_of_the_runs():
    table = make_runs([0.1, 0.2, 0.15])
    runs, own = ff.evaluate(data=table).runs, list_accuracies(table)
    spread = runs.spread["accuracy"]
    expected = np.mean(own), np.std(own, ddof=1), min(own), max(own)
    assert (spread.mean, spread.sd, spread.lowest, spread.highest) == pytest.approx(expected)
    flipped = table.group_by("id").agg(pl.n_unique("verdict") > 1)["verdict"].mean()
    assert (runs.replicates, runs.flips.value) == (3, pytest.approx(flipped))


def test_the_interval_is_about_the_t_interval_of_seeds_that_differ_much():
    table = make_runs([0.2, 0.3, 0.25, 0.35, 0.15], items=20_000)
    found, own = ff.evaluate(data=table)["accuracy"], list_accuracies(table)
    low, high = stats.t.interval(0.95, 4, np.mean(own), stats.sem(own))
    assert 1 <= (found.high - found.low) / (high - low) <= 1.1
    without = ff.evaluate(data=table, replicate="")["accuracy"]
    assert without.high - without.low < (high - low) / 10


def test_copies_of_one_run_are_no_more_evidence_than_the_run():
    once = make_runs([0.2])
    thrice = pl.concat(once.with_columns(seed=pl.lit(n)) for n in range(3))
    one, three = (ff.evaluate(data=table)["accuracy"] for table in (once, thrice))
    assert (three.low, three.high) == pytest.approx((one.low, one.high), abs=0.004)


@pytest.mark.parametrize("repeats", [1, 3])
def test_folds_give_nadeau_and_bengios_interval_at_least(repeats):
    random, rows = np.random.default_rng(1), []
    for repeat in range(repeats):
        for fold, items in enumerate(random.permutation(10_000).reshape(5, -1)):
            is_wrong = random.random(2000) < random.uniform(0.2, 0.3)
            rows.append(
                {
                    "id": items,
                    "fold": 5 * repeat + fold,
                    "truth": items % 2,
                    "verdict": items % 2 ^ is_wrong,
                }
            )
    table = pl.concat(map(pl.DataFrame, rows))
    own, found = list_accuracies(table, "fold"), ff.evaluate(data=table)["accuracy"]
    margin = stats.t.ppf(0.975, len(own) - 1) * np.sqrt(
        (1 / len(own) + 1 / 4) * np.var(own, ddof=1)
    )
    assert 1 <= (found.high - found.low) / (2 * margin) <= 1.1


def test_arrays_files_and_a_saved_tally_agree(cli):
    table = make_runs([0.1, 0.2, 0.3])
    expected = ff.evaluate(data=table)["fpr"]
    for run, part in enumerate(table.partition_by("seed")):
        part.drop("seed").write_csv(f"{run}.csv")
    cli("report", "0.csv", "1.csv", "2.csv", "--replicate", "file", "--save-tally", "t.csv")
    shuffled = table.sample(fraction=1, shuffle=True, seed=0)
    for result in (
        ff.evaluate(table["truth"], table["verdict"], replicate=table["seed"]),
        ff.evaluate(
            shuffled["truth"], shuffled["verdict"], replicate=shuffled["seed"], id=shuffled["id"]
        ),
        ff.evaluate(data=table.drop("id"), replicate="seed"),
        ff.evaluate(data=["0.csv", "1.csv", "2.csv"], replicate="file"),
        ff.evaluate(data="t.csv"),
    ):
        assert (result["fpr"].low, result["fpr"].high) == pytest.approx(
            (expected.low, expected.high)
        )


def test_replicates_in_another_order_need_ids():
    table = make_runs([0.1, 0.2]).sample(fraction=1, shuffle=True, seed=0)
    with pytest.raises(ff.InputError, match="same item"):
        ff.evaluate(data=table.drop("id"), replicate="seed")
    with pytest.raises(ff.InputError, match="same item"):
        ff.evaluate(table["truth"], table["verdict"], replicate=table["seed"])


@pytest.mark.parametrize("flags", [[], ["--id", "id", "--id", "seed"], ["--replicate", "seed"]])
def test_files_are_joined_trial_by_trial(cli, flags):
    table = make_runs([0.1, 0.2, 0.3])
    table.write_csv("a.csv")
    table.with_columns(pl.col("seed") + 9).reverse().write_csv("b.csv")
    found = cli("compare", "a.csv", "b.csv", *flags, "--json").json
    assert found["wrong"]["alone"]["a"]["total"] == 0
    assert found["filters"]["b"]["runs"]["replicates"] == 3


def test_a_lost_trial_is_an_answer_that_is_missing_and_a_lost_replicate_is_refused(cli):
    table = make_runs([0.1, 0.2, 0.3])
    table.write_csv("a.csv")
    table.slice(1).write_csv("b.csv")
    assert cli("compare", "a.csv", "b.csv", "--json").json["filters"]["b"]["unscanned"] == 1
    table.filter(pl.col("seed") > 0).write_csv("b.csv")
    cli("compare", "a.csv", "b.csv").refused('"a" has 3', '"b" has 2')


def test_a_key_of_several_columns_joins_and_still_clusters(cli):
    table = make_runs([0.1, 0.4]).rename({"id": "talk", "seed": "turn"})
    table.drop("truth").reverse().write_csv("ours.csv")
    table.drop("verdict").write_csv("gold.csv")
    keys = ("--id", "talk", "--id", "turn")
    ran = cli("report", "ours.csv", "--truth-from", "gold.csv", *keys, "--json")
    [entry] = ran.json["filters"].values()
    assert entry["measures"]["accuracy"]["value"] == pytest.approx(
        np.mean(list_accuracies(table, "turn"))
    )
    assert entry["design"]["clusters"] == 400
    cli("report", "ours.csv", "--truth-from", "gold.csv", *keys, "--id", "tunr").refused("tunr")


def test_scores_on_different_scales_are_named():
    truth, score = np.arange(400) % 2, np.random.default_rng(0).normal(np.arange(400) % 2 * 2)
    result = ff.evaluate(
        np.tile(truth, 2), score=np.append(score, score + 9), replicate=np.arange(800) // 400
    )
    assert result.runs.spread["auc"].mean == pytest.approx(roc_auc_score(truth, score))
    assert "pooled-scores" in codes(result)


def test_an_item_that_every_run_gets_wrong_is_listed_first_and_once():
    table = make_runs([0.05] * 4).with_columns(verdict=pl.when(id=398).then(1).otherwise("verdict"))
    first, second = ff.evaluate(data=table, mistakes=2).mistakes["fp"]
    assert first.id == "398"
    assert first.runs == 4
    assert second.runs < 4


def test_a_loaded_result_has_its_runs(tmp_path):
    result = ff.compare(data={"a": make_runs([0.1, 0.2]), "b": make_runs([0.2, 0.3])})
    result.save(tmp_path / "r.json")
    assert ff.load(tmp_path / "r.json").filters["a"].runs == result.filters["a"].runs


@pytest.mark.parametrize("index", [2, 7], ids=["five seeds", "ten folds"])
def test_equal_recipes_are_seldom_told_apart_and_leads_are_found(index):
    when_equal, with_a_lead = experiments.simulate(experiments.EXPERIMENTS[index], 20)
    (false_claims, _), (power, power_of_t_test) = when_equal, with_a_lead
    assert false_claims <= 0.1
    assert power >= 0.8 * power_of_t_test > 0


def test_a_breakdown_by_the_seed_leaves_the_overall_interval():
    table = make_runs([0.05, 0.1, 0.3])
    assert ff.evaluate(data=table, by="seed")["accuracy"] == ff.evaluate(data=table)["accuracy"]


def test_ids_that_start_again_in_each_fold_do_not_flip():
    labels = [1, 0, 1, 0, 0, 1, 0, 1]
    table = {"fold": [0] * 4 + [1] * 4, "id": [0, 1, 2, 3] * 2, "truth": labels, "verdict": labels}
    assert ff.evaluate(data=table).runs.flips is None


@pytest.mark.parametrize(
    ("errors", "passes"),
    [
        ([0.2, 0.3, 0.53], False),
        ([0.06, 0.06, 0.5], False),
        ([0.3, 0.44], False),
        ([0.07, 0.05, 0.06], True),
    ],
)
def test_runs_that_collapse_do_not_hide_behind_their_spread(errors, passes):
    data = {"old": make_runs([0.06] * len(errors), 1000, 1), "new": make_runs(errors, 1000, 2)}
    gate = ff.compare(data=data, baseline="old", require="no-regression")
    assert gate.answer.startswith("Yes") == passes


def test_seeds_without_ids_are_used_or_named():
    table = make_runs([0.05, 0.1, 0.3]).drop("id")
    assert ff.evaluate(data=table).runs.replicates == 3
    assert '"seed" was not used' in flat(str(ff.evaluate(data=table.head(1000))))


def test_a_replicate_that_stopped_early_is_named():
    assert "from 100 to 400 rows" in flat(str(ff.evaluate(data=make_runs([0.1] * 3).head(900))))


def test_files_cannot_be_both_classifiers_and_replicates(cli):
    for name in "ab":
        make_runs([0.1]).drop("seed").write_csv(f"{name}.csv")
    cli("compare", "a.csv", "b.csv", "--replicate", "file").refused("is a classifier")


def test_a_drop_within_the_baselines_own_variation_is_no_regression():
    data = {
        "old": make_runs([0.05, 0.15, 0.1], 1000, 1),
        "new": make_runs([0.16, 0.08, 0.12], 1000, 2),
    }
    assert ff.compare(data=data, baseline="old", require="no-regression").answer.startswith("Yes")
