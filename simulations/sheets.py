"""Review sheets on a million messages resampled from the demo's data.

`python -m simulations.sheets` prints how wide the intervals are, by the sheet's focus and hint.
"""

from functools import cache
from itertools import product
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import fourfold as ff
from fourfold.analyses.compare.comparison import SCORES
from fourfold.stats.designs import strata
from fourfold.stats.designs.review import ReviewDesign
from fourfold.stats.estimate import MetricEvaluator
from fourfold.stats.registry import find_measure
from fourfold.tally.tally import Counts
from simulations import truths
from simulations.tables import holds, worst

_KEYS = ("sensitivity", "ppv", "npv", "fpr", "fp_share", "prevalence")
_THRESHOLDS = {"spamassassin": 5, "rspamd": 6}
_MESSAGES = 1_000_000
_SHOWN = ("fpr", "sensitivity")
HINTS = {"90% right": 0.9, "99% right": 0.99, "useless": 0.5}


@cache
def _population(name, spam_share):
    """Return the truths and verdicts, sorted by the score's distance from the threshold."""
    rows, random = pl.read_csv(SCORES, infer_schema_length=None), np.random.default_rng(7)
    is_spam = (rows["truth"] == "spam").to_numpy()
    chance = np.where(is_spam, spam_share / is_spam.sum(), (1 - spam_share) / (~is_spam).sum())
    drawn = random.choice(len(rows), _MESSAGES, p=chance)
    truth, above = is_spam[drawn], rows[f"{name}_score"].to_numpy()[drawn] - _THRESHOLDS[name]
    order = np.argsort(np.abs(above), kind="stable")
    return truth[order], above[order] >= 0


def _hint(kind, truth, flagged, random):
    """Simulate a hint column. A misleading one copies most of the filter's errors and adds more."""
    chance = random.random(len(truth))
    if kind == "misleading":
        return np.where(chance < 0.9, flagged, truth) ^ (random.random(len(truth)) < 0.05)
    return np.zeros_like(truth) if kind is None else truth ^ (chance > HINTS[kind])


def _bands(truth, flagged, hint, labels, focus, random):
    """Yield each stratum's verdict, size, error count and label count."""
    shares = strata.allocate_labels_by_verdict(
        labels, int((~flagged).sum()), int(flagged.sum()), focus
    )
    for side, share in zip((False, True), shares, strict=True):
        kinds = [truth[(flagged == side) & (hint == value)] != side for value in np.unique(hint)]
        allocation = strata.allocate_labels(share, list(map(len, kinds)))
        for wrong, allocated in zip(kinds, allocation, strict=True):
            start = 0
            for size, drawn in strata.draw_stratified_sample(
                np.arange(len(wrong), dtype=float), allocated, random
            ):
                yield side, size, wrong[start : start + size].sum(), len(drawn)
                start += size


def _review(bands, random):
    """Draw how many errors each stratum's labels find, and return the estimates."""
    marked = [
        strata.Stratum(side, size, labels, random.hypergeometric(errors, size - errors, labels))
        for side, size, errors, labels in bands
    ]
    design = ReviewDesign(marked, 0)
    evaluator = MetricEvaluator(counts=Counts(**design.tables[0]._asdict()), design=design)
    return {key: evaluator.estimate(find_measure(key)) for key in _KEYS}


def reviews(name, spam_share, labels, focus, hint, samples):
    """Return each measure's coverage and mean width. Focus "simple" is a simple random sample."""
    (truth, flagged), random = _population(name, spam_share), np.random.default_rng(8)
    whole = truths.of_table(*truths.count_cells(truth, flagged))
    if focus == "simple":
        drawn = random.integers(len(truth), size=(samples, labels))
        runs = [ff.evaluate(truth[some], flagged[some]) for some in drawn]
    else:
        hints = _hint(hint, truth, flagged, random)
        bands = list(_bands(truth, flagged, hints, labels, focus, random))
        runs = [_review(bands, random) for _ in range(samples)]
    return {
        key: (
            np.mean([holds(run[key], whole[key]) for run in runs]),
            np.mean([run[key].high - run[key].low for run in runs]),
        )
        for key in _KEYS
    }


def sheets(samples, grid=None):
    """SpamAssassin and rspamd, 70% and 10% spam, 300 and 1,000 labels.

    Return each measure's lowest coverage over the grid, whose cases are arguments of `reviews`.
    """
    grid = grid or product(_THRESHOLDS, (0.7, 0.1), (300, 1000), [None], [None])
    results = [reviews(*case, samples) for case in grid]
    return worst([{key: covered for key, (covered, _) in each.items()} for each in results])


def aimed_sheets(samples):
    """The same filters and mail, 600 labels, either focus, and a good, useless or false hint."""
    hints = ("99% right", "useless", "misleading")
    return sheets(samples, product(_THRESHOLDS, (0.7, 0.1), [600], ("lost", "missed"), hints))


def tuned(name, spam_share, hint, focus, samples, budget=0.02):
    """Return how often a threshold from 600 labels breaks its budget, and how often one exists."""
    rows, random = pl.read_csv(SCORES, infer_schema_length=None), np.random.default_rng(9)
    is_spam, score = (rows["truth"] == "spam").to_numpy(), rows[f"{name}_score"].to_numpy()
    chance = np.where(is_spam, spam_share / is_spam.sum(), (1 - spam_share) / (~is_spam).sum())
    rates = []
    for _ in range(samples):
        drawn = random.choice(len(rows), 20_000, p=chance)
        truth, flagged = is_spam[drawn], score[drawn] >= _THRESHOLDS[name]
        stream = pl.DataFrame({"score": score[drawn], "verdict": flagged}).with_row_index("id")
        hinted = stream.with_columns(hint=_hint(hint, truth, flagged, random))
        with TemporaryDirectory() as folder:
            ff.sample(hinted, size=600, output=f"{folder}/s.csv", focus=focus, strata="hint")
            sheet = pl.read_csv(f"{folder}/s.csv")
        sheet = sheet.with_columns(truth=truth[sheet["id"].to_numpy()])
        cut = ff.tune(data=stream, truth_from=sheet, budget=f"fpr={budget}").threshold
        rates.append(np.nan if cut is None else np.mean(score[~is_spam] >= cut))
    return np.mean(np.array(rates) > budget), np.mean(~np.isnan(rates))


def tuned_sheets(samples):
    """A threshold for fpr=2% from 600 labels: the same filters and mail, a good or false hint."""
    grid = product(_THRESHOLDS, (0.7, 0.1), ("90% right", "misleading"), ["lost"])
    return worst([{"budget kept": 1 - tuned(*case, samples)[0]} for case in grid])


if __name__ == "__main__":
    ways = [("simple", None), (None, None), *product(("lost", "missed"), (None, *HINTS))]
    titles = " | ".join(f"`{key}`, {name}" for key in _SHOWN for name in _THRESHOLDS)
    print(f"| Sample | Hint | {titles} |")
    print("|---|---|--:|--:|--:|--:|")
    for focus, hint in ways:
        found = [reviews(name, 0.7, 600, focus, hint, 300) for name in _THRESHOLDS]
        title = {"simple": "a simple sample", None: "a sheet"}.get(focus, f"`--focus {focus}`")
        widths = (f"{each[key][1] * 100:.2f}" for key in _SHOWN for each in found)
        print(f"| {title} | {hint or ''} | {' | '.join(widths)} |", flush=True)
