import pytest
from hypothesis import given
from hypothesis import strategies as st

from fourfold.render import numbers


@pytest.mark.parametrize(
    ("share", "shown"),
    [(0, "0%"), (1, "100%"), (0.7218, "72.2%"), (0.99902, "99.90%"), (0.999976, "99.998%")],
)
def test_a_percentage_has_more_decimals_near_100(share, shown):
    assert numbers.format_percent(share) == shown


@given(st.integers(1, 14), st.integers(1, 9))
def test_rounding_never_reaches_zero_or_one(power, digit):
    tiny = digit / 10**power
    for share in (tiny, 1 - tiny):
        assert 0 < float(numbers.format_percent(share).removesuffix("%")) < 100
        assert 0 < float(numbers.format_number(share)) < 1


@given(st.floats(allow_nan=False))
def test_an_exact_number_reads_back(value):
    assert float(numbers.format_exact(value)) == value
