from fourfold.stats.proportions import METHODS
from tests.support import close, reference


@reference("binomial")
def test_intervals_agree_with_statsmodels(case):
    limits = METHODS[case["kind"].replace("_", "-")](**case["input"])
    assert limits == close((case["expected"]["lower"], case["expected"]["upper"]))
