"""How often `tune --rules` breaks its budget, and what its changes gain on all the mail."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import polars as pl

import fourfold as ff
from fourfold.analyses.compare.comparison import SCORES
from simulations.designs import all_three, clusters
from simulations.populations import CAMPAIGNS, Population, campaigns

BUDGET = 0.01


@dataclass(frozen=True, eq=False)
class WithRules(Population):
    """A population of one filter, with the names of the rules that each message hit."""

    rules: pl.Series = None

    @cached_property
    def _hit_by(self):
        hits = self.rules.str.split(" ").to_frame("rule").with_row_index().explode("rule")
        return {rule: np.array(rows) for rule, rows in hits.group_by("rule").all().iter_rows()}

    def rescored(self, changes):
        """Return the scores after each rule has gained its points in `changes`."""
        score = self.scores[0].copy()
        for rule, points in changes.items():
            score[self._hit_by.get(rule, [])] += points
        return score.round(9)


def corpus():
    """Return SpamAssassin's scores and rule hits on the demo's messages."""
    hits = pl.read_csv(Path(__file__).parents[1] / "tests" / "data" / "rules.csv.gz")
    rows = pl.read_csv(SCORES).join(hits.filter(filter="spamassassin"), "id", maintain_order="left")
    return rows.select("truth", score="spamassassin_score", rules=pl.col("rules").fill_null(""))


def _make_population(campaign, truth, score, rules):
    return WithRules(campaign, truth, (score >= 5)[None] * 1, score[None], rules)


def _real():
    """Resample the demo's messages, each as a campaign of copies."""
    random, rows = np.random.default_rng(2), corpus()
    campaign = campaigns(random)
    rows = rows[random.integers(len(rows), size=CAMPAIGNS)[campaign]]
    truth = (rows["truth"] == "spam").to_numpy() * 1
    return _make_population(campaign, truth, rows["score"].to_numpy(), rows["rules"])


def _synthetic(odds):
    """Simulate untied scores and 40 rules, of which five hit spam `odds` times as often as ham."""
    random = np.random.default_rng(3)
    campaign = campaigns(random)
    truth = random.random(CAMPAIGNS) < 0.35
    score = (truth * 7 + random.normal(0, 2, CAMPAIGNS))[campaign]
    rates = np.where(truth[:, None] & (np.arange(40) < 5), 0.04 * odds, 0.04)
    hits = [
        " ".join(f"R{at}" for at in np.flatnonzero(row))
        for row in random.random(rates.shape) < rates
    ]
    score += random.normal(0, 0.3, len(campaign))
    return _make_population(campaign, truth[campaign] * 1, score, pl.Series(hits)[campaign])


POPULATIONS = {
    "SpamAssassin's rules": _real,
    "Rules that tell nothing": lambda: _synthetic(1),
    "Rules that tell a little": lambda: _synthetic(5),
    "Rules that tell much": lambda: _synthetic(12),
}


@cache
def population(name):
    return POPULATIONS[name]()


def _flag(scores, threshold):
    return scores >= (np.inf if threshold is None else threshold)


def outcomes(name, design, samples):
    """Tune the rules on samples of a population, and judge the advice on all of it.

    Return how often the budget is broken, how often changes are advised, and the mean gain in
    recall over tuning the threshold alone.
    """
    mail, random, results = population(name), np.random.default_rng(8), []
    is_spam = mail.truth == 1
    size = {clusters: 40_000, all_three: 80_000}.get(design, 6000)  # campaigns are worth far less
    for _ in range(samples):
        rows, how = design(mail, size, random)
        table = {
            "truth": mail.truth[rows],
            "score": mail.scores[0, rows],
            "rules": mail.rules[rows],
        }
        tuning = ff.tune(
            data=pl.DataFrame(table | how),
            rules=True,
            budget=f"fpr={BUDGET}",
            **{column: column for column in how},
        )
        [rescoring], [[alone]] = tuning.rescoring.values(), tuning.filters.values()
        flagged = _flag(mail.rescored(rescoring.changes), rescoring.threshold)
        otherwise = _flag(mail.scores[0], alone.threshold)
        gain = flagged[is_spam].mean() - otherwise[is_spam].mean()
        results.append((flagged[~is_spam].mean() > BUDGET, bool(rescoring.changes), gain))
    return np.mean(results, 0)


def gain_on_the_corpus(splits):
    """Tune on 70% of the real messages, and return the recall gain and FPR on the rest."""
    rows, results = corpus(), []
    for seed in range(splits):
        is_given = np.random.default_rng(seed).random(len(rows)) < 0.7
        tuning = ff.tune(data=rows.filter(is_given), rules=True, budget=f"fpr={BUDGET}")
        [rescoring], [[alone]] = tuning.rescoring.values(), tuning.filters.values()
        rest = rows.filter(~is_given)
        is_spam, score = (rest["truth"] == "spam").to_numpy(), rest["score"].to_numpy()
        held_out = _make_population(None, is_spam, score, rest["rules"])
        flagged = held_out.rescored(rescoring.changes) >= rescoring.threshold
        gain = flagged[is_spam].mean() - (score >= alone.threshold)[is_spam].mean()
        results.append((gain, flagged[~is_spam].mean()))
    return np.array(results).T
