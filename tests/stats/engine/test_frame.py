"""The variance of a sum, under strata and clusters."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fourfold.stats.engine.frame import SamplingFrame


def make_frame(seed, *, clustered):
    random = np.random.default_rng(seed)
    stratum = np.repeat([0, 1], 60)
    cluster = np.where(np.arange(120) % 6 < 3 * clustered, np.arange(120) // 6 + 1, 0)
    copies, weight = random.integers(1, 4, 120), random.uniform(1, 5, 120)
    return SamplingFrame(copies, weight, stratum, cluster, {"a": 0, "b": 1}), random


@given(st.integers(0, 10**6), st.booleans())
def test_the_variance_is_n_times_that_of_each_stratums_unit_totals(seed, clustered):
    frame, random = make_frame(seed, clustered=clustered)
    values, expected = random.normal(size=120), 0
    for rows in (slice(60), slice(60, None)):
        terms, copies, cluster = (
            x[rows] for x in (values * frame.weight, frame.copies, frame.cluster)
        )
        totals = [(terms * copies)[cluster == each].sum() for each in set(cluster) - {0}]
        totals += np.repeat(terms, copies * (cluster == 0)).tolist()
        expected += len(totals) * np.var(totals, ddof=1)
    assert frame.variance(values) == pytest.approx(expected)


@given(st.integers(0, 10**6), st.booleans())
def test_merging_rows_by_cell_keeps_both_variances(seed, clustered):
    frame, random = make_frame(seed, clustered=clustered)
    cell, by_cell = random.integers(-1, 3, 120), np.append(random.normal(size=3), 0)
    merged, merged_cell = frame.merge_by_cell(cell, 3)
    assert len(merged_cell) < 120
    for variance in (SamplingFrame.variance, SamplingFrame.unclustered_variance):
        assert variance(merged, by_cell[merged_cell]) == pytest.approx(
            variance(frame, by_cell[cell])
        )
