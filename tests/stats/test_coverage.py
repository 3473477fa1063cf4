"""Each default 95% interval covers the truth in at least 94% of samples when errors are rare."""

from itertools import product

import pytest
from scipy.stats import binom

from simulations import coverage, tables
from simulations.designs import DESIGNS

RARE_ERROR_CASES = [(500, 0.0005, 0.001), (2000, 0.002, 0.01)]


def find_undercovered(shares):
    assert shares
    return {key: share for key, share in shares.items() if share < 0.94}


@pytest.mark.parametrize("case", RARE_ERROR_CASES)
def test_binary_intervals_reach_nominal_coverage(case):
    assert not find_undercovered(tables.fourfold_table(150, [case]))


def test_projected_intervals_reach_nominal_coverage():
    assert not find_undercovered(tables.projected(150, RARE_ERROR_CASES[1:]))


@pytest.mark.parametrize("case", [(3, 500, 0.002), (10, 500, 0.03)])
def test_multiclass_intervals_reach_nominal_coverage(case):
    assert not find_undercovered(tables.many_classes(150, [case]))


def test_only_wilson_and_jeffreys_intervals_undercover():
    assert find_undercovered(tables.proportions()).keys() == {"wilson", "jeffreys"}


@pytest.mark.parametrize(
    ("name", "design"),
    [
        *product(["rare errors"], DESIGNS),
        ("12 classes, 3 seldom given", DESIGNS[-1]),
        ("6 grades, with probabilities", DESIGNS[0]),
        ("8 labels an item", DESIGNS[-1]),
    ],
    ids=lambda value: getattr(value, "__name__", None),
)
def test_every_measure_and_difference_is_covered_under_every_design(name, design):
    samples = 10
    found = coverage.coverage(name, design, 300, samples)
    too_few = binom.ppf(0.001, samples, 0.95) / samples
    assert len(found) > 25
    assert {key: each.coverage for key, each in found.items() if each.coverage < too_few} == {}
