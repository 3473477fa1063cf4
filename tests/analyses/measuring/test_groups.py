"""Which rows make a group, and when a group is worse than the rest."""

import numpy as np
import pytest
from scipy.stats import binom

import fourfold as ff
from tests.support import cells

LABELS_BY_CELL = {"tp": (1, 1), "fp": (0, 1), "fn": (1, 0), "tn": (0, 0)}


def evaluate_groups(groups, **options):
    rows = [
        (*LABELS_BY_CELL[cell], name, n)
        for name, table in groups.items()
        for cell, n in table.items()
    ]
    truth, verdict, by, count = zip(*rows, strict=True)
    return ff.evaluate(truth, verdict, by=by, count=count, **options)


def list_worse_groups(result):
    """The groups that are named as standing out, in the order of their notes."""
    texts = [note.text for note in result.notes if note.code == "worse-group"]
    return [name for text in texts for name in result.groups if name in text]


def test_spellings_of_one_name_are_one_group_and_an_empty_cell_is_another():
    by = ["Sales", "sales ", None, "", "team 10", "team 9"]
    groups = ff.evaluate([1, 0, 1, 1, 0, 0], [1, 1, 0, 0, 0, 1], by=by).groups
    assert [(name, cells(group)) for name, group in groups.items()] == [
        ("", (0, 0, 2, 0)),
        ("sales", (1, 1, 0, 0)),
        ("team 9", (0, 1, 0, 0)),
        ("team 10", (0, 0, 0, 1)),
    ]


def test_a_group_has_its_own_scores_and_no_groups():
    groups = ff.evaluate([1, 0, 1, 0], score=[2, 1, 3, 4], by=list("aabb")).groups
    assert [(g["auc"].value, len(g.groups)) for g in groups.values()] == [(1, 0), (0, 0)]


@pytest.mark.parametrize(("error", "right", "other"), [("fp", "tn", "tp"), ("fn", "tp", "tn")])
@pytest.mark.parametrize(("margin", "expected"), [(1.001, ["G1"]), (0.999, [])])
def test_a_group_stands_out_by_a_binomial_test_with_bonferronis_correction(
    error, right, other, margin, expected
):
    groups = {
        "G1": {error: 7, right: 93, other: 500},
        "G2": {error: 2, right: 198, other: 50},
        "G3": {error: 3, right: 197},
    }
    # G1 has a fifth of the mail at risk and 7 of the 12 errors. There are 3 x 2 tests.
    p = binom.sf(7 - 1, 12, 1 / 5) * 3 * 2
    assert list_worse_groups(evaluate_groups(groups, level=1 - p * margin)) == expected


@pytest.mark.parametrize(("margin", "expected"), [(1.001, ["G1"]), (0.999, [])])
def test_multiclass_errors_are_pooled(margin, expected):
    rows = {"by": ["G1", "G1", "G2", "G2"], "count": [7, 93, 5, 395]}
    p = binom.sf(7 - 1, 12, 1 / 5) * 2
    result = ff.evaluate(list("abcc"), list("bbac"), **rows, level=1 - p * margin)
    assert list_worse_groups(result) == expected


def test_a_group_with_all_the_mail_or_no_error_does_not_stand_out():
    assert list_worse_groups(evaluate_groups({"G1": {"fp": 50, "tn": 50}, "G2": {"tp": 100}})) == []


def test_every_worse_group_is_named_and_the_worst_first():
    groups = {f"G{n}": {"fp": 10 + n, "tn": 10 - n} for n in range(7)} | {"G9": {"tn": 10_000}}
    assert list_worse_groups(evaluate_groups(groups)) == ["G6", "G5", "G4", "G3", "G2", "G1", "G0"]


def test_groups_are_limited_to_ten_thousand(cli, write):
    path = write("truth,verdict,team\n" + "".join(f"1,1,t{n}\n" for n in range(10_001)))
    cli("report", path, "--by", "team").refused("10,000")


@pytest.mark.parametrize("options", [{}, {"threshold": 0.5}, {"measure": "brier"}])
def test_small_groups_that_share_their_figures_get_their_own(options):
    random = np.random.default_rng(1)
    truth, verdict, by = (
        random.integers(2, size=120),
        random.integers(2, size=120),
        np.arange(120) // 2,
    )
    score = random.choice([0.2, 0.4, 0.6, np.nan], 120)
    result = ff.evaluate(truth, verdict, score=score, by=by, **options)
    # The JSON works out equal groups only once, and each group's own result does not.
    assert result.to_dict()["groups"] == {name: g.to_dict() for name, g in result.groups.items()}
