"""Each default 95% interval covers the truth in at least 94% of samples when errors are rare."""

import pytest

from simulations import tables

RARE = [(500, 0.0005, 0.001), (2000, 0.002, 0.01)]


def too_low(coverage):
    assert coverage
    return {key: share for key, share in coverage.items() if share < 0.94}


@pytest.mark.parametrize("case", RARE)
def test_the_fourfold_table(case):
    assert not too_low(tables.fourfold_table(1000, [case]))


def test_projections():
    assert not too_low(tables.projected(500, RARE[1:]))


@pytest.mark.parametrize("case", [(3, 500, 0.002), (10, 500, 0.03)])
def test_many_classes(case):
    assert not too_low(tables.many_classes(1000, [case]))


def test_proportions_and_that_the_usual_methods_would_fail():
    assert too_low(tables.proportions()).keys() == {"wilson", "jeffreys"}
