"""Per-class scores, multilabel and ordinal targets, checked against scikit-learn."""

import pickle

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics

import fourfold as ff
from tests.support import close

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SEEDS = st.integers(0, 10**6)


def make_class_scores(seed, classes=4, size=40):
    """Generate per-class scores with many ties and every class present."""
    random = np.random.default_rng(seed)
    truth = random.permutation(np.arange(size) % classes) + 2
    votes = random.integers(1, 5, (size, classes)) + 2 * (truth[:, None] == np.arange(classes) + 2)
    return truth, votes / votes.sum(1, keepdims=True), list(range(2, classes + 2))


def make_multilabel_data(seed, labels=4, size=30):
    random = np.random.default_rng(seed)
    truth = random.random((size, labels)) < 0.4
    return truth, truth ^ (random.random((size, labels)) < 0.2)


def make_weights(seed, size):
    """Return weights for an odd seed, and none for an even one."""
    return np.random.default_rng(seed).integers(1, 9, size) / 2 if seed % 2 else None


@settings(max_examples=25)
@given(SEEDS, st.integers(3, 6))
def test_per_class_score_measures_agree_with_scikit_learn(seed, classes):
    truth, chances, labels = make_class_scores(seed, classes)
    weighted = {"sample_weight": make_weights(seed, len(truth))}
    result = ff.evaluate(truth, score=chances, labels=labels, weight=weighted["sample_weight"])
    theirs = {
        "accuracy": metrics.accuracy_score(truth, chances.argmax(1) + 2, **weighted),
        "top_k@1": metrics.top_k_accuracy_score(truth, chances, k=1, **weighted),
        "top_k@2": metrics.top_k_accuracy_score(truth, chances, k=2, **weighted),
        "macro_auc": metrics.roc_auc_score(truth, chances, multi_class="ovr", **weighted),
        "log_loss": metrics.log_loss(truth, chances, **weighted),
        # Before 1.7, scikit-learn has the Brier score of one class at a time.
        "brier": sum(
            metrics.brier_score_loss(truth == label, column, **weighted)
            for label, column in zip(labels, chances.T, strict=True)
        ),
    }
    assert {key: result[key].value for key in theirs} == close(theirs)
    assert all(result[key].low <= result[key].value <= result[key].high for key in theirs)
    last, given = result.classes[labels[-1]], (truth == labels[-1], chances[:, -1])
    assert last["auc"].value == close(metrics.roc_auc_score(*given, **weighted))
    assert last["average_precision"].value == close(
        metrics.average_precision_score(*given, **weighted)
    )


@settings(max_examples=20)
@given(SEEDS)
def test_multilabel_measures_agree_with_scikit_learn(seed):
    truth, verdict = make_multilabel_data(seed)
    weighted = {"sample_weight": make_weights(seed, len(truth))}
    assume(truth.any(0).all() and verdict.any(0).all())
    chances = truth + np.random.default_rng(seed).integers(0, 3, truth.shape)
    result = ff.evaluate(truth, verdict, score=chances, weight=weighted["sample_weight"])
    theirs = {
        f"{way}_{part}": getattr(metrics, f"{part}_score")(truth, verdict, average=way, **weighted)
        for way in ("micro", "macro", "weighted")
        for part in ("precision", "recall", "f1")
    } | {
        "samples_f1": metrics.f1_score(
            truth, verdict, average="samples", zero_division=np.nan, **weighted
        ),
        "hamming_loss": metrics.hamming_loss(truth, verdict, **weighted),
        "subset_accuracy": metrics.accuracy_score(truth, verdict, **weighted),
        "macro_auc": metrics.roc_auc_score(truth, chances, **weighted),
    }
    assert {key: result[key].value for key in theirs} == close(theirs)
    ours = [[[c.tn, c.fp], [c.fn, c.tp]] for c in (one.counts for one in result.classes.values())]
    assert np.array(ours) == close(metrics.multilabel_confusion_matrix(truth, verdict, **weighted))
    assert result.classes[1]["f1"].value == close(
        metrics.f1_score(truth[:, 1], verdict[:, 1], **weighted)
    )


@given(SEEDS, st.sampled_from(["linear", "quadratic"]))
def test_ordinal_measures_agree_with_scikit_learn(seed, way):
    truth, verdict = np.random.default_rng(seed).choice([-3, 1, 2, 10, 11], (2, 25))
    weight = make_weights(seed, 25)
    found = ff.evaluate(truth, verdict, weight=weight)[f"{way}_kappa"]
    assert found.value == close(
        metrics.cohen_kappa_score(truth, verdict, weights=way, sample_weight=weight)
    )
    assert found.low <= found.value <= found.high


def test_ordinal_text_labels_need_an_explicit_order():
    truth, verdict = ["low", "mid", "high", "high"], ["low", "high", "high", "mid"]
    assert "order" in ff.evaluate(truth, verdict)["linear_kappa"].undefined_because
    order = ["low", "mid", "high"]
    theirs = metrics.cohen_kappa_score(truth, verdict, weights="linear", labels=order)
    assert ff.evaluate(truth, verdict, labels=order)["linear_kappa"].value == close(theirs)


def test_a_proportion_of_unweighted_items_has_an_exact_interval():
    truth, chances, labels = make_class_scores(1)
    found = ff.evaluate(truth, score=chances, labels=labels)["top_k@2"]
    right = int(metrics.top_k_accuracy_score(truth, chances, k=2, normalize=False))
    assert (found.low, found.high) == close(tuple(binomtest(right, 40).proportion_ci()))


def test_labels_that_fail_together_count_as_one_observation():
    truth = np.ones((200, 10), int)
    verdict = truth * (np.arange(200) >= 20)[:, None]
    found = ff.evaluate(truth, verdict)["micro_recall"]
    assert (found.low, found.high) == pytest.approx(binomtest(180, 200).proportion_ci(), abs=0.005)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda p: p * 0.9, "add up to 0.9"),
        (np.log, "not probabilities"),
        (lambda p: p.round(2), None),
    ],
)
@pytest.mark.parametrize("classes", [2, 4])
def test_measures_of_probability_need_rows_that_add_up_to_one(change, reason, classes):
    truth, chances, labels = make_class_scores(2, classes)
    result = ff.evaluate(truth - 2, score=change(chances), labels=range(len(labels)))
    reason = "not probabilit" if reason and classes == 2 else reason  # they give a difference
    for key in ("brier", "log_loss", "ece"):
        if reason:
            assert reason in result[key].undefined_because
        else:
            assert result[key].value > 0
    assert result["macro_auc"].value > 0.5


def test_an_item_without_scores_is_unscanned_and_one_with_some_is_rejected():
    truth, chances, labels = make_class_scores(4)
    right = metrics.top_k_accuracy_score(truth[1:], chances[1:], k=2, normalize=False)
    chances[0] = np.nan
    kept, dropped = (
        ff.evaluate(truth, score=chances, labels=labels, unscanned_as=x) for x in ("ham", "drop")
    )
    assert kept.unscanned == 1
    assert kept["top_k"].value == close(right / 40)
    assert kept["brier"].value is None
    assert dropped["top_k"].value == close(right / 39)
    assert dropped["log_loss"].value == close(metrics.log_loss(truth[1:], chances[1:]))
    chances[0, 1] = 1
    with pytest.raises(ff.InputError, match=r"score\[0\].*some classes"):
        ff.evaluate(truth, score=chances, labels=labels)


def make_inputs(kind, seed=5):
    if kind == "scores":
        truth, chances, labels = make_class_scores(seed, size=60)
        return {"truth": truth, "score": chances}, {"labels": labels}
    sets = (
        np.array([set(np.flatnonzero(row).tolist()) for row in each])
        for each in make_multilabel_data(seed, 6, 60)
    )
    return dict(zip(("truth", "verdict"), sets, strict=True)), {}


@pytest.mark.parametrize("kind", ["scores", "sets"])
@pytest.mark.parametrize("drawn", [(), ("by",), ("weight", "strata", "cluster")])
def test_batches_in_any_order_match_a_single_evaluation(kind, drawn):
    rows, options = make_inputs(kind)
    each = {
        "by": np.arange(60) % 2,
        "weight": make_weights(1, 60),
        "strata": np.arange(60) // 30,
        "cluster": np.arange(60) // 3,
    }
    rows |= {name: each[name] for name in drawn}
    running = ff.Accumulator(**options)
    for part in (slice(59, 60), slice(20, 59), slice(0, 20)):
        running.update(**{name: values[part] for name, values in rows.items()})
    whole = ff.evaluate(**rows, **options)
    assert running.result().to_dict() == whole.to_dict()
    assert pickle.loads(pickle.dumps(whole)).to_dict() == whole.to_dict()


def test_the_callers_matrix_can_be_reused():
    truth, chances, labels = make_class_scores(6)
    result = ff.evaluate(truth, score=chances, labels=labels)
    loss = metrics.log_loss(truth, chances)
    chances[:] = 0.25
    assert result["log_loss"].value == close(loss)


def test_models_can_be_compared_on_per_class_scores():
    truth, chances, labels = make_class_scores(7, size=400)
    both = {"good": chances, "poor": chances[::-1]}
    found = ff.compare(
        truth, score=both, labels=labels, rank_by="log_loss", measure=["top_k@2", "linear_kappa"]
    )
    gap = metrics.log_loss(truth, chances) - metrics.log_loss(truth, chances[::-1])
    assert found.ranking[0].filter == "good"
    assert all(
        found.pairs[0].tests[key].low > 0 for key in ("macro_auc", "top_k@2", "linear_kappa")
    )
    good, poor = (found.filters[name]["log_loss"].value for name in both)
    assert good - poor == close(gap)


def test_models_can_be_compared_on_sets_of_labels():
    truth, verdict = make_multilabel_data(7, size=300)
    found = ff.compare(truth, {"good": verdict, "poor": ~verdict}, measure="hamming_loss")
    assert found.pairs[0].tests["hamming_loss"].high < 0
    found.filters["good"].require("micro_f1>=0.6", "hamming_loss<=30%")
