"""Measures of the binary confusion matrix, and invariants of every declared measure."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import fourfold as ff
from fourfold.stats.measure import TargetType
from fourfold.stats.registry import MEASURES, find_measure
from tests.support import DATA, close, read_csv, reference

BINARY_COUNTS = {"tp": 40, "fp": 3, "fn": 10, "tn": 47}
BINARY_SCORE_INPUT = {"truth": [0, 0, 0, 0, 1, 1], "score": [0.1, 0.2, 0.3, 0.6, 0.4, 0.8]}
MULTICLASS_INPUT = {"truth": list("aaabbc"), "verdict": list("aabbcc")}
CLASS_PROBABILITIES = [[0.7, 0.2, 0.1], [0.5, 0.3, 0.2], [0.2, 0.7, 0.1]]
CLASS_SCORE_INPUT = {"truth": list("abc"), "score": CLASS_PROBABILITIES, "labels": list("abc")}
INPUT_BY_TARGET_TYPE = {
    TargetType.GRADES: MULTICLASS_INPUT | {"labels": list("abc")},
    TargetType.LABEL_SETS: {
        "truth": [{"a", "b"}, {"b"}, {"c"}],
        "verdict": [{"a"}, {"b"}, {"b", "c"}],
    },
    TargetType.CLASS_SCORES: CLASS_SCORE_INPUT,
    TargetType.ONE_TRUTH_SCORES: CLASS_SCORE_INPUT,
}
# One case for each measure, by arithmetic. A new measure needs its line here.
BY_HAND = {
    "sensitivity": 40 / 50,
    "fnr": 10 / 50,
    "specificity": 47 / 50,
    "ppv": 40 / 43,
    "npv": 47 / 57,
    "fpr": 3 / 50,
    "fdr": 3 / 43,
    "fp_share": 3 / 100,
    "accuracy": 0.87,
    "error_rate": 0.13,
    "prevalence": 0.5,
    "balanced_accuracy": (0.8 + 0.94) / 2,
    "f1": 80 / 93,
    "f_beta@0.5": 50 / 55.5,
    "g_score": math.sqrt(0.8 * 40 / 43),
    "mcc": (40 * 47 - 30) / math.sqrt(43 * 57 * 50 * 50),
    "kappa": (0.87 - 0.5) / 0.5,
    "youden": 0.74,
    "lr_positive": 0.8 / 0.06,
    "lr_negative": 0.2 / 0.94,
    "dor": 40 * 47 / 30,
    "lam": 1 / (1 + math.exp(-(math.log(3 / 47) + math.log(10 / 40)) / 2)),
    "tcr@50": 50 / 160,
    "auc": 7 / 8,
    "partial_auc@0.01": (1 + (0.005 - 0.00005) / (0.01 - 0.00005)) / 2,
    "average_precision": (1 + 2 / 3) / 2,
    "sensitivity@0.001": 1 / 2,
    "brier": (0.01 + 0.04 + 0.09 + 0.36 + 0.36 + 0.04) / 6,
    "log_loss": -math.log(0.9 * 0.8 * 0.7 * 0.4 * 0.4 * 0.8) / 6,
    "macro_precision": (1 + 1 / 2 + 1 / 2) / 3,
    "macro_recall": (2 / 3 + 1 / 2 + 1) / 3,
    "macro_f1": (4 / 5 + 1 / 2 + 2 / 3) / 3,
    "micro_precision": 4 / 6,
    "micro_recall": 4 / 6,
    "micro_f1": 4 / 6,
    "weighted_precision": (3 + 1 + 1 / 2) / 6,
    "weighted_recall": 4 / 6,
    "weighted_f1": (12 / 5 + 1 + 2 / 3) / 6,
    "jaccard": 40 / 53,
    "ece": (0.1 + abs(0.2 + 0.2) + 0.3 + abs(-0.6 - 0.6)) / 6,
    "linear_kappa": 1 - 2 / (32 / 6),
    "quadratic_kappa": 1 - 2 / (48 / 6),
    "top_k@2": 2 / 3,
    "macro_auc": (1 + 1 / 2 + 1 / 4) / 3,
    "samples_f1": (2 / 3 + 1 + 2 / 3) / 3,
    "hamming_loss": 2 / 9,
    "subset_accuracy": 1 / 3,
}
COUNTS = st.one_of(st.integers(0, 4), st.integers(0, 10**12))
TABLES = st.fixed_dictionaries(dict.fromkeys(BINARY_COUNTS, COUNTS)).filter(
    lambda t: any(t.values())
)


def evaluate_case(case, **options):
    given = dict(case["input"])
    return ff.from_counts(**{cell: given.pop(cell) for cell in BINARY_COUNTS}, **given, **options)


def find_undefined_measures(tp, fp, fn, tn):
    """Return the measures compared below whose formula is 0/0 for these counts."""
    spam, ham, flagged, delivered = tp + fn, fp + tn, tp + fp, fn + tn
    has_a_value = {
        "sensitivity": spam,
        "ppv": flagged,
        "g_score": spam and flagged,
        **dict.fromkeys(("f1", "jaccard", "f_beta@0.5", "f_beta@2"), tp + fp + fn),
        **dict.fromkeys(("balanced_accuracy", "youden"), spam and ham),
        "mcc": spam and ham and flagged and delivered,
        "kappa": flagged * ham + spam * delivered,
        "lr_positive": spam and ham and flagged,
        "lr_negative": spam and ham and delivered,
        "dor": tp * tn or fp * fn,
    }
    return {key for key, present in has_a_value.items() if not present}


def find_undefined_measures_in_case(case):
    return find_undefined_measures(*(case["input"][cell] for cell in BINARY_COUNTS))


@pytest.mark.parametrize("measure", MEASURES, ids=lambda measure: measure.key)
def test_every_measure_has_a_case_worked_by_hand(measure):
    if measure.cells:
        result = ff.from_counts(**BINARY_COUNTS)
    elif measure.scores or measure.classes:
        result = ff.evaluate(**(BINARY_SCORE_INPUT if measure.scores else MULTICLASS_INPUT))
    else:
        result = ff.evaluate(**INPUT_BY_TARGET_TYPE[measure.items.needs])
    assert result[measure.key].value == close(BY_HAND[measure.key])


def test_no_name_stands_for_two_measures():
    names = [(name, bool(m.parameter)) for m in MEASURES for name in (m.name, *m.aliases)]
    assert len(names) == len(set(names))


@pytest.mark.parametrize(
    ("typed", "key"),
    [
        ("Recall", "sensitivity"),
        ("catch-rate", "sensitivity"),
        ("miss rate", "fnr"),
        ("fallout", "fpr"),
        ("lr-", "lr_negative"),
        ("tcr", "tcr@50"),
        ("f_beta@2.0", "f_beta@2"),
        ("recall@0.001%", "sensitivity@0.00001"),
    ],
)
def test_aliases_and_parameters_resolve_to_one_key(typed, key):
    assert find_measure(typed).key == key


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("sensitivty", 'Did you mean "sensitivity"'),
        ("false positive rate", "three measures"),
        ("fpr@3", "takes no parameter"),
        ("tcr@-1", "above 0"),
        ("partial_auc@5", "Did you mean 5%"),
    ],
)
def test_invalid_measure_keys_are_rejected(typed, message):
    with pytest.raises(ff.InputError, match=message):
        find_measure(typed)


@given(TABLES, st.sampled_from([None, 0.01, 0.9]))
def test_every_estimate_lies_in_its_interval_and_bounds_or_says_why_not(table, prevalence):
    measures = ff.from_counts(**table, prevalence=prevalence).measures
    assert {"sensitivity", "mcc", "macro_f1"} <= measures.keys()
    for key, estimate in measures.items():
        if estimate.value is None:
            assert 0 in table.values()
            assert estimate.undefined_because
        else:
            least, most = find_measure(key).bounds
            assert least <= estimate.low <= estimate.value <= estimate.high <= most


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1, max_size=40))
@pytest.mark.filterwarnings("ignore")
def test_values_agree_with_scikit_learn_and_are_undefined_on_zero_division(pairs):
    truth, verdict = np.array(pairs).T
    result = ff.evaluate(truth, verdict)
    theirs = {
        "sensitivity": metrics.recall_score(truth, verdict),
        "ppv": metrics.precision_score(truth, verdict),
        "accuracy": metrics.accuracy_score(truth, verdict),
        "f1": metrics.f1_score(truth, verdict),
        "jaccard": metrics.jaccard_score(truth, verdict),
        "f_beta@2": metrics.fbeta_score(truth, verdict, beta=2),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, verdict),
        "mcc": metrics.matthews_corrcoef(truth, verdict),
        "kappa": metrics.cohen_kappa_score(truth, verdict),
    }
    tn, fp, fn, tp = metrics.confusion_matrix(truth, verdict, labels=[False, True]).ravel()
    undefined = find_undefined_measures(tp, fp, fn, tn)
    for key, value in theirs.items():
        assert result[key].value == (None if key in undefined else close(value))


@reference("confusion", "intervals_exact", "intervals_wilson")
def test_values_and_intervals_agree_with_epir(case):
    result = evaluate_case(case, interval="wilson" if "wilson" in case["kind"] else None)
    for key, expected in case["expected"].items():
        estimate = result[key]
        if expected["estimate"] == "NaN":
            assert estimate.value is None
            continue
        assert estimate.value == close(float(expected["estimate"]))
        if find_measure(key).is_share:
            assert (estimate.low, estimate.high) == close((expected["lower"], expected["upper"]))


@reference("confusion", "measures", "measures_pycm")
def test_composites_agree_with_scikit_learn_and_pycm(case):
    result = evaluate_case(case)
    ours = {"f_half": "f_beta@0.5", "f2": "f_beta@2", "g_precision_recall": "g_score"}
    for name in case["expected"].keys() - {"markedness", "g_sensitivity_specificity"}:
        key, expected = ours.get(name, name), case["expected"][name]
        assert result[key].value == (
            None if key in find_undefined_measures_in_case(case) else close(expected)
        )


@reference("confusion", "melded_intervals")
def test_melded_intervals_agree_with_exact2x2(case):
    result = evaluate_case(case)
    for key, expected in case["expected"].items():
        estimate = result[key]
        if key in find_undefined_measures_in_case(case):
            assert estimate.value is None
        else:
            # Ours are quantiles on a finite lattice, and a ratio's far tail is the least steady.
            limits = float(expected["lower"]), float(expected["upper"])
            relative = 0.02 if key == "youden" else 0.1
            assert (estimate.low, estimate.high) == pytest.approx(limits, rel=relative, abs=1e-3)


@reference("confusion", "projected_predictive_values")
def test_projection_agrees_with_r(case):
    # R's NPV from this call is not Bayes' rule, so the NPV is worked out here.
    given, result = case["input"], evaluate_case(case)
    share, caught = given["prevalence"], given["tp"] / (given["tp"] + given["fn"])
    passed = (1 - share) * given["tn"] / (given["tn"] + given["fp"])
    assert result["ppv"].value == close(case["expected"]["ppv"]["estimate"])
    assert result["npv"].value == close(passed / (passed + share * (1 - caught)))
    assert result["sensitivity"].value == close(caught)


def test_the_projected_ppv_interval_comes_from_the_likelihood_ratios():
    result = ff.from_counts(**BINARY_COUNTS, prevalence="90%")
    assert result["ppv"].low == close(1 / (1 + 0.1 / (0.9 * result["lr_positive"].low)))


@pytest.mark.parametrize("row", read_csv(DATA / "published.csv"))
def test_values_match_spamassassins_published_figures(row):
    result = ff.from_counts(**{cell: int(row[cell]) for cell in BINARY_COUNTS})
    assert f"{result['tcr@' + row['lambda']].value:.6f}" == row["tcr"]
    assert f"{result['recall'].value * 100:.3f}" == row["recall_percent"]
    assert f"{result['precision'].value * 100:.3f}" == row["precision_percent"]
    if row["percent_of"] == "class":
        lost, missed = result["fpr"].value, result["fnr"].value
    else:
        lost = result["fp_share"].value
        missed = result["error_rate"].value - lost
    assert (f"{lost * 100:.2f}", f"{missed * 100:.2f}") == (row["fp_percent"], row["fn_percent"])


def test_values_match_network_worlds_one_product_example():
    result = ff.from_counts(tp=7563, fp=23, fn=464)
    printed = {"recall": 0.942, "ppv": 0.997, "fdr": 0.003}
    assert {key: round(result[key].value, 3) for key in printed} == printed
    for key in ("fpr", "fp_share", "accuracy", "mcc", "macro_f1"):
        assert (result[key].value, result[key].undefined_because) == (None, "TN is unknown")


@pytest.mark.parametrize(
    ("tp", "printed"), [(1, [0.01, 0.5, 0.04, 0.013]), (75, [0.01, 0.013, 0.04, 1])]
)
def test_values_match_network_worlds_two_product_example(tp, printed):
    result = ff.from_counts(tp=tp, fp=1, fn=75 - tp, tn=24)
    assert [round(result[k].value, 3) for k in ("fp_share", "fdr", "fpr", "recall")] == printed


def test_undefined_is_not_zero():
    result = ff.evaluate([0, 1], [0, 0])
    assert (result["ppv"].value, result["ppv"].undefined_because) == (None, "nothing was flagged")
    assert result["mcc"].value is None
    assert result["sensitivity"].value == 0


def test_f1_does_not_inherit_an_undefined_precision():
    assert ff.from_counts(tp=0, fp=0, fn=4, tn=6)["f1"].value == 0


def test_products_of_counts_do_not_overflow():
    many, few = np.int32(120_000), np.int32(30_000)
    assert ff.from_counts(tp=many, tn=many, fp=few, fn=few)["mcc"].value == close(0.6)


def test_an_interval_does_not_collapse_at_zero_errors():
    estimate = ff.from_counts(tp=5, fn=0, fp=0, tn=300)["fpr"]
    assert (estimate.low, round(estimate.high, 5)) == (0, 0.01222)


def test_only_brier_log_loss_and_ece_treat_scores_as_probabilities():
    assert {m.key for m in MEASURES if m.is_of_probabilities} == {
        "brier",
        "log_loss",
        "ece",
    }
