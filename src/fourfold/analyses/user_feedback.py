"""Count the messages that users rescued from junk or reported as spam.

Users do not move every misclassified message, so the counts are lower bounds on the false positives
and false negatives, and give no error rate.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from fourfold.analyses.inputs import refuse_dropping, verdict_roles
from fourfold.analyses.measuring.inspection import find_mistakes
from fourfold.analyses.measuring.labelling import FilingLabelling
from fourfold.analyses.measuring.mistakes import ErrorAnalysis, Filing, FilingBreakdown
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.options.settings import Settings
from fourfold.sources.source import ExtraColumns, Source
from fourfold.tally.rows import Categorical, Rows
from fourfold.tally.tally import Tally

_COUNT_COLUMNS = ("messages", "rescued", "reported")
_MAX_BREAKDOWN_ROWS = 1000


def _label_by_folder(rows: Rows, metadata: pl.DataFrame) -> Rows:
    """Return the rows labelled spam if they are in the junk folder, and ham otherwise."""
    truth = Categorical(("ham", "spam"), (metadata["filed"] == "junk").cast(pl.Int8).to_numpy())
    return replace(rows, labels={**rows.labels, "truth": truth})


def _sum_by(indicators: pl.DataFrame, key: pl.Expr) -> pl.DataFrame:
    """Sum the count columns by `key`. A list-valued key counts towards each of its items."""
    totals = indicators.select(key.alias("name"), *_COUNT_COLUMNS).group_by("name").sum()
    if totals["name"].dtype != pl.List:
        return totals
    return totals.explode("name")


def _merge_breakdown(parts: list[pl.DataFrame], key: str) -> FilingBreakdown:
    """Merge per-batch totals by account, sender or rule, and sort them worst first."""
    if not parts:
        return {}
    totals = pl.concat(parts).drop_nulls().group_by("name").sum()
    errors = pl.col("rescued") + pl.col("reported")
    if key == "rule":
        # Rank by count times rate, or uninformative rules that hit all mail would come first.
        sort_key = -(errors**2) / pl.col("messages")
    else:
        sort_key = -errors
    ordered = totals.sort(sort_key, "name")
    if key == "account":
        kept = ordered
    else:
        kept = ordered.filter(errors > 0).head(_MAX_BREAKDOWN_ROWS)
    return {row.pop("name"): row for row in kept.iter_rows(named=True)}


def _measure_filter_filing(
    source: Source, name: str, roles: list[str], settings: Settings
) -> ClassifierResult:
    """Compare one filter's verdicts with the folders that the messages are now in."""
    columns = {"account": pl.col("account"), "sender": pl.col("sender_domain")}
    parts: dict[str, list[pl.DataFrame]] = {"account": [], "sender": [], "rule": []}
    tally, flagged, details = None, 0, ErrorAnalysis()
    for metadata, batch in source.batches({name: roles}, ExtraColumns.ALL):
        rows = _label_by_folder(batch[name], metadata)
        with source.locate_errors(name):
            batch_result = ClassifierResult.from_tally(
                Tally.from_rows(rows), replace(settings, labels=("spam", "ham")), name=name
            )
        # Class 0 is spam, because it comes first in `labels` above.
        is_flagged = batch_result.resolver.outcomes(rows).verdict == 0
        in_junk = batch_result.resolver.truth(rows) == 0
        error_masks = {"fp": is_flagged & ~in_junk, "fn": in_junk & ~is_flagged}
        indicators = metadata.with_columns(
            messages=1, rescued=error_masks["fp"], reported=error_masks["fn"]
        )
        indicators = indicators.cast(dict.fromkeys(_COUNT_COLUMNS, pl.Int64))
        if f"{name}_rules" in metadata:
            columns["rule"] = pl.col(f"{name}_rules").str.split(" ").list.unique()
        for key, column in columns.items():
            parts[key].append(_sum_by(indicators, column))
        if settings.mistakes:
            mistakes = {
                error_type: find_mistakes(batch_result, rows, metadata, error_type, mask)
                for error_type, mask in error_masks.items()
            }
            details = details.merged(ErrorAnalysis(mistakes), settings.mistakes, settings.sign)
        tally = batch_result.tally if tally is None else tally + batch_result.tally
        flagged += int(np.count_nonzero(is_flagged))
    assert tally is not None
    by_account, by_sender, by_rule = (
        _merge_breakdown(frames, key) for key, frames in parts.items()
    )
    filing = Filing(
        accounts=source.accounts,
        **{kind: sum(counts[kind] for counts in by_account.values()) for kind in _COUNT_COLUMNS},
        flagged=flagged,
        by_account=by_account,
        by_sender=by_sender,
        by_rule=by_rule,
    )
    return ClassifierResult.from_tally(
        tally, settings, name=name, details=details, labelling=FilingLabelling(filing)
    )


def measure_filing(source: Source, settings: Settings) -> dict[str, ClassifierResult]:
    """Return each filter's counts of rescued and reported messages, by filter name."""
    refuse_dropping(settings)
    roles_by_filter = verdict_roles(source, settings)
    return {
        name: _measure_filter_filing(source, name, roles, settings)
        for name, roles in roles_by_filter.items()
    }
