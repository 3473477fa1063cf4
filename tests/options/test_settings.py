from decimal import Decimal

import pytest

import fourfold as ff
from fourfold.options import parsers
from fourfold.options.settings import INTERVALS
from fourfold.stats.proportions import METHODS


def test_every_interval_that_is_offered_exists():
    assert set(INTERVALS) == {*METHODS, "delong"}


def test_a_result_keeps_no_data_in_its_settings():
    settings = ff.evaluate([1, 0], [1, 0], by=["a", "b"], level="90%").settings
    assert settings.level == 0.9
    assert settings.truth is None
    assert settings.by is None
    assert settings.given == {}


@pytest.mark.parametrize(
    ("written", "share"),
    [
        ("1:250,000", "0.000004"),
        ("1/250,000", "0.000004"),
        ("1 : 250 000", "0.000004"),
        ("1 in 1 million", "0.000001"),
        ("One in a Million", "0.000001"),
        ("1 in 2.5 million", "0.0000004"),
        ("3 per million", "0.000003"),
        ("2 out of 10,000", "0.0002"),
        ("1 in every 400k", "0.0000025"),
    ],
)
def test_a_rate_is_parsed_in_vendor_notations(written, share):
    assert parsers.parse_one_in(written, "") == Decimal(share)
    lost = ff.audit(fp_rate=written).readings["fpr"].lost_per_10000
    assert lost == pytest.approx((0, float(share) * 10_000))


@pytest.mark.parametrize("written", ["1 in 0", "1 in 250.000", "1 in", "3 in 2", "1 in a few"])
def test_an_ambiguous_rate_is_rejected(written):
    with pytest.raises(ff.InputError):
        ff.audit(fp_rate=written)
