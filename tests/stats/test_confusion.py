"""Measures of several classes, against scikit-learn and arithmetic."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

import fourfold as ff
from fourfold.stats.confusion import ConfusionMatrix, ConfusionStack, Margins
from fourfold.stats.registry import MEASURES, find_measure
from tests.support import close, reference, reference_columns

PER_CLASS_MEASURES = ("precision", "recall", "f1")


def evaluate_case(case):
    columns, given = reference_columns(case), case["input"]
    # The weights are quarters, so four times each is a count.
    count = [float(weight) * 4 for weight in columns["weight"]] if given["weighted"] else None
    return ff.evaluate(columns["truth"], columns["predicted"], labels=given["labels"], count=count)


@reference("multiclass", "overall")
def test_overall_measures_agree_with_scikit_learn(case):
    result, labels = evaluate_case(case), case["input"]["labels"]
    scale = 4 if case["input"]["weighted"] else 1
    matrix = [[result.matrix.get((row, column), 0) / scale for column in labels] for row in labels]
    assert matrix == case["expected"]["matrix"]
    for key in ("accuracy", "balanced_accuracy", "kappa", "mcc"):
        assert result[key].value == close(case["expected"][key])


@reference("multiclass", "precision_recall_f1")
def test_each_class_and_the_averages_agree_with_scikit_learn(case):
    result, expected = evaluate_case(case), case["expected"]
    columns, labels = reference_columns(case), case["input"]["labels"]
    truths, verdicts = set(columns["truth"]), set(columns["predicted"])
    for part, defined in zip(
        PER_CLASS_MEASURES, (verdicts, truths, truths | verdicts), strict=True
    ):
        theirs = zip(labels, expected["per_class"][part], strict=True)
        assert [one[part].value for one in result.classes.values()] == [
            close(value) if label in defined else None for label, value in theirs
        ]
        # Told to, scikit-learn averages an undefined value in as 0, which fourfold never does.
        if defined >= set(labels) or case["input"]["zero_division"] != "0":
            for way in ("macro", "micro", "weighted"):
                assert result[f"{way}_{part}"].value == close(expected[way][part])


@given(st.lists(st.tuples(*[st.sampled_from("abcd")] * 2), min_size=1, max_size=40))
@pytest.mark.filterwarnings("ignore")
def test_random_classes_agree_with_scikit_learn(pairs):
    truth, verdict = zip(*pairs, strict=True)
    result = ff.evaluate(truth, verdict, labels=list("abcd"))
    for way in ("macro", "micro", "weighted"):
        theirs = metrics.precision_recall_fscore_support(
            truth, verdict, average=way, zero_division=np.nan
        )
        for part, value in zip(PER_CLASS_MEASURES, theirs, strict=False):
            estimate = result[f"{way}_{part}"]
            if (way, part) == ("weighted", "precision") and not set(truth) & set(verdict):
                assert estimate.value is None  # the classes that have a precision weigh nothing
            else:
                assert estimate.value == close(value)
                assert 0 <= estimate.low <= estimate.value <= estimate.high <= 1
    mcc, kappa = (
        metrics.matthews_corrcoef(truth, verdict),
        metrics.cohen_kappa_score(truth, verdict),
    )
    both_vary = len(set(truth)) > 1 and len(set(verdict)) > 1
    assert result["mcc"].value == (close(mcc) if both_vary else None)
    assert result["kappa"].value == (close(kappa) if len({*truth, *verdict}) > 1 else None)


@pytest.mark.parametrize("measure", [m for m in MEASURES if m.classes], ids=lambda m: m.key)
def test_gradients_match_finite_differences(measure):
    matrix = np.array([[30.0, 4, 1, 2], [2, 20, 5, 1], [3, 1, 9, 0], [0, 0, 0, 0]])

    def smooth(cells):
        return measure.classes(Margins(cells.diagonal().copy(), cells.sum(1), cells.sum(0)))

    value, slopes, *_ = smooth(matrix)
    for row, column in np.ndindex(3, 4):
        nudged = matrix.copy()
        nudged[row, column] += 1e-5
        slope = slopes.true[row] + slopes.predicted[column] + slopes.correct[row] * (row == column)
        assert (smooth(nudged).value - value) / 1e-5 == pytest.approx(slope, abs=1e-7)


def test_padded_delta_is_clopper_pearson_for_a_proportion():
    confusion = ConfusionMatrix(("a", "b"), np.array([0, 1]), np.array([0, 0]), np.array([3, 7]))
    # R: binom.test(3, 10)
    stack = ConfusionStack([confusion])
    [(_, *limits)] = stack.padded_delta_intervals(find_measure("micro_recall").classes, 0, 0.95)
    assert limits == pytest.approx((0.06673951, 0.65245285), abs=5e-9)


def test_an_absent_class_is_named_and_not_averaged_in():
    result = ff.evaluate(["a", "b"], ["a", "b"], labels=["a", "b", "c"])
    assert result["macro_f1"].value == 1
    assert any(note.code == "left-out" and '"c"' in note.text for note in result.notes)


def test_the_upper_bound_is_padded_in_a_class_of_one_item():
    # One more right "c" helps most: the recalls become 3/4, 3/4 and 1/2.
    result = ff.evaluate(list("aaaabbbbc"), list("aaabbbbaa"))
    mean, variance = 2 / 3, (3 / 64 + 3 / 64 + 1 / 8) / 9
    size = mean * (1 - mean) / variance
    high = stats.beta.ppf(0.975, mean * size, (1 - mean) * size)
    assert result["macro_recall"].high == close(high)


def test_the_matrix_leaves_out_cells_that_do_not_occur():
    result = ff.evaluate(["spam", "spam", "ham"], score=[9, 8, 1], threshold=5)
    assert result.matrix == {("spam", "spam"): 2, ("ham", "ham"): 1}


def test_groups_that_are_computed_together_have_their_own_figures():
    random = np.random.default_rng(0)
    truth, other = random.integers(4, size=(2, 600))
    verdict, group = np.where(random.random(600) < 0.7, truth, other), np.arange(600) % 5
    entries = ff.evaluate(truth, verdict, by=group).to_dict()["groups"]
    for name, entry in entries.items():
        rows = group == int(name)
        alone = ff.evaluate(truth[rows], verdict[rows])
        for key in ("macro_f1", "weighted_precision", "mcc", "kappa"):
            figures = [entry["measures"][key][part] for part in ("value", "low", "high")]
            assert figures == pytest.approx([alone[key].value, alone[key].low, alone[key].high])


def test_macro_f1_is_covered_where_each_class_has_few_items():
    """Errors fall evenly on the other classes, so each class's F1 is the accuracy."""
    random, classes, covered = np.random.default_rng(0), 1500, 0
    for _ in range(20):
        truth = random.integers(classes, size=8 * classes)
        wrong = (truth + random.integers(1, classes, len(truth))) % classes
        verdict = np.where(random.random(len(truth)) < 0.7, truth, wrong)
        estimate = ff.evaluate(truth, verdict)["macro_f1"]
        covered += estimate.low <= 0.7 <= estimate.high
    assert covered >= 18
