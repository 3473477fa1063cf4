"""From rates of error to the messages that go wrong in so much mail."""

from dataclasses import replace

from fourfold.stats.cells import Proportion
from fourfold.stats.estimate import Estimate, MetricEvaluator
from fourfold.stats.registry import find_measure

_FN_SHARE = replace(
    find_measure("fp_share"), name="fn_share", cells=lambda c: Proportion(c.fn, c.total)
)


def _times(estimate: Estimate, factor: float) -> Estimate:
    value, low, high = (
        None if x is None else x * factor for x in (estimate.value, estimate.low, estimate.high)
    )
    return replace(estimate, value=value, low=low, high=high)


def estimate_errors_per_volume(volume: int, evidence: MetricEvaluator) -> dict[str, Estimate]:
    """Without a prevalence, the share of spam is the sample's, and is uncertain too."""
    spam, found = evidence.prevalence, {}
    for kind, key, of_all in (("fp", "fpr", find_measure("fp_share")), ("fn", "fnr", _FN_SHARE)):
        rate = evidence.estimate(find_measure(key))
        if spam is not None:
            found[kind] = _times(rate, volume * (spam if kind == "fn" else 1 - spam))
        else:
            found[kind] = rate if rate.low is None else _times(evidence.estimate(of_all), volume)
    return found
