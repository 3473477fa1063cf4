"""A short run of the simulation of clustered mail, which must fail on any of its targets."""

import pytest

from simulations import clusters


@pytest.mark.filterwarnings("ignore::fourfold.FourfoldWarning")
@pytest.mark.parametrize(
    "name", ["Heavy tails", "Copies, up to 20", "rspamd by domain", "All three"]
)
def test_intervals_cover_and_are_narrow_and_tests_have_power(name):
    # With 60 samples, a share of 5% has a standard error of 3 points.
    assert clusters.simulate(name, 60).find_shortfalls(slack=0.07) == []
