"""Prints the manual's table of coverage: python -m simulations [NAME...]"""

import sys
import warnings

import fourfold as ff
from simulations import campaigns, pairs, scores, sheets, tables

SAMPLES = {
    tables.proportions: None,
    tables.fourfold_table: 2000,
    tables.projected: 1000,
    tables.many_classes: 2000,
    scores.curves: 1000,
    scores.budgets: 2000,
    pairs.equal_filters: 1000,
    pairs.unequal_filters: 1000,
    campaigns.campaigns: 2000,
    sheets.sheets: 1000,
}

warnings.simplefilter("ignore", ff.FourfoldWarning)
print("| Simulation | Samples | Worst case, in percent |\n|---|--:|---|")
for simulate, samples in SAMPLES.items():
    if simulate.__name__ in sys.argv[1:] or not sys.argv[1:]:
        found = ", ".join(f"{key} {share * 100:.1f}" for key, share in simulate(samples).items())
        setting = " ".join(simulate.__doc__.split())
        print(f"| **{simulate.__name__}**. {setting} | {samples or ''} | {found} |", flush=True)
