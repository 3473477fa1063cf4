"""The annotators' agreement with each other, and the classifier's with them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fourfold.labels.classes import Classes
from fourfold.labels.resolver import DROPPED, LabelResolver
from fourfold.labels.sampling import encode_samples
from fourfold.labels.votes import name_vote, parse_votes
from fourfold.stats.agreement import make_alpha_statistic, measure_disagreement
from fourfold.stats.differences import Difference
from fourfold.stats.engine.pairs import compare_paired
from fourfold.stats.engine.samples import EncodedSamples
from fourfold.stats.engine.statistic import METHOD, Statistic
from fourfold.stats.engine.tables import make_mean_statistic
from fourfold.stats.estimate import Estimate
from fourfold.tally.rows import DESIGN_ROLES, ITEM_ROLE, VOTES_ROLE, Categorical, Floats, Ints, Rows

_NO_PAIRS = Estimate(undefined_because="no item has two votes")
_ONE_CLASS = Estimate(undefined_because="every vote is for the same class")


@dataclass(frozen=True)
class Agreement:
    """Agreement on the `items` that have at least two votes.

    `disputed` counts those whose votes differ, and `ties` those that have no majority, and so no
    truth. `alpha` is Krippendorff's. `between_annotators` is how often two annotators agree, and
    `with_annotators` how often the classifier agrees with one. `difference` is the second less the
    first.
    """

    items: int
    disputed: int
    ties: int
    alpha: Estimate
    between_annotators: Estimate
    with_annotators: Estimate | None = None
    difference: Difference | None = None


def _tabulate(tallies: Sequence[Counter[str]]) -> tuple[list[str], Floats]:
    names = sorted({name for tally in tallies for name in tally})
    table = [[tally[name] for name in names] for tally in tallies]
    return names, np.array(table, float).reshape(len(tallies), len(names))


def count_votes_for_verdicts(resolver: LabelResolver, rows: Rows) -> tuple[Floats, Floats]:
    """Return how many votes each row's verdict got, or NaN if it is left out, and all its votes."""
    column, classes = rows.labels[VOTES_ROLE], resolver.classes.names
    names, table = _tabulate(list(map(parse_votes, column.labels)))
    is_binary = set(names) <= {"spam", "ham"}
    index = {name: at for at, name in enumerate(names)}
    columns = np.array([*(index.get(name_vote(n, is_binary=is_binary), -1) for n in classes), -1])
    verdict = resolver.outcomes(rows).verdict
    votes = np.pad(table, ((0, 0), (0, 1)))[column.codes, columns[verdict]]
    return np.where(verdict == DROPPED, np.nan, votes), table.sum(1)[column.codes]


def _encode_items(resolver: LabelResolver, rows: Rows, kind: Ints) -> tuple[EncodedSamples, Ints]:
    """Return the rows on their sampling frame, ties too. Only rows of one `kind` are merged."""
    same = Categorical(("item",), np.zeros(len(rows), np.intp))
    kinds = Categorical(tuple(map(str, range(kind.max() + 1))), kind)
    design = {role: column for role, column in rows.labels.items() if role in DESIGN_ROLES}
    bare = Rows({"truth": same, "kind": kinds, **design}, None, rows.counts, rows.weight)
    classes = Classes(("item",), {"truth": {"item": 0}})
    plain = LabelResolver(classes, replace(resolver.settings, threshold=None))
    [cases], source_rows = encode_samples([(plain, bare)], apart_by="kind")
    return cases, source_rows


def _estimate_complement(disagreement: Statistic, level: float) -> Estimate:
    low, high = disagreement.limits(level)
    return Estimate(value=1 - disagreement.value, low=1 - high, high=1 - low, method=METHOD)


def _count_items(rows: Rows, votes: Floats) -> tuple[int, int, int]:
    """Return the numbers of all items, of disputed ones and of ties."""
    copies = rows.copies
    if ITEM_ROLE in rows.labels:  # Each run repeats an item's votes.
        copies = np.zeros(len(rows), np.int64)
        copies[np.unique(rows.labels[ITEM_ROLE].codes, return_index=True)[1]] = 1
    most = votes.max(1, keepdims=True)
    is_disputed, is_tied = (votes > 0).sum(1) > 1, (votes == most).sum(1) > 1
    return int(copies.sum()), int(copies @ is_disputed), int(copies @ is_tied)


def measure_agreement(resolver: LabelResolver, rows: Rows, *, has_verdicts: bool) -> Agreement:
    """Measure the agreement in rows that have votes, under their sampling design."""
    _, table = _tabulate(list(map(parse_votes, rows.labels[VOTES_ROLE].labels)))
    rows = rows.take((table.sum(1)[rows.labels[VOTES_ROLE].codes] > 1) & (rows.mass > 0))
    if not len(rows):
        return Agreement(0, 0, 0, _NO_PAIRS, _NO_PAIRS)
    codes, level = rows.labels[VOTES_ROLE].codes.astype(np.int64), resolver.settings.level
    for_verdict, sizes = np.full((2, len(rows)), np.nan)
    if has_verdicts:
        for_verdict, sizes = count_votes_for_verdicts(resolver, rows)
    pattern = codes * (table.max() + 2) + np.nan_to_num(for_verdict + 1)
    cases, chosen = _encode_items(resolver, rows, np.unique(pattern, return_inverse=True)[1])
    votes, alpha = table[codes[chosen]], _ONE_CLASS
    if np.count_nonzero(votes.sum(0)) > 1:
        statistic = make_alpha_statistic(cases, votes)
        low, high = statistic.limits(level)
        alpha = Estimate(value=statistic.value, low=low, high=high, method=METHOD)
    apart = measure_disagreement(votes)
    between = _estimate_complement(make_mean_statistic(cases, apart, 1), level)
    found = Agreement(*_count_items(rows, table[codes]), alpha, between)
    against = 1 - (for_verdict / sizes)[chosen]
    if np.isnan(against).all():
        return found
    # Both are taken over the same items: those whose verdict is not left out.
    ours = make_mean_statistic(cases, against, 1)
    theirs = make_mean_statistic(cases, np.where(np.isnan(against), np.nan, apart), 1)
    return replace(
        found,
        with_annotators=_estimate_complement(ours, level),
        difference=compare_paired(theirs, ours, level),
    )
