"""The engine's bounds, against their formulas worked by hand."""

import numpy as np
import pytest
from scipy.stats import beta, t
from sklearn import metrics

import fourfold as ff
from fourfold.stats import curves
from tests.support import DEMO


def evaluate_clusters(sizes, errors, **options):
    """Return the FPR of clusters of ham with so many errors each."""
    verdict = np.concatenate([np.arange(m) < y for m, y in zip(sizes, errors, strict=True)])
    cluster = np.repeat(np.arange(len(sizes)), sizes)
    return ff.evaluate(
        0 * cluster, verdict * 1, cluster=cluster, positive=1, labels=[0, 1], **options
    )["fpr"]


def work_by_hand(sizes, errors, burst=None):
    """Return the bounds of a rate in clusters, where one unseen cluster has `burst` errors."""
    sizes, errors = np.array(sizes), np.array(errors)
    n, wrong = sizes.sum(), errors.sum()
    rate, typical_size = wrong / n, sizes @ sizes / n
    deletions = rate - (wrong - errors) / (n - sizes)
    design_effect = max(n * (deletions @ deletions) / (rate * (1 - rate)), 1) if wrong else 1
    correlation = (errors @ (errors - 1) + 1) / (errors @ (sizes - 1) + 1)
    burst = burst or max(1, design_effect, min((2 + 2 * correlation) * design_effect, typical_size))
    for_few_clusters = (t.ppf(0.975, n / typical_size - 1) / t.ppf(0.975, n - 1)) ** 2
    # How many messages count as one trial, without the burst and with it.
    plain = for_few_clusters * design_effect
    padded = for_few_clusters * (design_effect * wrong + burst**2) / (wrong + burst)
    low = beta.ppf(0.025, wrong / plain, (n - wrong) / plain + 1) if wrong else 0
    high = beta.ppf(0.975, (wrong + burst) / padded, (n - wrong) / padded)
    return pytest.approx((low, high), rel=1e-6)


@pytest.mark.parametrize(
    ("sizes", "errors", "burst"),
    [
        ([20] * 40 + [100], [1] * 10 + [4] * 10 + [0] * 21, None),
        ([20] * 50, [1] * 3 + [0] * 47, None),
        # Few errors fill their clusters, so the next may fill one 1.5 times the typical size.
        ([2] * 200 + [20] * 10, [2] * 3 + [0] * 207, 1.5 * 4800 / 600),
        ([2] * 200 + [200], [2] * 3 + [0] * 198, 30),
        # No error shows how large a burst is, so it is a typical cluster of at most 30.
        ([12] * 50, [0] * 50, 12),
        ([100] * 50, [0] * 50, 30),
    ],
)
def test_the_bounds_follow_the_formulas(sizes, errors, burst):
    fpr = evaluate_clusters(sizes, errors)
    assert (fpr.low, fpr.high) == work_by_hand(sizes, errors, burst)


def test_the_largest_cluster_is_one_unseen_burst():
    sizes, errors = [20] * 50, [1] * 20 + [0] * 30
    fpr = evaluate_clusters(sizes, errors, largest_cluster=300)
    assert (fpr.low, fpr.high) == work_by_hand(sizes, errors, 300)


def test_the_largest_cluster_is_refused_without_clusters():
    with pytest.raises(ff.InputError, match="no clusters"):
        ff.evaluate([0, 1], [0, 1], largest_cluster=5)


@pytest.mark.parametrize(("spread", "trials"), [(0, 100), (100, 2000 / 4)])
def test_without_errors_the_scores_show_whether_clusters_are_copies(spread, trials):
    random, cluster = np.random.default_rng(0), np.arange(2000) // 20
    score = np.append(random.random(100)[cluster] + spread * random.random(2000), 500)
    truth = score == 500
    result = ff.evaluate(truth, score=score, threshold=400, cluster=np.append(cluster, 100))
    assert result["fpr"].high == pytest.approx(beta.ppf(0.975, 1, trials), rel=0.05)


def test_clustered_intervals_and_tests_draw_nothing_at_random(monkeypatch):
    random = np.random.default_rng(1)
    truth = random.random(600) < 0.4
    scores = {name: truth + random.normal(size=600) for name in "ab"}
    monkeypatch.delattr(np.random, "default_rng")
    saved = ff.compare(truth, score=scores, threshold=0.5, cluster=np.arange(600) // 5).to_dict()
    tests = saved["pairs"][0]["tests"].values()
    assert {each["method"] for each in (*tests, *saved["filters"]["a"]["measures"].values())} == {
        "padded jackknife"
    }


@pytest.mark.parametrize(
    ("gradient", "summarise"),
    [
        (curves.roc_area_gradient, metrics.roc_auc_score),
        (curves.average_precision_gradient, metrics.average_precision_score),
        (
            lambda spam, ham: curves.partial_roc_area_gradient(spam, ham, 0.3) / 1.7,
            lambda *rows, **weights: metrics.roc_auc_score(*rows, **weights, max_fpr=0.3),
        ),
    ],
)
def test_a_curves_gradient_is_that_of_scikit_learns_summary(gradient, summarise):
    masses = np.random.default_rng(2).uniform(1, 5, (2, 12))
    masses[0, 1::2] = masses[1, ::2] = 0  # Positives and negatives alternate.
    truth, score, kept = np.repeat([1, 0], 12), np.tile(-np.arange(12), 2), masses.ravel() > 0
    steps = 1e-6 * np.eye(24)[kept]
    before = summarise(truth, score, sample_weight=masses.ravel())
    after = np.array([summarise(truth, score, sample_weight=masses.ravel() + s) for s in steps])
    assert gradient(*masses).ravel()[kept] == pytest.approx((after - before) / 1e-6, abs=1e-6)


@pytest.mark.parametrize("by_class", [False, True])
def test_log_loss_has_a_finite_bound_though_some_scores_are_certain(by_class):
    truth, chance = np.array([0, 1] * 500), np.array([0.0, 1.0] * 500)
    if by_class:
        truth, chance = np.arange(1000) % 3 + 2, np.eye(3)[np.arange(1000) % 3]
    loss = ff.evaluate(truth, score=chance, labels=np.unique(truth))["log_loss"]
    # With no loss at all, the bound is 36 times that of a rate with no errors.
    assert loss.high == pytest.approx(36 * beta.ppf(0.975, 1, 1000), rel=0.01)


def test_a_ratio_of_two_empty_cells_still_has_an_interval():
    result = ff.evaluate([0, 1] * 50, [1, 0] * 50, weight=[1, 2] * 50)
    assert result["dor"].high > 0 and result["lam"].low < 1


def test_one_small_domain_that_is_wholly_wrong_does_not_end_the_search_for_a_threshold():
    columns = {"score": "rspamd_score", "cluster": "domain"}
    threshold = ff.tune(data=DEMO, budget="fdr=10%", **columns).threshold
    assert threshold < 5  # At 5, the sample's FDR is under 3%.


def test_copies_among_the_near_misses_widen_the_limit_though_no_copy_is_an_error():
    def find_limit(score_of_copies):
        score = [*np.linspace(1, 2, 1200), *[5.1] * 12, *np.repeat(score_of_copies, 30), 9]
        cluster = [*np.arange(1212) % 40, *np.repeat(np.arange(100, 110), 30), 200]
        return ff.evaluate([0] * 1512 + [1], score=score, cluster=cluster, threshold=5)["fpr"].high

    assert find_limit(np.linspace(3, 4, 10)) > 1.3 * find_limit(np.linspace(-1, 0, 10))
