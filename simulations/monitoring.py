"""False alarms and delays of `watch`, with all of one filter's rates watched together."""

import numpy as np

from fourfold.analyses.watch.rates import RATES
from fourfold.analyses.watch.series import Series
from fourfold.analyses.watch.watching import find_breaches

BASELINE, GOOD, SPAM, FPR, FNR = 28, 1000, 1500, 0.002, 0.05
KINDS = ("independent", "campaigns", "weekly rhythm", "both")
RISES = (100, 6, 3, 2)


def _errors(random, messages, rate, in_campaigns):
    """Draw daily error counts. A fifth of campaigns average five messages, which fail together."""
    if not in_campaigns:
        return random.binomial(messages, np.minimum(rate, 1))
    single, several = (random.poisson(messages * rate * share / 1.8) for share in (0.8, 0.2))
    sizes = several + random.negative_binomial(np.maximum(several, 1), 0.2) * (several > 0)
    return np.minimum(single + sizes, messages)


def history(random, days, kind, fpr):
    """Simulate daily series. With a weekly rhythm, weekends have 1/4 the ham and twice the FPR."""
    has_rhythm, in_campaigns = kind in ("weekly rhythm", "both"), kind in ("campaigns", "both")
    is_weekend = ((np.arange(days) + random.integers(7)) % 7 >= 5) & has_rhythm
    volume = np.where(is_weekend, 0.25, 1) * (7 / 5.5 if has_rhythm else 1)
    harder = (1 + is_weekend) * (5.5 / 6 if has_rhythm else 1)
    good = random.poisson(GOOD * volume)
    spam = _errors(random, np.full(days, 10**6), SPAM / 10**6, in_campaigns)
    lost, missed = (
        _errors(random, good, fpr * harder, in_campaigns),
        _errors(random, spam, FNR, in_campaigns),
    )
    every = good + spam
    counts = {
        "fpr": (lost, good),
        "fnr": (missed, spam),
        "flagged": (lost + spam - missed, every),
        "unscanned": (_errors(random, every, 0.001, in_campaigns), every),
        "rescued": (random.binomial(lost, 0.5), every),
        "reported": (random.binomial(missed, 0.2), every),
    }
    return [
        Series("f", RATES[key], np.arange(1, days + 1), x * 1.0, n * 1.0)
        for key, (x, n) in counts.items()
    ]


def false_alarms(kind, years):
    """Return the share of simulated years in which a steady filter raises any alarm."""
    random = np.random.default_rng(1)
    return np.mean(
        [any(find_breaches(history(random, BASELINE + 365, kind, FPR))) for _ in range(years)]
    )


def delays(kind, times, samples, days=365):
    """Return, for each sample, the days from a rise in FPR to the first alarm."""
    random, days_to_alarm = np.random.default_rng(2), []
    for _ in range(samples):
        steady = BASELINE + random.integers(60)
        fpr = np.where(np.arange(steady + days) < steady, FPR, FPR * times)
        raised = (
            breach.raised for _, breach in find_breaches(history(random, len(fpr), kind, fpr))
        )
        days_to_alarm.append(min(raised, default=np.inf) - steady + 1)
    return np.array(days_to_alarm)


def row(kind):
    delays_by_rise = {times: delays(kind, times, 1000) for times in RISES}
    medians = (
        "over 365" if np.isinf(m := np.median(days)) else f"{m:.0f}"
        for days in delays_by_rise.values()
    )
    return (
        kind.capitalize(),
        f"{false_alarms(kind, 2000):.1%}",
        *medians,
        f"{(delays_by_rise[6] <= 14).mean():.1%}",
    )
