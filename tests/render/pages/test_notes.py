"""Each note is raised where it applies, and nowhere else."""

import re

import pytest

import fourfold as ff
from tests.support import codes, warned

BINARY = {"truth": [1, 1, 0], "verdict": [1, 1, 0]}
SCORED = {"truth": [1, 1, 0], "score": [3, 2, 1]}
PETS = {"truth": ["cat", "dog"], "verdict": ["cat", "dog"]}
THREE = {"truth": list("abc"), "verdict": list("abc")}


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (BINARY, {}),
        (SCORED, {}),
        (THREE, {}),
        (THREE | {"positive": "a"}, {}),
        (PETS, {"no-positive": False}),
        (PETS | {"positive": "cat"}, {}),
        ({"truth": ["cat"], "verdict": ["cat"]}, {}),
        (BINARY | {"truth": [1, None, 0]}, {"unlabelled": False}),
        (BINARY | {"verdict": [1, "unsure", 0]}, {"unsure": False}),
        (BINARY | {"verdict": [1, None, 0]}, {"unscanned": True}),
        (BINARY | {"verdict": [1, None, 0]} | SCORED, {"unscanned": True}),
        (BINARY | {"score": [3, 2, None]}, {"unscored": True}),
        (BINARY | {"verdict": [1, 1, None], "score": [3, 2, None]}, {"unscanned": True}),
        (SCORED | {"score": [3, 2, None]}, {"unscanned": True}),
        (
            BINARY | {"cluster": list("aab")},
            {"campaigns": False, "few-clusters": True, "like-those-seen": False},
        ),
        (BINARY | {"weight": [1, 2, 3]}, {"weighted": False}),
        (BINARY | {"prevalence": 0.9}, {"projected": False}),
        (SCORED | {"score": [1, 3, 2]}, {}),
        (SCORED | {"score": [1, 3, 2], "count": [51, 49, 1]}, {"reversed-scores": True}),
        (SCORED | {"lower_is_spam": True}, {"reversed-scores": True}),
        (SCORED | {"truth": [1, 1, 1], "threshold": 9}, {}),
        (SCORED | {"threshold": 3}, {}),
        (SCORED | {"score": [2, 0, 1], "threshold": 1}, {}),
        (SCORED | {"score": [2, 2, 3], "threshold": 3}, {"reversed-scores": True}),
        (SCORED | {"threshold": 3.5}, {"threshold-out-of-range": True}),
        (SCORED | {"verdict": [0, 0, 0]}, {}),
        (SCORED | {"decimals": 0}, {"rounded": False}),
        (BINARY | {"verdict": [0, 0, 0]}, {}),
        (PETS | {"verdict": ["cat", "cat"]}, {"left-out": False, "no-positive": False}),
        (THREE | {"verdict": list("abb")}, {"left-out": False}),
        (THREE | {"verdict": list("abb"), "positive": "a"}, {"left-out": False}),
    ],
)
def test_the_notes_and_which_of_them_warn(rows, expected):
    assert warned(ff.evaluate(**rows)) == expected


def test_only_an_unknown_tn_brings_its_note():
    assert warned(ff.from_counts(tp=1, fp=1, fn=1)) == {"tn-unknown": False}
    assert warned(ff.from_counts(tp=1, fp=1, fn=1, tn=0)) == {}


def test_rounding_can_move_the_auc_by_half_the_share_of_tied_pairs():
    # Of the 4 x 5 pairs, 2 x 2 round to 1 and 1 x 1 to 2, and 5 / 20 / 2 is 0.125.
    score = [1.1, 1.7, 2.5, 3, 0, 0.5, 1.2, 1.3, 2.1]
    [note] = ff.evaluate([1] * 4 + [0] * 5, score=score, decimals=0).notes
    assert 0.125 in map(float, re.findall(r"\d\.\d+", note.text))


def test_each_average_that_leaves_a_class_out_names_it():
    result = ff.evaluate(["cat", "dog", "emu"], ["cat", "dog", "fox"])
    named = [[name for name in result.classes if name in note.text] for note in result.notes]
    assert (codes(result), named) == (["left-out"] * 2, [["emu"], ["fox"]])
