"""Which rows and figures of the filters are set against each other."""

import pytest

import fourfold as ff
from tests.analyses.compare.support import (
    MAIL_LABELS,
    TWO_SCORES,
)
from tests.support import cells, close, codes

OLD_CSV = "id,truth,verdict\n1,spam,spam\n2,spam,ham\n3,ham,ham\n4,ham,spam\n"


def test_files_are_joined_on_id_whatever_their_order_and_label_names(cli, write):
    new = write("ID;Truth;Verdict\n4;0;0\n3;0;0\n2;1;1\n1;1;1\n", "new.csv")
    found = cli("compare", write(OLD_CSV, "old.csv"), new, "--json").json
    assert list(found["filters"]) == ["old", "new"]
    assert found["notes"] == []
    assert found["pairs"][0]["tests"]["sensitivity"]["difference"] == -0.5


def test_what_does_not_join_is_counted(write):
    new = (
        "id,truth,verdict\n1,spam,spam\n1,spam,ham\n3,spam,ham\n4,ham,ham\n5,spam,spam\n,ham,ham\n"
    )
    comparison = ff.compare(data=[write(OLD_CSV, "old.csv"), write(new, "new.csv")])
    assert {"repeated-ids", "missing-ids", "disputed-truths", "unmatched-ids"} <= {
        *codes(comparison)
    }
    old, new = comparison.filters.values()
    assert cells(old) == (1, 1, 2, 0)
    assert cells(new) == (1, 0, 2, 1)
    assert (old.unscanned, new.unscanned, old.unlabelled) == (1, 2, 1)


def test_files_that_cannot_be_joined_or_read_are_refused(cli, write):
    old = write(OLD_CSV, "old.csv")
    cli("compare", old).refused("only one filter")
    cli("compare", old, write("truth,verdict\n1,1\n", "b.csv")).refused("b.csv", '"id" column')
    cli("compare", old, write("id,truth,verdict\nx,1,1\n", "c.csv")).refused("same ids")
    cli("compare", old, write("id,truth,verdict\n1,1,spma\n", "d.csv")).refused("d.csv, line 2")


def test_concatenating_the_same_messages_warns_of_duplicates(write):
    assert "duplicates" in codes(
        ff.evaluate(data=[write(OLD_CSV, "a.csv"), write(OLD_CSV, "b.csv")])
    )


def test_failing_to_scan_is_no_way_to_look_better():
    verdicts = {"honest": [1, 0, 0], "lazy": [1, None, 0]}
    assert ff.compare([1, 1, 0], verdicts).pairs[0].tests["sensitivity"].difference == 0
    dropped = ff.compare([1, 1, 0], verdicts, unscanned_as="drop")
    assert [cells(result) for result in dropped.filters.values()] == [(1, 0, 0, 1)] * 2
    assert "dropped-for-all" in codes(dropped)


@pytest.mark.parametrize("treatment", ["ham", "spam"])
def test_auc_is_compared_despite_missing_scores_and_labels(treatment):
    scores = {"a": [3, None, 1, 2, 9, 0], "b": [1, 4, None, 0, None, 2]}
    comparison = ff.compare([1, 1, 0, 0, None, 1], score=scores, unscanned_as=treatment)
    a, b = (result["auc"].value for result in comparison.filters.values())
    assert comparison.pairs[0].tests["auc"].difference == close(a - b)
    # Of the 6 pairs of a spam and a good message, each filter ranks these shares correctly.
    assert (a, b) == close({"ham": (2 / 6, 6 / 6), "spam": (4 / 6, 3 / 6)}[treatment])


def test_an_unlabelled_message_counts_in_no_test():
    verdicts = {"a": [1, 0, 0, 1, None], "b": [1, 0, 1, 0, 0]}
    comparison = ff.compare([1, 0, 0, None, None], verdicts, unscanned_as="drop")
    assert comparison.pairs[0].tests["fpr"].difference == -0.5
    assert "dropped-for-all" not in codes(comparison)


def test_a_missing_score_is_dropped_for_all():
    scores = {"a": [4, None, 3, 2, 1], "b": [4, 0, 3, 2, 1]}
    comparison = ff.compare([1, 1, 1, 0, 0], score=scores, unscanned_as="drop")
    assert [result["auc"].value for result in comparison.filters.values()] == [1, 1]
    assert any(note.code == "dropped-for-all" and note.warning for note in comparison.notes)


@pytest.mark.parametrize(("verdict", "option"), [("unsure", "unsure_as"), (None, "unscanned_as")])
def test_a_dropped_verdict_is_left_out_for_a_filter_with_its_own_threshold(verdict, option):
    data = {
        "truth": ["spam"] * 10 + ["ham"] * 10,
        "a_verdict": ["spam"] * 6 + [verdict] * 4 + ["ham"] * 10,
        "b_score": [0.9] * 6 + [0.1] * 14,
    }
    comparison = ff.compare(data=data, threshold={"b": 0.5}, **{option: "drop"})
    # Without the 4 spam that a left open, both are right on all 6 spam and all 10 good messages.
    assert [cells(result) for result in comparison.filters.values()] == [(6, 0, 0, 10)] * 2


@pytest.mark.parametrize("name", ["a", "b"])
def test_only_scores_are_compared_if_one_filter_lacks_predictions(name):
    comparison = ff.compare(MAIL_LABELS, {name: MAIL_LABELS}, score=TWO_SCORES)
    assert list(comparison.pairs[0].tests) == ["auc", "sensitivity@0.01", "sensitivity@0.001"]
    assert comparison.to_dict()["wrong"] == {"alone": {}, "all": {}}


@pytest.mark.parametrize("name", ["a", "b"])
def test_only_predictions_are_compared_if_one_filter_lacks_scores(name):
    comparison = ff.compare(
        MAIL_LABELS, {"a": MAIL_LABELS, "b": MAIL_LABELS}, score={name: [4, 3, 2, 1]}, rank_by="auc"
    )
    assert list(comparison.pairs[0].tests) == ["sensitivity", "fpr", "ppv"]
    assert (comparison.ranking[0].filter, comparison.ranking[0].value) == (name, 1)


def test_scores_for_one_class_are_not_compared():
    comparison = ff.compare([1, 1], score={"a": [9, 9], "b": [9, 1]}, threshold=5)
    assert "auc" not in comparison.pairs[0].tests


def test_binary_is_not_compared_with_multiclass():
    with pytest.raises(ff.InputError, match="two classes"):
        ff.compare([1, 0, 1], {"a": [1, 0, 1], "b": [1, 0, 2]})


def test_each_model_has_its_own_threshold(cli, write):
    write("truth,a_score,b_score,c_verdict\n1,0.9,7,1\n1,0.6,3,0\n0,0.7,4,0\n0,0.1,1,0\n")
    found = cli(
        "compare", "results.csv", "--threshold", "a=0.8", "--threshold", "b=2", "--json"
    ).json
    counts = {name: tuple(entry["counts"].values()) for name, entry in found["filters"].items()}
    assert counts == {"a": (1, 0, 1, 2), "b": (2, 1, 0, 1), "c": (1, 0, 1, 2)}
    cli("compare", "results.csv", "--threshold", "d=1").refused('no filter "d"')
    cli("report", "results.csv", "--threshold", "a=1").refused("only a comparison")
