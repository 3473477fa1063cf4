"""Ground truth in one file, and predictions in another."""

import polars as pl
import pytest

import fourfold as ff
from tests.support import cells, codes, warned

TRUTH = [1, 0, 0, 1, 0, 1, 0, 0, 1, 0]
VERDICT = [1, 0, 1, 1, 0, 0, 0, 1, 1, 0]
RIGHT = (3, 2, 1, 4)  # their TP, FP, FN and TN


def lines(values, header=None):
    return "".join(f"{value}\n" for value in ([header] if header else []) + list(values))


def keyed(header, values, order=1, separator=","):
    """Return a table that gives each value an id. An `order` of -1 reverses its rows."""
    rows = [f"m{at}{separator}{value}" for at, value in enumerate(values)]
    return lines(rows[::order], header)


@pytest.mark.parametrize(
    ("predictions", "gold", "options"),
    [
        (lines(VERDICT), lines(TRUTH) + "\n\n", {}),
        (lines(VERDICT, "prediction"), lines(TRUTH), {}),
        (lines(VERDICT, "label"), lines(TRUTH, "Label"), {}),
        (lines(map(bool, VERDICT)), "\ufeff" + lines(map(bool, TRUTH)).replace("\n", "\r\n"), {}),
        (lines(VERDICT, "mine"), lines(TRUTH, "theirs"), {"verdict": "mine", "truth": "theirs"}),
        (lines(0.1 + 0.8 * v for v in VERDICT), lines(TRUTH), {"threshold": 0.5}),
        (str(VERDICT), lines(TRUTH), {}),
        (lines(VERDICT), keyed("text,label", TRUTH), {}),
        (lines(VERDICT), keyed("id,label", TRUTH), {"id": ""}),
        (keyed("id,label", VERDICT, -1), keyed("id,label", TRUTH), {}),
        (keyed("id,label", VERDICT, -1), keyed("id,label", TRUTH), {"verdict": "label"}),
        (keyed("id,truth", VERDICT, -1), keyed("id,truth", TRUTH), {}),
        (keyed("PassengerId,Survived", VERDICT, -1), keyed("PassengerId,Survived", TRUTH), {}),
        (keyed("a\tpred", VERDICT, -1, "\t"), keyed("b;gold", TRUTH, 1, ";"), {"id": "a=b"}),
        (keyed("text,pred", VERDICT), keyed("text,target", TRUTH), {}),
        (keyed("id,label", (f"L{v}" for v in VERDICT), -1), keyed("id,label", TRUTH), {"relabel": ["L0=0", "L1=1"]}),
    ],
)  # fmt: skip
def test_common_pairs_of_ground_truth_and_prediction_files_are_read(
    write, predictions, gold, options
):
    result = ff.evaluate(
        data=write(predictions, "predictions"), truth_from=write(gold, "gold"), **options
    )
    assert cells(result) == RIGHT
    assert result.unlabelled == 0


def test_an_empty_line_keeps_its_place(write):
    predictions = write(lines(["", *VERDICT[1:]]), "predictions")
    result = ff.evaluate(data=predictions, truth_from=write(lines(TRUTH), "gold"))
    assert cells(result) == (2, 2, 2, 4)
    assert result.unscanned == 1
    assert "paired-by-line" in codes(result)


def test_compare_pairs_each_file_with_the_ground_truth(write):
    files = [write(lines(VERDICT), "old.txt"), write(lines(TRUTH), "new.txt")]
    found = ff.compare(data=files, truth_from=write(lines(TRUTH), "gold")).filters
    assert {name: cells(each) for name, each in found.items()} == {
        "old": RIGHT,
        "new": (4, 0, 0, 6),
    }
    with pytest.raises(ff.InputError, match="compare"):
        ff.evaluate(data=files, truth_from=files[1])


def test_compare_joins_on_a_named_key(write):
    rows = [f"{t},{v}" for t, v in zip(TRUTH, VERDICT, strict=True)]
    files = [write(keyed("doc,truth,verdict", rows, order), f"{order}.csv") for order in (1, -1)]
    assert ff.compare(data=files, id="doc").pairs[0].tests["fpr"].difference == 0


def test_a_grouping_column_may_be_in_the_ground_truth_file():
    gold = pl.DataFrame({"id": range(10), "label": TRUTH, "genre": list("aaaaabbbbb")})
    predictions = pl.DataFrame({"id": range(10), "pred": VERDICT}).reverse()
    groups = ff.evaluate(data=predictions, truth_from=gold, by="genre").groups
    assert cells(groups["a"]) == (2, 1, 0, 2)


def test_duplicate_and_unmatched_keys_are_counted(write):
    predictions = write(keyed("id,pred", VERDICT[:8]) + "m0,1\nother,1\n", "predictions")
    result = ff.evaluate(data=predictions, truth_from=write(keyed("id,label", TRUTH), "gold"))
    assert {"repeated-ids", "unmatched-labels", "unlabelled"} <= warned(result).keys()
    assert result.unscanned == 2
    assert result.unlabelled == 1
    assert sum(cells(result)) == len(TRUTH)


def test_an_error_is_located_in_the_file_that_has_it(cli, write):
    gold = write(keyed("id,label", ["spam", "ham", "spma", "ham"]), "gold.csv")
    predictions = write(keyed("id,label", ["spam", "ham", "ham", "ham"]), "predictions.csv")
    cli("report", predictions, "--truth-from", gold).refused('gold.csv, line 4, column "label"')
    cli("report", gold, "--truth-from", predictions).refused('gold.csv, line 4, column "label"')


def test_a_length_mismatch_error_gives_both_lengths(cli, write):
    files = write(lines(VERDICT[:7]), "predictions"), "--truth-from", write(lines(TRUTH), "gold")
    cli("report", *files).refused("7 predictions", "10 truths")
