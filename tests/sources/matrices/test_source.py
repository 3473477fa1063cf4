import numpy as np
import pandas as pd
import polars as pl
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
        (",a,b\na,1,1.5\nb,3,4\n", "line 2"),
        (",a,b\na,0.9,0.1\nb,0.2,0.8\n", "shares"),
        (",a,b,class.error\na,9,1,0.1\nb,0,4,0\n", 'extra column "class.error"'),
        (",a,b,Recall\na,9,1,90\nb,0,4,100\n", 'extra column "Recall"'),
        (",a,b,c,n\na,9,1,0,10\nb,0,4,0,4\nc,1,0,2,3\n", 'extra column "n"'),
        ("id,actual,a,b\n1,a,9,1\n2,b,0,4\n", 'extra column "actual"'),
        ("50,1,2\n1,47,3\n2,2,48\n", "bare counts"),
        ("[[1 2 ... 3]\n [4 5 ... 6]]", "left out"),
        ("[[1 2]\n [3 4]]\n[[5 6]\n [7 8]]", "2 tables"),
        (",a,b\na,1,2\nb,3,4\ntotal,4,7\n", "not the sum"),
        ("1,2\n3,4\n", "across the top"),
    ],
)
def test_malformed_confusion_matrices_are_refused(cli, write, grid, word):
    cli("report", write(grid), "--matrix").refused(word)


WEKA = """Correctly Classified Instances        1189               99.0833 %

=== Confusion Matrix ===

    a    b   <-- classified as
   90   10 |    a = spam
    1 1099 |    b = ham
"""
CARET = """Confusion Matrix and Statistics

          Reference
Prediction  ham spam
      ham  1099   10
      spam    1   90

               Accuracy : 0.9908
                 95% CI : (0.9837, 0.9954)
"""
COUNTS = np.array([[1099, 1], [10, 90]])
NAMES = ["ham", "spam"]
TRUTH, VERDICT = (np.repeat(side.ravel(), COUNTS.ravel()) for side in np.indices((2, 2)))
FRAMES = [
    pd.DataFrame(COUNTS, NAMES, NAMES),
    pd.DataFrame(COUNTS, ["not spam", "spam"], ["not spam", "spam"]),
    pd.DataFrame(COUNTS, ["Actual 0", "Actual 1"], ["Predicted 0", "Predicted 1"]),
    pd.DataFrame(COUNTS),
    pd.crosstab(TRUTH, VERDICT),
    pd.crosstab(VERDICT, TRUTH, rownames=["Predicted"], colnames=["Actual"], margins=True),
    pd.crosstab(np.take(NAMES, VERDICT), np.take(NAMES, TRUTH), colnames=["y_true"]),
]


@pytest.mark.parametrize(
    "text",
    [
        WEKA,
        CARET,
        "    obs\npred    0    1\n   0 1099   10\n   1    1   90\n",
        "Confusion matrix\n       ham  spam\n  ham  1099     1\n  spam   10    90\n",
        "| | ham | spam |\n|---|--:|--:|\n| ham | 1099 | 1 |\n| spam | 10 | 90 |\n",
        ",ham,spam,support\nham,1099,1,1100\nspam,10,90,100\n",
        '{"ham": {"ham": 1099, "spam": 1}, "spam": {"ham": 10, "spam": 90}}',
        *map(str, FRAMES),
    ],
)
def test_printed_matrices_are_read(write, text):
    assert cells(ff.evaluate(data=write(text), matrix=True)) == (90, 1, 10, 1099)


@pytest.mark.parametrize(
    "text",
    [
        f"Confusion matrix:\n{COUNTS}",
        repr(COUNTS),
        str(COUNTS * 1.0),
        str(COUNTS.tolist()),
        "1099,1\n10,90\n",
        "1.099000e+03 1.000000e+00\n1.000000e+01 9.000000e+01\n",
    ],
)
def test_bare_counts_need_the_names_of_their_classes(cli, write, text):
    path = write(text)
    assert cells(ff.evaluate(data=path, matrix=True, labels=NAMES)) == (90, 1, 10, 1099)
    cli("report", path, "--matrix").refused("bare counts", "--labels")


@pytest.mark.parametrize("text", [WEKA, CARET, str(COUNTS), str(FRAMES[0])])
def test_a_printed_matrix_that_is_given_as_a_table_is_refused_with_the_flag(cli, write, text):
    cli("report", write(text)).refused("--matrix")


@pytest.mark.parametrize(
    "held",
    [
        *FRAMES,
        FRAMES[0].to_dict("index"),
        FRAMES[0].to_dict("list"),
        FRAMES[0].stack().to_dict(),
        FRAMES[0].reset_index(),
        pl.DataFrame({"truth": NAMES, "ham": COUNTS[:, 0], "spam": COUNTS[:, 1]}),
    ],
)
def test_matrices_in_memory_are_read(held):
    assert cells(ff.evaluate(data=held, matrix=True)) == (90, 1, 10, 1099)


@pytest.mark.parametrize("held", [COUNTS, COUNTS.tolist(), COUNTS * 1.0, pd.DataFrame(COUNTS)])
def test_labels_name_the_classes_of_an_array(held):
    assert cells(ff.evaluate(held, matrix=True, labels=NAMES)) == (90, 1, 10, 1099)
