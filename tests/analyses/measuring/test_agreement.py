"""Several annotators."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fourfold as ff
from simulations import judges
from tests.support import cells

_ = None  # no vote
# Example C of Krippendorff, "Computing Krippendorff's Alpha-Reliability" (2011): 0.743.
CODERS = {
    "a": [1, 2, 3, 3, 2, 1, 4, 1, 2, _, _, _],
    "b": [1, 2, 3, 3, 2, 2, 4, 1, 2, 5, _, 3],
    "c": [_, 3, 3, 3, 2, 3, 4, 2, 2, 5, 1, _],
    "d": [1, 2, 3, 3, 2, 4, 4, 1, 2, 5, 1, _],
}
VERDICTS = [1, 3, 3, 3, 2, 1, 4, 1, 2, 5, 1, 3]
TRUTHS = ("--truth", "a", "--truth", "b", "--truth", "c", "--truth", "d")


def test_alpha_is_krippendorffs_own(cli):
    table = pl.DataFrame({**CODERS, "id": range(12), "verdict": VERDICTS})
    table.write_csv("all.csv")
    table.drop("verdict").write_csv("gold.csv")
    table.select("id", "verdict").reverse().write_csv("ours.csv")
    for files in (["all.csv"], ["ours.csv", "--truth-from", "gold.csv"]):
        found = cli("report", *files, *TRUTHS, "--json", "-o", "r.json").json
        agreement = found["agreement"]
        assert agreement["alpha"]["value"] == pytest.approx(0.743, abs=5e-4)
        assert [agreement[key] for key in ("items", "disputed", "ties")] == [11, 3, 1]
        assert found["unlabelled"] == 1  # the tie
        assert ff.load("r.json")["accuracy"].value == 10 / 11
    ragged = [[vote for vote in row if vote] for row in zip(*CODERS.values(), strict=True)]
    for votes in (pl.DataFrame(CODERS), np.array(list(CODERS.values()), float).T, ragged):
        assert ff.evaluate(votes, VERDICTS).agreement == ff.load("r.json").agreement


@given(st.lists(st.tuples(*[st.sampled_from("xyz")] * 4), min_size=2, max_size=30))
def test_agreement_is_the_share_of_pairs_that_agree(rows):
    rows = [("x",) * 4, *rows]  # at least one item has a majority
    table = pl.DataFrame(rows, ["a", "b", "c", "verdict"], orient="row")
    found = ff.evaluate(data=table, truth=["a", "b", "c"], labels="x,y,z").agreement
    between = np.mean([one == other for row in rows for one, other in combinations(row[:3], 2)])
    with_verdict = np.mean([vote == row[3] for row in rows for vote in row[:3]])
    assert (found.between_annotators.value, found.with_annotators.value) == pytest.approx(
        (between, with_verdict)
    )
    assert found.difference.difference == pytest.approx(with_verdict - between)


def test_spellings_and_renamed_labels_vote_together():
    table = {"a": ["Spam", "ok", "bad"], "b": ["junk", "HAM", "ham"], "c": ["ham", "spam", "spam"]}
    result = ff.evaluate(
        data=table | {"verdict": ["spam"] * 3}, truth=list(table), relabel="bad=spam"
    )
    assert cells(result) == (2, 1, 0, 0)


def test_mistakes_on_arrays_begin_with_the_doubtful_truths():
    votes = np.array([[0, 0, 0, 0, 0], [0, 0, 0, 1, 1], [0, 0, 0, 0, 1], [1, 1, 1, 1, 1]])
    result = ff.evaluate(votes, score=[0.99, 0.6, 0.8, 0.9], threshold=0.5, mistakes=3)
    assert [(each.id, each.dissent) for each in result.mistakes["fp"]] == [
        ("1", 0.4),
        ("2", 0.2),
        ("0", 0),
    ]


def test_mistakes_among_class_scores_begin_with_the_widest_margin():
    scores = [[0.4, 0.5, 0.1], [0.05, 0.05, 0.9], [0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [0.1, 0.1, 0.8]]
    result = ff.evaluate(list("aaabc"), score=scores, labels="a,b,c", id=list("vwxyz"), mistakes=2)
    assert [(each.id, round(each.score, 2)) for each in result.mistakes["wrong"]] == [
        ("w", 0.85),
        ("v", 0.1),
    ]


@pytest.mark.parametrize(
    ("truth", "verdict", "words"),
    [
        (np.eye(3), [0, 1, 2], "one-hot"),
        ([["a", "b"], ["a"], ["b", "c"]], ["a", "a", "b"], "sets of labels"),
        ([0, 1, 0], np.ones((3, 3), int), "replicate"),
    ],
)
def test_an_array_that_may_not_hold_votes_is_refused(truth, verdict, words):
    with pytest.raises(ff.InputError, match=words):
        ff.evaluate(truth, verdict)


def test_the_interval_of_alpha_covers_the_true_value():
    assert judges.alpha(60)["alpha"] >= 0.9
