"""Summarise a server's mail without labels: outcomes by day, rules, senders and users' moves.

Users do not move every misclassified message, so their moves are lower bounds on the false
positives and false negatives, and give no error rate.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from fourfold.analyses.inputs import refuse_dropping, verdict_roles
from fourfold.analyses.measuring.labelling import NoLabels
from fourfold.analyses.measuring.mistakes import ErrorAnalysis, Mistake
from fourfold.analyses.measuring.outcomes import Breakdown, Digest, Filing, Suspect
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.analyses.suspects.mail import read_sent
from fourfold.analyses.suspects.ranking import MOST_MESSAGES, Ranking, describe_suspects, list_mail
from fourfold.labels.vocabulary import OUTCOMES, classify_outcome
from fourfold.options.settings import Settings
from fourfold.sources.source import Source, Stream
from fourfold.sources.stream.assembling import with_empty_columns
from fourfold.sources.tables.cells import split_rule_lists, to_categorical
from fourfold.tally.rows import Categorical, Rows
from fourfold.tally.tally import Tally

_FILING = ("messages", "rescued", "reported")
_MOST_WITH_MOVES, _MOST_LISTED = 1000, 100
_ROLES = ("verdict", "score", "rules")
_SUSPECTS, _MOST_TO_READ = 3, 20_000
_OUTCOME = pl.Enum(OUTCOMES)


def _select_filter(stream: Stream, name: str, source: Source) -> pl.LazyFrame:
    """Return the rows with one filter's verdict, score and rules, without other filters' mail."""
    rows = with_empty_columns(stream.rows, ["subject", *(f"{name}_{role}" for role in _ROLES)])
    rows = rows.rename({f"{name}_{role}": role for role in _ROLES})
    others = (f"{other}_verdict" for other in source.filters if other != name)
    if columns := [column for column in others if column in rows.collect_schema()]:
        is_anothers = pl.coalesce(map(pl.selectors.by_name, columns)).is_not_null()
        rows = rows.filter(
            pl.coalesce("verdict", pl.col("score").cast(pl.String)).is_not_null() | ~is_anothers
        )
    return rows.with_columns(pl.col("score").cast(pl.Float64, strict=False))


def _resolve_verdicts(
    rows: pl.LazyFrame, source: Source, name: str, settings: Settings
) -> tuple[ClassifierResult, pl.LazyFrame]:
    """Return a result that has no truths, and the rows with `is_flagged` and `outcome`."""
    keys = ["verdict"] if settings.threshold is None else ["verdict", "score"]
    kinds = rows.group_by(keys).len().collect(engine="streaming")
    verdicts = to_categorical(kinds["verdict"])
    names = source.map_labels(verdicts.used())
    verdicts = verdicts.renamed(lambda label: names.get(label, label))
    labels = {"truth": Categorical(("ham",), np.zeros(len(kinds), np.int8))}
    if settings.threshold is None:
        counted = Rows(labels | {"verdict": verdicts}, counts=kinds["len"].to_numpy().astype(int))
    else:
        counted = Rows(labels, kinds["score"].to_numpy(), kinds["len"].to_numpy().astype(int))
    with source.locate_errors(name):
        result = ClassifierResult.from_tally(
            Tally.from_rows(counted), replace(settings, labels=("spam", "ham")), name=name
        )
    are_flagged = result.resolver.outcomes(counted).verdict == 0  # Spam comes first in `labels`.
    outcomes = [
        classify_outcome(verdicts.labels[code], is_flagged=is_flagged)
        for code, is_flagged in zip(verdicts.codes, are_flagged, strict=True)
    ]
    meanings = kinds.select(keys).with_columns(
        is_flagged=are_flagged, outcome=pl.Series(outcomes, dtype=_OUTCOME)
    )
    rows = rows.join(meanings.lazy(), keys, "left", nulls_equal=True, maintain_order="left")
    # Whatever the verdict said, a message that lies in a folder was accepted.
    accepted = (
        pl.when("is_flagged")
        .then(pl.lit("junked", _OUTCOME))
        .otherwise(pl.lit("delivered", _OUTCOME))
    )
    outcome = pl.when(pl.col("filed").is_null()).then("outcome").otherwise(accepted)
    return replace(result, settings=settings.without_data()), rows.with_columns(outcome=outcome)


def _mark(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Add a column for each thing that is counted."""
    filed, is_flagged = pl.col("filed"), pl.col("is_flagged")
    is_scanned = pl.col("verdict").is_not_null() | pl.col("score").is_not_null()
    is_filed = filed.is_in(["inbox", "junk"]).fill_null(False)
    return rows.with_columns(
        **{outcome: pl.col("outcome") == outcome for outcome in OUTCOMES},
        flagged=is_flagged,
        stored=pl.col("folder").is_not_null(),
        is_filed=is_filed,
        filed_flagged=is_filed & is_flagged,
        rescued=is_flagged & filed.eq_missing("inbox"),
        reported=~is_flagged & is_scanned & filed.eq_missing("junk"),
    )


def _sum_by(rows: pl.LazyFrame, key: str, *counts: str) -> pl.DataFrame:
    sums = rows.group_by(name=key).agg(pl.sum(*counts).cast(pl.Int64), all=pl.len().cast(pl.Int64))
    return sums.collect(engine="streaming")


def _sum_by_rule(rows: pl.LazyFrame, *counts: str) -> pl.DataFrame:
    """Sum over each rule's hits. A stream's rules are separated by spaces, and may have points."""
    hits = rows.select(pl.col("rules").str.split(" "), *counts).explode("rules")
    totals = _sum_by(hits, "rules", *counts)
    names = split_rule_lists(pl.col("name")).list.first()
    return totals.with_columns(names).group_by("name").sum()


def _to_breakdown(
    totals: pl.DataFrame, order: pl.Expr | None = None, most: int | None = None, **columns: str
) -> Breakdown:
    """Return the named counts by name, highest `order` first."""
    totals = totals.drop_nulls("name").sort(*([] if order is None else [-order]), "name")
    rows = totals.slice(0, most).select(pl.col("name").cast(pl.String), **columns)
    return {row.pop("name"): row for row in rows.iter_rows(named=True)}


def _break_down_moves(totals: pl.DataFrame, order: pl.Expr, most: int | None = None) -> Breakdown:
    return _to_breakdown(
        totals, order, most, messages="is_filed", rescued="rescued", reported="reported"
    )


def _make_digest(rows: pl.LazyFrame, accounts: int) -> Digest:
    of_filing = ("is_filed", "rescued", "reported")
    by_day = _sum_by(rows, "date", *OUTCOMES, *of_filing, "stored", "filed_flagged")
    by_sender = _sum_by(rows, "sender_domain", *of_filing, "flagged", "rejected")
    by_rule = _sum_by_rule(rows, *of_filing, "flagged")
    by_account = _sum_by(rows.filter("is_filed"), "account", *of_filing)
    totals = by_day.drop("name").sum().row(0, named=True)
    moved, flagged = pl.col("rescued") + pl.col("reported"), pl.col("flagged")
    filing = Filing(
        accounts=accounts,
        messages=totals["is_filed"],
        rescued=totals["rescued"],
        reported=totals["reported"],
        flagged=totals["filed_flagged"],
        by_account=_break_down_moves(by_account, moved),
        by_sender=_break_down_moves(by_sender.filter(moved > 0), moved, _MOST_WITH_MOVES),
        # Rank by count times rate, or uninformative rules that hit all mail would come first.
        by_rule=_break_down_moves(
            by_rule.filter(moved > 0), moved**2 / pl.col("is_filed"), _MOST_WITH_MOVES
        ),
    )
    hits = {"flagged": "flagged", "messages": "all"}
    return Digest(
        outcomes={outcome: totals[outcome] for outcome in OUTCOMES},
        filing=filing,
        stored=totals["stored"],
        by_day=_to_breakdown(
            by_day, None, None, **{name: name for name in (*OUTCOMES, *_FILING[1:])}
        ),
        rules=_to_breakdown(by_rule, flagged**2 / pl.col("all"), _MOST_LISTED, **hits),
        senders=_to_breakdown(
            by_sender.filter(flagged > 0), flagged, _MOST_LISTED, rejected="rejected", **hits
        ),
    )


def _list_moved(rows: pl.LazyFrame, settings: Settings) -> ErrorAnalysis:
    """Return the rescued and reported messages, those furthest from the threshold first."""
    mistakes = {}
    for kind, column, truth, verdict in (
        ("fp", "rescued", "ham", "spam"),
        ("fn", "reported", "spam", "ham"),
    ):
        score = pl.col("score") * settings.sign
        moved = rows.filter(column).sort(
            score, descending=kind == "fp", nulls_last=True, maintain_order=True
        )
        listed = moved.head(settings.mistakes).select("id", "score", "subject", "place").collect()
        mistakes[kind] = [Mistake(truth=truth, verdict=verdict, **row) for row in listed.to_dicts()]
    return ErrorAnalysis(mistakes)


def _find_suspects(source: Source, name: str, settings: Settings) -> list[Suspect]:
    """Return the likeliest losses. The text is read only where that takes a few seconds."""
    messages = list_mail(source, name, settings)
    if not messages["flagged"].any():
        return []
    reads_text = len(messages) <= _MOST_TO_READ
    sent = read_sent(source.stream, reads_folders=reads_text)
    lost = Ranking(messages, sent, reads_text=reads_text).rank_groups().filter("flagged")
    return describe_suspects(lost.filter(pl.col("chance") > 0.5).head(_SUSPECTS))


def digest_filters(source: Source, settings: Settings) -> dict[str, ClassifierResult]:
    """Return a result with a digest, and with no rates, for each filter of a server's mail."""
    stream, results = source.stream, {}
    assert stream
    refuse_dropping(settings)
    for name in verdict_roles(source, settings):
        result, rows = _resolve_verdicts(
            _select_filter(stream, name, source), source, name, settings
        )
        rows = _mark(rows)
        details = _list_moved(rows, settings) if settings.mistakes else ErrorAnalysis()
        digest = _make_digest(rows, stream.accounts)
        if not stream.has_labels and digest.messages <= MOST_MESSAGES:
            digest = replace(digest, suspects=_find_suspects(source, name, settings))
        results[name] = replace(result, labelling=NoLabels(), digest=digest, details=details)
    return results
