import numpy as np
import pytest

import fourfold as ff
from tests.support import DEMO, DEMO_COUNTS, cells, close, codes, flat, read_csv

OLD = "id,truth,verdict\n1,spam,spam\n2,spam,ham\n3,ham,ham\n4,ham,spam\n"


@pytest.fixture(scope="module")
def demo():
    return ff.compare(data=DEMO)


def test_each_filter_is_measured_as_in_a_report(demo):
    assert {name: cells(result) for name, result in demo.filters.items()} == DEMO_COUNTS
    for pair in demo.pairs:
        for key, test in pair.tests.items():
            expected = demo.filters[pair.a][key].value - demo.filters[pair.b][key].value
            assert test.difference == close(expected)
            assert test.low <= test.difference <= test.high
            assert test.p <= test.p_adjusted


def test_the_answer_in_words(demo):
    text = flat(demo)
    assert "rspamd is better than spamassassin: it stops 9.8% more of all spam" in text
    assert (
        "A trade-off: rspamd stops 14.1% more of all spam, but bogofilter flags 0.61% less" in text
    )
    assert "rspamd has a higher AUC than spamassassin" in text


def test_ranking_follows_the_stated_rule(demo):
    assert [p.filter for p in demo.ranking] == ["spamprobe", "bogofilter", "rspamd", "spamassassin"]
    assert "bogofilter" in demo.ranking[0].tied_with
    assert "spamassassin" not in demo.ranking[0].tied_with
    assert ff.compare(data=DEMO, cost=1000).ranking[0].filter == "bogofilter"
    assert ff.compare(data=DEMO, rank_by="fpr").ranking[-1].filter == "spamassassin"


def test_who_got_it_wrong(demo):
    flags = ("Yes", "add header", "reject", "Spam", "SPAM")
    wrong = np.array(
        [
            [(row[f"{name}_verdict"] in flags) != (row["truth"] == "spam") for name in DEMO_COUNTS]
            for row in read_csv(DEMO)
        ]
    )
    counted = demo.to_dict()["wrong"]
    assert counted["all"]["total"] == wrong.all(axis=1).sum()
    assert [c["total"] for c in counted["alone"].values()] == list(wrong[wrong.sum(1) == 1].sum(0))


def test_a_baseline(cli):
    pairs = cli("compare", DEMO, "--baseline", "rspamd", "--json").json["pairs"]
    assert [pair["b"] for pair in pairs] == ["rspamd"] * 3
    cli("compare", DEMO, "--baseline", "rspam").refused('Did you mean "rspamd"')


def test_too_little_mail_to_tell():
    comparison = ff.compare([1, 1, 0], {"a": [1, 1, 0], "b": [1, 0, 0]})
    assert "a and b cannot be told apart" in flat(comparison)


def test_many_classes_are_tested_on_accuracy():
    comparison = ff.compare(list("xyz") * 20, {"a": list("xyz") * 20, "b": list("xyy") * 20})
    assert comparison.pairs[0].tests["accuracy"].difference == close(1 / 3)
    assert "a is better than b" in flat(comparison)


def test_files_are_joined_on_id_whatever_their_order_and_words(cli, write):
    new = write("ID;Truth;Verdict\n4;0;0\n3;0;0\n2;1;1\n1;1;1\n", "new.csv")
    found = cli("compare", write(OLD, "old.csv"), new, "--json").json
    assert (list(found["filters"]), found["notes"]) == (["old", "new"], [])
    assert found["pairs"][0]["tests"]["sensitivity"]["difference"] == -0.5


def test_what_does_not_join_is_counted(write):
    new = (
        "id,truth,verdict\n1,spam,spam\n1,spam,ham\n3,spam,ham\n4,ham,ham\n5,spam,spam\n,ham,ham\n"
    )
    comparison = ff.compare(data=[write(OLD, "old.csv"), write(new, "new.csv")])
    assert {"repeated-ids", "missing-ids", "disputed-truths", "unmatched-ids"} <= {
        *codes(comparison)
    }
    old, new = comparison.filters.values()
    assert (cells(old), cells(new)) == ((0, 1, 2, 0), (1, 0, 1, 1))
    assert (old.unscanned, new.unscanned, old.unlabelled) == (1, 1, 1)


def test_failing_to_scan_is_no_way_to_look_better():
    verdicts = {"honest": [1, 0, 0], "lazy": [1, None, 0]}
    assert ff.compare([1, 1, 0], verdicts).pairs[0].tests["sensitivity"].difference == 0
    dropped = ff.compare([1, 1, 0], verdicts, unscanned_as="drop")
    assert [cells(result) for result in dropped.filters.values()] == [(1, 0, 0, 1)] * 2
    assert "dropped-for-all" in codes(dropped)


@pytest.mark.parametrize("treatment", ["ham", "spam"])
def test_gaps_in_scores_and_truths(treatment):
    scores = {"a": [3, None, 1, 2, 9, 0], "b": [1, 4, None, 0, None, 2]}
    comparison = ff.compare([1, 1, 0, 0, None, 1], score=scores, unscanned_as=treatment)
    a, b = (result["auc"].value for result in comparison.filters.values())
    assert comparison.pairs[0].tests["auc"].difference == close(a - b)


def test_a_classifier_that_is_not_about_mail_is_not_ranked_by_mails_costs():
    verdicts = {"never": [0] * 8, "fair": [1, 1, 1, 0, 1, 0, 0, 0]}
    assert ff.compare([1] * 4 + [0] * 4, verdicts).ranking[0].filter == "fair"


def test_what_cannot_be_compared_or_ranked_is_refused():
    with pytest.raises(ff.InputError, match="nothing in common"):
        ff.compare([1, 0], {"a": [1, 0]}, score={"b": [1, 0]})
    with pytest.raises(ff.InputError, match="auc is undefined"):
        ff.compare([1, 0], {"a": [1, 0], "b": [1, 1]}, rank_by="auc")


def test_the_same_messages_end_to_end_bring_a_warning(write):
    assert "duplicates" in codes(ff.evaluate(data=[write(OLD, "a.csv"), write(OLD, "b.csv")]))


def test_bad_input(cli, write):
    old = write(OLD, "old.csv")
    cli("compare", old).refused("only one filter")
    cli("compare", old, write("truth,verdict\n1,1\n", "b.csv")).refused("b.csv", '"id" column')
    cli("compare", old, write("id,truth,verdict\nx,1,1\n", "c.csv")).refused("same ids")
    cli("compare", old, write("id,truth,verdict\n1,1,spma\n", "d.csv")).refused("d.csv, line 2")


@pytest.mark.parametrize(
    ("fp", "ham", "outcome"), [(0, 2995, "met"), (0, 2994, "not shown"), (20, 3000, "missed")]
)
def test_a_requirement_needs_the_one_sided_limit(cli, fp, ham, outcome):
    counts = ("--tp", 99, "--fn", 1, "--fp", fp, "--tn", ham - fp)
    required = ("--require", "fpr<=0.1%", "--require", "sensitivity>=95%")
    ran = cli("report", *counts, *required, "--json")
    assert [check["outcome"] for check in ran.json["requirements"]] == [outcome, "met"]
    assert ran.code == (outcome != "met")
    assert outcome in cli("report", *counts, *required).out
