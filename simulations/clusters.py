"""Intervals, tests and budgets on clustered mail, beside the textbook's (`reference.py`)."""

from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

import fourfold as ff
from fourfold.analyses.compare.comparison import SCORES
from simulations import designs, reference
from simulations.populations import Population

KEYS = ("fpr", "fnr", "auc", "fpr")  # The last is computed from the verdicts alone.
TESTED = ("fpr", "sensitivity", "auc")
BUDGET = 0.02
_CLUSTERS = 20_000


def _make_mail(draw_sizes, correlation, *, fpr=0.02, mixed=False, gap=0.3, clusters=_CLUSTERS):
    """Return mail whose normal scores have this correlation within a cluster.

    `draw_sizes(random, n)` gives the sizes of n clusters. A `mixed` cluster holds both classes. The
    second filter scores spam lower, by `gap`.
    """
    random = np.random.default_rng(11)
    cluster = np.repeat(np.arange(clusters), draw_sizes(random, clusters))
    is_spam = random.random(len(cluster) if mixed else clusters) < 0.4
    truth = (is_spam if mixed else is_spam[cluster]).astype(int)
    of_cluster = random.normal(size=(3, clusters, 2))[:, cluster, truth]
    own = random.normal(size=of_cluster.shape)
    shared, *apart = correlation**0.5 * of_cluster + (1 - correlation) ** 0.5 * own
    noise = 0.85 * shared + (1 - 0.85**2) ** 0.5 * np.array(apart)
    threshold = np.quantile(noise[:, truth == 0], 1 - fpr)
    scores = noise + truth * (threshold + 1.3 - np.c_[[0, gap]])
    return Population(cluster, truth, (scores > threshold).astype(int), scores)


def _load_corpus(column):
    """Return rspamd and SpamAssassin on the demo's mail, in its real clusters."""
    rows = pl.read_csv(SCORES, infer_schema_length=None).drop_nulls(column).sort(column, "id")
    flags = ["yes", "add header", "reject", "rewrite subject"]
    names = ("rspamd", "spamassassin")
    return Population(
        rows[column].rle_id().to_numpy().astype(int),
        (rows["truth"] == "spam").to_numpy() * 1,
        np.array([rows[f"{n}_verdict"].str.to_lowercase().is_in(flags) for n in names], int),
        np.array([rows[f"{n}_score"] for n in names], float),
    )


def _small_sizes(random, n):
    return random.geometric(0.2, n)


def _heavy_tailed_sizes(random, n):
    return np.ceil(random.lognormal(1, 1.3, n)).clip(max=500).astype(int)


def _sizes_around(size):
    return lambda random, n: random.integers(size // 2, size * 3 // 2 + 1, n)


def _newsletter_sizes(random, n):
    return np.where(random.random(n) < 0.05, 20, 1)


class Scenario(NamedTuple):
    """A function that makes the population, and how a sample is drawn from it."""

    make_mail: object
    design: object = designs.clusters
    size: int = 3000
    # Where errors are very rare, or may be heavy, the one unseen error is much of the width.
    exempt_from_width: tuple[str, ...] = ()


SCENARIOS = {
    "Many small": Scenario(lambda: _make_mail(_small_sizes, 0.5)),
    "Heavy tails": Scenario(lambda: _make_mail(_heavy_tailed_sizes, 0.5)),
    "12 clusters": Scenario(
        lambda: _make_mail(_sizes_around(250), 0.25, mixed=True, gap=0.4, clusters=3000)
    ),
    "30 clusters": Scenario(
        lambda: _make_mail(_sizes_around(100), 0.35, mixed=True, clusters=5000)
    ),
    "Rare errors": Scenario(
        lambda: _make_mail(_small_sizes, 0.5, fpr=0.002), exempt_from_width=("fpr", "auc")
    ),
    "Whole clusters": Scenario(lambda: _make_mail(_small_sizes, 1, fpr=0.03, gap=0.4)),
    "Copies, up to 20": Scenario(
        lambda: _make_mail(_sizes_around(13), 1, fpr=0.03, gap=0.4), size=6000
    ),
    "Newsletters": Scenario(lambda: _make_mail(_newsletter_sizes, 0.98, gap=0.4, clusters=100_000)),
    "Harmless days": Scenario(
        lambda: _make_mail(_sizes_around(100), 0, mixed=True, clusters=5000),
    ),
    "rspamd by day": Scenario(lambda: _load_corpus("date"), size=4550),
    "rspamd by domain": Scenario(lambda: _load_corpus("domain"), size=4550),
    "Weights": Scenario(
        lambda: _make_mail(_small_sizes, 0.5), designs.weights, exempt_from_width=("auc",)
    ),
    "Strata": Scenario(
        lambda: _make_mail(_small_sizes, 0.5), designs.strata_by_verdict, exempt_from_width=("auc",)
    ),
    "Clusters, weights": Scenario(
        lambda: _make_mail(_small_sizes, 0.5), designs.weighted_clusters, exempt_from_width=("auc",)
    ),
    "All three": Scenario(lambda: _make_mail(_small_sizes, 0.5), designs.all_three),
}


class Outcome(NamedTuple):
    """What one scenario gave, as shares of its samples.

    Coverages and widths have an entry for each of `KEYS`, and false claims one for each of
    `TESTED`. Widths are medians over the reference's.
    """

    coverage: tuple
    reference_coverage: tuple
    width: tuple
    false_claims: tuple
    power: float  # To find the difference in the miss rate.
    reference_power: float
    broken_budgets: float
    budgets_given: float
    exempt_from_width: tuple

    def find_shortfalls(self, slack=0.0):
        """Return the targets that are missed by more than `slack`, which allows for chance."""
        widths = [
            width
            for key, width in zip(KEYS, self.width, strict=True)
            if key not in self.exempt_from_width
        ]
        is_met = {
            "coverage": min(self.coverage) >= 0.93 - slack,
            "width": max(widths) <= 1.3 + slack,
            "false claims": max(self.false_claims) <= 0.06 + slack,
            "power": self.power >= 0.8 * self.reference_power - slack,
            "budget": self.broken_budgets <= 0.06 + slack,
        }
        return [target for target, met in is_met.items() if not met]


@cache
def _load_mail(name):
    return SCENARIOS[name].make_mail()


def _find_true_losses(mail):
    """Return the population's value for each of `KEYS`, with the AUC as 1 - AUC."""
    flagged, is_spam = mail.verdicts[0] == 1, mail.truth == 1
    auc = roc_auc_score(mail.truth, mail.scores[0])
    fpr = flagged[~is_spam].mean()
    return np.array([fpr, 1 - flagged[is_spam].mean(), 1 - auc, fpr])


def _as_loss_bounds(key, estimate):
    return (1 - estimate.high, 1 - estimate.low) if key == "auc" else (estimate.low, estimate.high)


def _find_significant(sample, keys):
    """Return whether the two filters differ significantly, in each of these measures."""
    tests = ff.compare(**sample).pairs[0].tests
    return [tests[key].p <= 0.05 for key in keys]


def _find_our_bounds(sample):
    """Return fourfold's interval for each of `KEYS`, for a sample of one filter."""
    result, unscored = ff.evaluate(**sample), ff.evaluate(**sample | {"score": None})
    estimates = [*(result[key] for key in KEYS[:3]), unscored["fpr"]]
    return list(map(_as_loss_bounds, KEYS, estimates))


def simulate(name, samples):
    """Draw samples of a scenario's mail, and return their `Outcome`.

    False claims are counted on as many more, from the same mail with the two filters made equal.
    """
    mail, (_, design, size, exempt_from_width) = _load_mail(name), SCENARIOS[name]
    ham_scores = np.sort(mail.scores[0][mail.truth == 0])
    bounds, found, tuned_fprs = [], [], []
    for sample in designs.samples(mail, design, size, samples):
        one, textbook = designs.of_one_filter(sample), reference.Sample(sample)
        a, b = (textbook.losses(sample["verdict"][f], sample["score"][f]) for f in "ab")
        bounds.append([_find_our_bounds(one), [textbook.bounds(a[key]) for key in KEYS]])
        [is_found] = _find_significant(sample, ["sensitivity"])
        found.append([is_found, textbook.differ(a["fnr"], b["fnr"])])
        threshold = ff.tune(**one, budget=f"fpr={BUDGET}").threshold
        if threshold is not None:
            tuned_fprs.append(1 - ham_scores.searchsorted(threshold) / len(ham_scores))
    equals = designs.samples(mail.mirrored(), design, size, samples)
    false_claims = [_find_significant(sample, TESTED) for sample in equals]

    # The axes of each are the sample, fourfold or the reference, and the key.
    low, high = np.moveaxis(bounds, -1, 0)
    truth, width = _find_true_losses(mail), high - low
    coverage, reference_coverage = ((low <= truth) & (truth <= high)).mean(0)
    power, reference_power = np.mean(found, 0)
    return Outcome(
        coverage=tuple(coverage),
        reference_coverage=tuple(reference_coverage),
        width=tuple(np.median(width[:, 0] / width[:, 1], 0)),
        false_claims=tuple(np.mean(false_claims, 0)),
        power=power,
        reference_power=reference_power,
        broken_budgets=sum(fpr > BUDGET for fpr in tuned_fprs) / samples,
        budgets_given=len(tuned_fprs) / samples,
        exempt_from_width=exempt_from_width,
    )
