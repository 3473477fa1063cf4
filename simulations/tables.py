"""Coverage on plain rows where errors are very rare, or the classes very many.

Each simulation draws confusion matrices for every case of a grid, and returns each measure's lowest
coverage. The first line of its docstring is its title in the printed table.
"""

from collections import Counter
from itertools import product

import numpy as np
from scipy.stats import binom

import fourfold as ff
from fourfold.stats.proportions import METHODS
from fourfold.stats.registry import find_measure
from simulations import truths


def holds(estimate, truth):
    """Return whether the interval covers the truth. An undefined measure counts as covered."""
    return estimate.value is None or bool(estimate.low - 1e-12 <= truth <= estimate.high + 1e-12)


def worst(coverages):
    """Return each key's lowest coverage among several cases."""
    return {key: min(coverage[key] for coverage in coverages) for key in coverages[0]}


def proportions(_samples=None):
    """Enumerated exactly: 500 to 10,000 messages, rates of 0.05% to 10%.

    Nothing is drawn, and the keys are the interval methods.
    """
    coverage = {}
    for method, limits in METHODS.items():
        coverage[method] = 1
        for n in (500, 2000, 10_000):
            seen = np.arange(n // 5)
            low, high = np.array([limits(x, n, 0.95) for x in seen]).T
            for rate in np.geomspace(0.0005, 0.1, 200):
                covered = binom.pmf(seen, n, rate) @ ((low <= rate) & (rate <= high))
                coverage[method] = min(coverage[method], covered)
    return coverage


def _binary_coverage(ham, fpr, miss_rate, prevalence, samples):
    """Draw tables that are one third spam, and return each measure's coverage at `prevalence`."""

    def shares(spam):
        return np.array(
            [spam * (1 - miss_rate), (1 - spam) * fpr, spam * miss_rate, (1 - spam) * (1 - fpr)]
        )

    truth = truths.of_table(*shares(prevalence or 1 / 3))
    if prevalence:
        keys = [key for key in truth if find_measure(key).moves_with_prevalence]
    else:  # `proportions` covers the shares
        keys = [key for key in truth if not find_measure(key).is_share]
    covered = Counter()
    for tp, fp, fn, tn in np.random.default_rng(1).multinomial(ham * 1.5, shares(1 / 3), samples):
        sample = ff.from_counts(tp=tp, fp=fp, fn=fn, tn=tn, prevalence=prevalence)
        covered.update({key: holds(sample[key], truth[key]) for key in keys})
    return {key: covered[key] / samples for key in keys}


def fourfold_table(samples, grid=None, prevalence=None):
    """500 to 10,000 ham, fpr 0.05% to 1%, sensitivity 90% to 99.9%."""
    grid = grid or product((500, 10_000), (0.0005, 0.01), (0.1, 0.001))
    return worst([_binary_coverage(*case, prevalence, samples) for case in grid])


def projected(samples, grid=None):
    """The same, projected onto 90% spam."""
    return fourfold_table(samples, grid, prevalence=0.9)


def _multiclass_coverage(classes, items, error_rate, samples):
    random = np.random.default_rng(2)
    sizes = 1 / np.arange(1, classes + 1) ** 0.5
    matrix = random.dirichlet(np.ones(classes), classes) * error_rate
    matrix = (matrix + np.eye(classes) * (1 - error_rate)) * sizes[:, None] / sizes.sum()
    truth, verdict = np.indices(matrix.shape).reshape(2, -1)
    true_values = truths.of_classes(truth, verdict, matrix.ravel())
    covered = Counter()
    for counts in random.multinomial(items, matrix.ravel(), samples):
        sample = ff.evaluate(truth, verdict, count=counts)
        covered.update({key: holds(sample[key], true_values[key]) for key in true_values})
    return {key: covered[key] / samples for key in true_values}


def many_classes(samples, grid=None):
    """3 to 50 classes of uneven size, 500 or 5,000 items, 0.2% to 20% wrong."""
    grid = grid or product((3, 10, 50), (500, 5000), (0.002, 0.03, 0.2))
    return worst([_multiclass_coverage(*case, samples) for case in grid])
