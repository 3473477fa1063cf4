import numpy as np
import pytest

import fourfold as ff


@pytest.mark.parametrize("counts", [(1022, 1, 394, 3133), (8, 2, 3, 7), (26, 30, 40, 25)])
def test_the_lattice_puts_the_limits_where_a_million_draws_do(counts):
    random = np.random.default_rng(0)

    def draw_youden(pads):
        tp, fp, fn, tn = (random.gamma(n, size=10**6) for n in np.add(counts, pads))
        return tp / (tp + fn) - fp / (fp + tn)

    cells = dict(zip(("tp", "fp", "fn", "tn"), counts, strict=True))
    with_more_errors, with_more_hits = draw_youden((0, 1, 1, 0)), draw_youden((1, 0, 0, 1))
    for level in (0.95, 0.999):
        found, tail = ff.from_counts(**cells, level=level)["youden"], (1 - level) / 2
        assert np.mean(with_more_errors < found.low) == pytest.approx(tail, rel=0.25)
        assert np.mean(with_more_hits > found.high) == pytest.approx(tail, rel=0.25)
