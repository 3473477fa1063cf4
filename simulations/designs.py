"""Sampling designs. Each draws about `size` messages of a `Population`, with replacement.

It returns the numbers of their rows, and the keyword arguments that tell fourfold how they were
drawn.
"""

from functools import cache

import numpy as np


def plain(mail, size, random):
    """Sample every message with the same probability."""
    return random.integers(len(mail.truth), size=size), {}


def _first_label(values):
    """Return one value per item. For multilabel data, that is the first label's."""
    return values if values.ndim == 1 else values[:, 0]


def _suspicion(mail):
    return _first_label(mail.verdicts[0] if mail.scores is None else mail.scores[0])


@cache
def _ranks(mail):
    """Return each message's place by the first filter's suspicion, from 0 to 1."""
    return np.argsort(np.argsort(_suspicion(mail), kind="stable")) / len(mail.truth)


def weights(mail, size, random):
    """Sample with unequal probabilities: the most suspect mail is five times as likely."""
    chance = 1 + 4 * _ranks(mail)
    rows = random.choice(len(chance), size, p=chance / chance.sum())
    return rows, {"weight": chance.sum() / size / chance[rows]}


def _stratified(strata, shares, size, random):
    """Divide the sample among the strata in proportion to `shares`, which repeat if too few."""
    members = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
    shares = np.resize(shares, len(members))
    drawn = [
        random.choice(stratum_rows, max(round(size * share / shares.sum()), 2))
        for stratum_rows, share in zip(members, shares, strict=True)
    ]
    weight = [
        np.full(len(rows), len(stratum_rows) / len(rows))
        for rows, stratum_rows in zip(drawn, members, strict=True)
    ]
    rows = np.concatenate(drawn)
    return rows, {"weight": np.concatenate(weight), "strata": strata[rows]}


def strata_by_verdict(mail, size, random):
    """Sample three flagged messages for each one that was not."""
    return _stratified(_first_label(mail.verdicts[0]), [1, 3], size, random)


def strata_by_truth(mail, size, random):
    """Sample three good messages for each spam."""
    return _stratified(_first_label(mail.truth), [3, 1], size, random)


def strata_by_score(mail, size, random):
    """Sample equally from four bands of the score, of which the middle two are narrow."""
    return _stratified(np.digitize(_ranks(mail), [0.4, 0.55, 0.7]), [1], size, random)


@cache
def _starts(mail):
    """Return the first row of each campaign, and then the number of rows."""
    return np.flatnonzero(np.diff(mail.campaign, prepend=-1, append=-1))


def _campaign_rows(mail, campaigns):
    """Return the campaigns' rows, and for each row the index of the draw that it came from."""
    starts = _starts(mail)
    sizes = starts[campaigns + 1] - starts[campaigns]
    draw = np.repeat(np.arange(len(campaigns)), sizes)
    place_in_campaign = np.arange(len(draw)) - (sizes.cumsum() - sizes)[draw]
    return starts[campaigns][draw] + place_in_campaign, draw


def _campaign_count(mail, size):
    return round(size * mail.campaign[-1] / len(mail.truth))


def clusters(mail, size, random):
    """Sample whole campaigns, each with the same probability."""
    rows, draw = _campaign_rows(
        mail, random.integers(mail.campaign[-1] + 1, size=_campaign_count(mail, size))
    )
    return rows, {"cluster": draw}


def weighted_clusters(mail, size, random):
    """Sample whole campaigns, those with a suspect first message up to five times as often."""
    chance = 1 + 4 * _ranks(mail)[_starts(mail)[:-1]]
    campaigns = random.choice(len(chance), _campaign_count(mail, size), p=chance / chance.sum())
    rows, draw = _campaign_rows(mail, campaigns)
    return rows, {"cluster": draw, "weight": (chance.mean() / chance[campaigns])[draw]}


def all_three(mail, size, random):
    """Sample whole campaigns with weights, stratified by their first message's verdict."""
    first = _first_label(mail.verdicts[0])[_starts(mail)[:-1]]
    campaigns, how = _stratified(first, [1, 2], _campaign_count(mail, size), random)
    rows, draw = _campaign_rows(mail, campaigns)
    return rows, {"cluster": draw} | {name: values[draw] for name, values in how.items()}


DESIGNS = (plain, weights, strata_by_verdict, strata_by_truth, strata_by_score, clusters, all_three)


def samples(mail, design, size, how_many, seed=0):
    """Yield samples, each as keyword arguments for `compare`."""
    random = np.random.default_rng([seed, size])
    for _ in range(how_many):
        rows, options = design(mail, size, random)
        columns = {"verdict": mail.verdicts, "score": mail.scores}
        given = {
            role: dict(zip("ab", x[:, rows], strict=True))
            for role, x in columns.items()
            if x is not None
        }
        yield {"truth": mail.truth[rows], **given, **options, **mail.options}


def of_one_filter(sample):
    """Return a sample without its second filter, as keyword arguments for `evaluate`."""
    return {name: x["a"] if isinstance(x, dict) else x for name, x in sample.items()}
