"""What did users rescue from junk, and what did they report? These are lower bounds, not rates."""

from dataclasses import replace

import numpy as np
import polars as pl

from fourfold.analyses.inputs import deciding_roles, refuse_dropping
from fourfold.analyses.measuring.inspection import find_mistakes
from fourfold.analyses.measuring.labelling import FilingLabelling
from fourfold.analyses.measuring.mistakes import Counted, ErrorAnalysis, Filing
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.options.settings import Settings
from fourfold.sources.source import ExtraColumns, Source
from fourfold.tally.rows import Categorical, Rows
from fourfold.tally.tally import Tally

_KINDS = ("messages", "rescued", "reported")
_MOST_NAMED = 1000


def _as_filed(rows: Rows, about: pl.DataFrame) -> Rows:
    truth = Categorical(("ham", "spam"), (about["filed"] == "junk").cast(pl.Int8).to_numpy())
    return replace(rows, labels={**rows.labels, "truth": truth})


def _summed(marks: pl.DataFrame, name: pl.Expr) -> pl.DataFrame:
    named = marks.select(name.alias("name"), *_KINDS).group_by("name").sum()
    if named["name"].dtype != pl.List:
        return named
    return named.explode("name")


def _counted(parts: list[pl.DataFrame], key: str) -> Counted:
    if not parts:
        return {}
    totals = pl.concat(parts).drop_nulls().group_by("name").sum()
    wrong = pl.col("rescued") + pl.col("reported")
    # By count alone, the list would open with rules that hit all mail and mean nothing.
    ordered = totals.sort(-(wrong**2) / pl.col("messages") if key == "rule" else -wrong, "name")
    if key == "account":
        kept = ordered
    else:
        kept = ordered.filter(wrong > 0).head(_MOST_NAMED)
    return {row.pop("name"): row for row in kept.iter_rows(named=True)}


def _filed(source: Source, name: str, roles: list[str], settings: Settings) -> ClassifierResult:
    columns = {"account": pl.col("account"), "sender": pl.col("sender_domain")}
    parts: dict[str, list[pl.DataFrame]] = {"account": [], "sender": [], "rule": []}
    tally, flagged, details = None, 0, ErrorAnalysis()
    for about, batch in source.batches({name: roles}, ExtraColumns.ALL):
        rows = _as_filed(batch[name], about)
        with source.placing_errors(name):
            part = ClassifierResult.of(
                Tally.of(rows), replace(settings, labels=("spam", "ham")), name=name
            )
        is_flagged, in_junk = (
            part.resolver.outcomes(rows).verdict == 0,
            part.resolver.truth(rows) == 0,
        )
        wrong = {"fp": is_flagged & ~in_junk, "fn": in_junk & ~is_flagged}
        marks = about.with_columns(messages=1, rescued=wrong["fp"], reported=wrong["fn"])
        marks = marks.cast(dict.fromkeys(_KINDS, pl.Int64))
        if f"{name}_rules" in about:
            columns["rule"] = pl.col(f"{name}_rules").str.split(" ").list.unique()
        for key, column in columns.items():
            parts[key].append(_summed(marks, column))
        if settings.mistakes:
            listed = {k: find_mistakes(part, rows, about, k, each) for k, each in wrong.items()}
            details = details.merged(ErrorAnalysis(listed), settings.mistakes, settings.sign)
        tally = part.tally if tally is None else tally + part.tally
        flagged += int(np.count_nonzero(is_flagged))
    assert tally is not None
    by_account, by_sender, by_rule = (_counted(own, key) for key, own in parts.items())
    filing = Filing(
        accounts=source.accounts,
        **{kind: sum(each[kind] for each in by_account.values()) for kind in _KINDS},
        flagged=flagged,
        by_account=by_account,
        by_sender=by_sender,
        by_rule=by_rule,
    )
    return ClassifierResult.of(
        tally, settings, name=name, details=details, labelling=FilingLabelling(filing)
    )


def measure_filing(source: Source, settings: Settings) -> dict[str, ClassifierResult]:
    refuse_dropping(settings)
    wanted = deciding_roles(source, settings)
    return {name: _filed(source, name, roles, settings) for name, roles in wanted.items()}
