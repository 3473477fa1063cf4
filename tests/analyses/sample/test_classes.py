"""Samples and reviews with other classes than spam and ham."""

import numpy as np
import polars as pl
import pytest

import fourfold as ff
from tests.analyses.sample.support import ReviewTerminal, open_session
from tests.support import DATA, cells, read_csv

CLASSES = np.array(["cat", 'a, "b" & <c>', "=owl"])


def write_items(n_classes, size=600):
    random = np.random.default_rng(0)
    truth = random.integers(n_classes, size=size)
    verdict = np.where(random.random(size) < 0.2, (truth + 1) % n_classes, truth)
    texts = [f"Text {n}" for n in range(size)]
    pl.DataFrame({"id": range(size), "verdict": CLASSES[verdict], "prompt": texts}).write_csv(
        "items.csv"
    )
    return CLASSES[truth], CLASSES[verdict]


def label(sheet, truth):
    session = open_session(sheet)
    while not session.is_over:
        session.answer(truth[int(session.cells["id"])])


@pytest.mark.parametrize("sheet", ["s.csv", "s.xlsx"])
@pytest.mark.parametrize(
    ("n_classes", "options"), [(2, {"positive": "cat"}), (2, {}), (3, {}), (3, {"positive": "cat"})]
)
def test_a_sheet_of_every_item_gives_the_true_counts(cli, sheet, n_classes, options):
    truth, verdict = write_items(n_classes, 24)
    ff.sample("items.csv", size=24, output=sheet, **options)
    label(sheet, truth)
    expected = ff.evaluate(truth, verdict, **options)
    for found in (ff.evaluate(data=sheet), ff.evaluate(data="items.csv", truth_from=sheet)):
        assert (found.matrix, found.counts) == (expected.matrix, expected.counts)


def test_the_interval_of_accuracy_is_narrow_and_covers_with_three_classes(cli):
    truth, verdict = write_items(3)
    covered = []
    for seed in range(25):
        ff.sample("items.csv", size=90, seed=seed, output=f"{seed}.csv")
        sheet = pl.read_csv(f"{seed}.csv")
        found = ff.evaluate(data=sheet.with_columns(truth=truth[sheet["id"]]))["accuracy"]
        is_narrow = found.high - found.low < 0.22
        covered.append(is_narrow and found.low <= np.mean(truth == verdict) <= found.high)
    assert np.mean(covered) >= 0.9


def test_the_reviewer_sees_the_item_and_presses_a_number(cli):
    write_items(3)
    cli(
        "sample",
        "items.csv",
        "--size",
        6,
        "-o",
        "s.csv",
        "--labels",
        "cat,=owl,dog",
        "--relabel",
        "/^a,/=dog",
    )
    terminal = ReviewTerminal("s.csv")
    assert "1 cat   2 =owl   3 dog" in terminal.shows("prompt: Text")
    terminal.press("93", "Item 2 of 6")  # 9 is no class, so only the 3 counts
    terminal.end("q")
    assert [row["truth"] for row in read_csv("s.csv")][:2] == ["dog", ""]


def test_a_class_that_was_never_predicted_can_be_added(cli):
    write_items(2)
    cli("sample", "items.csv", "--size", 10, "-o", "s.csv")
    sheet = pl.read_csv("s.csv").with_columns(truth=pl.lit("dog"))
    sheet.write_csv("s.csv")
    cli("report", "s.csv").refused('"dog" is not one of the classes', "fourfold_classes")
    longer = sheet.with_columns(
        pl.col("fourfold_classes").str.replace("]", ', "dog"]', literal=True)
    )
    assert ff.evaluate(data=longer).classes["dog"].support == pytest.approx(600)
    with pytest.raises(ff.InputError, match="missing or changed"):
        ff.evaluate(data=sheet.drop("fourfold_classes"))


def test_a_released_sheet_of_other_classes_still_opens():
    assert cells(ff.evaluate(data=DATA / "released" / "sheet-3.csv")) == (4, 1, 2, 13)
