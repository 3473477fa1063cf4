import numpy as np
import pytest
from scipy.stats import binom

import fourfold as ff
from fourfold.stats import paired
from fourfold.stats.differences import holm_adjust
from tests.support import close, reference, reference_columns


@reference("comparisons", "holm")
def test_holm_agrees_with_statsmodels(case):
    assert holm_adjust(case["input"]["p"]) == close(case["expected"]["adjusted"])


@reference("roc", "delong_paired")
def test_paired_delong_agrees_with_proc(case):
    columns, expected = reference_columns(case), case["expected"]
    scores = {name: columns[name] for name in case["input"]["scores"]}
    test = ff.compare(columns["truth"], score=scores, interval="delong").pairs[0].tests["auc"]
    assert test.difference == close(expected["difference"])
    if expected["lower"] == expected["upper"]:  # pROC claims certainty here, and we claim nothing
        assert test.low is None
    else:
        assert [test.low, test.high, test.p] == close(
            [expected[k] for k in ("lower", "upper", "p")]
        )


@pytest.fixture(scope="module")
def mid_p_rejects():
    """Whether the test rejects at 5%, for each pair of discordant counts below 130."""
    return np.array([[paired.mcnemar_mid_p(b, c) <= 0.05 for b in range(130)] for c in range(130)])


@pytest.mark.parametrize("mean", [1, 5, 20, 60])
def test_the_exact_size_of_mid_p_is_within_five_percent(mid_p_rejects, mean):
    chance = binom.pmf(np.arange(130), 10_000, mean / 10_000)
    assert chance @ mid_p_rejects @ chance <= 0.05
