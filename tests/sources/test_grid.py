import pytest

import fourfold as ff
from tests.support import cells, flat


@pytest.mark.parametrize(
    "grid",
    [
        ",spam,ham\nspam,90,10\nham,1,1099\n",
        "Test of May\n\n;ham;spam\nspam;10;90\nham;1 099;1\n",
        "spam\tham\nspam\t90\t10\nham\t1\t1099\n",
        "predicted \\ actual,spam,ham\nspam,90,1\nham,10,1099\n",
        ",Actual spam,Actual ham\nPredicted spam,90,1\nPredicted ham,10,1099\n",
        ",Actual,\n,1,0\n1,90,1\n0,10,1099\n",
        ",,spam,ham,Total,\n,spam,90,10,100,\n,ham,1,1099,1100,\n,Total,91,1109,1200,\n",
    ],
)
def test_hand_typed_confusion_matrices_are_read(write, grid):
    assert cells(ff.evaluate(data=write(grid), matrix=True)) == (90, 1, 10, 1099)


def test_the_report_says_which_axis_is_the_ground_truth(cli, write):
    path = write(",a,b,c\na,5,,1\nb,0,7,0\nc,2,0,9\n")
    assert "rows were taken as the truth" in flat(cli("report", path, "--matrix").out)
    turned = cli("report", path, "--matrix", "--truth", "columns", "--json").json
    assert turned["filters"]["filter"]["classes"]["a"]["support"] == 7


@pytest.mark.parametrize(
    ("grid", "word"),
    [
        (",a,b\na,1,2\nb,3\n", "line 3"),
        (",a,b\na,1,0.5\nb,3,4\n", "line 2"),
        (",a,b\na,1,2\nb,3,4\ntotal,4,7\n", "not the sum"),
        ("1,2\n3,4\n", "across the top"),
    ],
)
def test_malformed_confusion_matrices_are_refused(cli, write, grid, word):
    cli("report", write(grid), "--matrix").refused(word)
