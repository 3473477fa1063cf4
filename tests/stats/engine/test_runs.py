import numpy as np
import pytest

from fourfold.stats.engine.bounds import t_quantile
from fourfold.stats.engine.runs import Variance


@pytest.mark.parametrize("runs", [2, 3, 5])
@pytest.mark.parametrize("ratio", [3, 10, 30])
def test_a_few_runs_still_cover_however_much_they_vary(runs, ratio):
    random, misses = np.random.default_rng(0), []
    for _ in range(4000):
        seen = Variance(ratio * random.chisquare(runs - 1) / (runs - 1), runs - 1)
        total = Variance(1, 1000).plus(seen)
        error = random.normal(0, np.sqrt(1 + ratio))
        misses.append(abs(error) > t_quantile(total.dof, 0.025) * np.sqrt(total.value))
    assert 0.03 < np.mean(misses) < 0.07
