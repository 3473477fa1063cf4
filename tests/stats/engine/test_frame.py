"""The multipliers of a stratified sample keep each stratum's variance."""

import numpy as np
import pytest

from fourfold.stats.engine.frame import SamplingFrame


def test_rescaling_within_a_stratum_takes_none_of_its_variance_away():
    # Within a stratum of n, Dirichlet weights of shape a have the variance (n - 1) / (na + 1).
    # The unbiased variance of a mean needs that to be 1, so a must be 1 - 2 / n.
    stratum = np.repeat([0, 1], [10, 20])
    ones = np.ones(30, np.int64)
    frame = SamplingFrame(ones, np.ones(30), stratum, 0 * ones, {"a": 0, "b": 1})
    for pool, size in enumerate((10, 20)):
        shape = frame.blocks.shape[frame.blocks.pool == pool]
        assert (size - 1) / (shape.sum() + 1) == pytest.approx(1)
