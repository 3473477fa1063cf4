"""False positive rates and power of the claims and guarantees that fourfold makes.

Each simulation draws `samples` samples of about `size` messages, by `design`, from the population
called `name`. It returns the share with a false claim, and the power, which is NaN where there is
nothing to find.
"""

import re
from collections import Counter

import numpy as np

import fourfold as ff
from fourfold.analyses.compare.comparison import compare
from fourfold.analyses.inputs import validate_options
from fourfold.options.commands import COMPARE
from fourfold.render.parts.choice import describe_recommendation
from fourfold.render.parts.pairs import describe_pair
from simulations import designs, truths
from simulations.populations import Population, population
from simulations.tables import holds

CLAIM = re.compile(r"\b([ab]) (stops|loses|has a higher|gets|is better)")
AHEAD = re.compile(r"take ([ab]): it comes to .* more than luck")
BUDGETS = {"fpr": 0.02, "fp_share": 0.01, "fdr": 0.05, "sensitivity": 0.8}


def _find_claims(mail, design, size, samples, leave_out=""):
    """Yield for each sample what the comparison's text claims, as a set of (filter, words)."""
    for sample in designs.samples(mail, design, size, samples):
        given = {name: x for name, x in sample.items() if name != leave_out}
        comparison = compare(validate_options(COMPARE, {}, **given))
        text = " ".join(
            [
                describe_recommendation(comparison),
                *(describe_pair(comparison, pair) for pair in comparison.pairs),
            ]
        )
        yield {*CLAIM.findall(text), *((who, "is ahead") for who in AHEAD.findall(text))}


def verdicts(name, design, size, samples):
    """Return how often a claim is made between equal filters, and for the better of two."""
    mail = population(name).without_scores()
    of_equal = _find_claims(mail.mirrored(), design, size, samples)
    of_unequal = _find_claims(mail, design, size, samples // 2)
    false = np.mean([bool(claims) for claims in of_equal])
    return false, np.mean([any(who == "a" for who, _ in claims) for claims in of_unequal])


def scores(name, design, size, samples):
    """Return how often a claim is made from scores alone, for equal filters and unequal ones."""
    mail = population(name)
    of_equal = _find_claims(mail.mirrored(), design, size, samples, leave_out="verdict")
    of_unequal = _find_claims(mail, design, size, samples // 2, leave_out="verdict")
    false = np.mean([bool(claims) for claims in of_equal])
    return false, np.mean([bool(claims) for claims in of_unequal])


def better(name, design, size, samples):
    """Return how often "is better" is said of a filter that stops more spam.

    In the first case it loses three times as much ham as the other, and in the second a third.
    """
    mail, rates = population(name), []
    draws = np.random.default_rng(4).random((2, mail.campaign[-1] + 1))[:, mail.campaign]
    for lost, how_many in (([0.003, 0.001], samples), ([0.01, 0.03], samples // 2)):
        flagged = draws < np.where(mail.truth, np.c_[[0.95, 0.85]], np.c_[lost])
        claims = _find_claims(
            Population(mail.campaign, mail.truth, flagged * 1), design, size, how_many
        )
        rates.append(np.mean([("a", "is better") in made for made in claims]))
    return tuple(rates)


def _draw_groupings(sample, random):
    """Return five groups at random, and the same with half of the errors moved to the first.

    A cluster is drawn as one.
    """
    unit = sample.get("cluster", np.arange(len(sample["truth"])))
    equal = random.integers(5, size=len(unit))[unit]
    is_moved = (random.random(len(unit)) < 0.5)[unit] & (sample["truth"] != sample["verdict"])
    return {"equal": equal, "unequal": np.where(is_moved, 0, equal)}


def groups(name, design, size, samples):
    """Return how often a group is called worse: among equals, and when one has half the errors."""
    random, noted = np.random.default_rng(5), Counter()
    for sample in designs.samples(population(name).without_scores(), design, size, samples):
        one = designs.of_one_filter(sample)
        for kind, by in _draw_groupings(one, random).items():
            noted[kind] += any(
                note.code == "worse-group" for note in ff.evaluate(**one, by=by).notes
            )
    return noted["equal"] / samples, noted["unequal"] / samples


def gaps(name, design, size, samples):
    """Return how often the interval misses the gap among five groups, whether it is zero or not."""
    mail, random, missed = population(name).without_scores(), np.random.default_rng(6), Counter()
    rate = (mail.truth != mail.verdicts[0]).mean()
    # The first group gets half of the errors, besides its fifth of all that is left.
    true_gap = 0.6 * rate / (0.2 + 0.4 * rate) - 0.1 * rate / (0.2 - 0.1 * rate)
    for sample in designs.samples(mail, design, size, samples):
        one = designs.of_one_filter(sample)
        for kind, by in _draw_groupings(one, random).items():
            gap = ff.evaluate(**one, by=by).gap("error_rate")
            missed[kind] += not holds(gap, true_gap if kind == "unequal" else 0)
    return max(missed.values()) / samples, np.nan


def not_worse(name, design, size, samples):
    """Return how often the gate passes a filter worse by exactly the margin, and an equal one."""
    mail, rates = population(name), []
    worse = np.random.default_rng(7).random(mail.campaign[-1] + 1)[mail.campaign] < 0.01
    old = mail.verdicts[0]
    for new in (np.where(worse & (mail.truth == 0), 1, old), old):
        both = Population(mail.campaign, mail.truth, np.array([new, old]))
        rise_in_fpr = (new != old).sum() / (mail.truth == 0).sum()
        margin = f"fpr={rise_in_fpr or 0.01:.6f}"
        gate = {"baseline": "b", "require": "not-worse", "margin": [margin, "sensitivity=5%"]}
        gated = (
            compare(validate_options(COMPARE, {}, **sample, **gate))
            for sample in designs.samples(both, design, size, samples)
        )
        rates.append(np.mean([not comparison.has_failed for comparison in gated]))
    return tuple(rates)


def _true_rates_at(mail, threshold):
    cells = truths.count_cells(mail.truth == 1, mail.scores[0] >= threshold)
    with np.errstate(all="ignore"):
        return truths.of_table(*np.array(cells, float))


def budgets(name, design, size, samples):
    """Return the highest rate at which a budget is broken, and how often a threshold is given."""
    mail, broken, granted = population(name), Counter(), 0
    for sample in designs.samples(mail, design, size, samples):
        tuning = ff.tune(
            **designs.of_one_filter(sample), budget=[f"{k}={x}" for k, x in BUDGETS.items()]
        )
        for (key, limit), choice in zip(BUDGETS.items(), tuning.filters["filter"], strict=True):
            if choice.threshold is not None:
                granted += 1
                value = _true_rates_at(mail, choice.threshold)[key]
                broken[key] += value < limit if key == "sensitivity" else value > limit
    return max(broken.values(), default=0) / samples, granted / samples / len(BUDGETS)


def tuned_rates(name, design, size, samples):
    """Return how often the interval of sensitivity or FPR at a tuned threshold misses the truth."""
    mail, missed = population(name), Counter()
    for sample in designs.samples(mail, design, size, samples):
        for goal in ({"cost": 50}, {"budget": "fpr=2%"}):
            [choice] = ff.tune(**designs.of_one_filter(sample), **goal).filters["filter"]
            if choice.threshold is not None:
                truth = _true_rates_at(mail, choice.threshold)
                missed.update(
                    (key, *goal)
                    for key in ("sensitivity", "fpr")
                    if not holds(choice[key], truth[key])
                )
    return max(missed.values(), default=0) / samples, np.nan


# Each row's title, its simulation, and the populations that it is run on.
CLAIMS = {
    "A difference in verdicts": (verdicts, ("tied scores", "rule-based filters", "5 classes")),
    "A higher AUC": (scores, ("tied scores", "rule-based filters")),
    '"Is better"': (better, ("tied scores",)),
    '"Not worse"': (not_worse, ("rare errors", "rule-based filters")),
    "A worse group": (groups, ("tied scores", "rule-based filters", "5 classes")),
    "The gap between groups": (gaps, ("tied scores", "5 classes")),
    "A budget is kept": (budgets, ("tied scores", "rule-based filters")),
    "The rates at a tuned threshold": (tuned_rates, ("rare errors", "rule-based filters")),
}
