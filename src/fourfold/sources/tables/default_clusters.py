"""The clusters that mail gets by default: its senders' domains, or finer ones if those are few."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import polars as pl

from fourfold.errors import InputError, Note, format_option, quote
from fourfold.labels.vocabulary import fold_label
from fourfold.sources.about import COPIES, COPY_KEY_PREFIX
from fourfold.sources.plan import ReadPlan
from fourfold.sources.tables.cells import as_series, read_labels, to_categorical
from fourfold.sources.tables.cluster_keys import (
    COPIES_ROLE,
    DAY,
    DOMAIN,
    SENDER,
    SUBJECT,
    ClusterKey,
    KeysByTruth,
)
from fourfold.sources.tables.columns import find_key_column
from fourfold.sources.tables.joining import make_class_key
from fourfold.sources.tables.part import TablePart
from fourfold.sources.tables.table import COUNT_COLUMN
from fourfold.tally.rows import DOMAIN_ROLE, MIN_CLUSTERS

_STEPS = (DOMAIN, SENDER, SUBJECT)


def set_copies_apart(part: TablePart) -> TablePart:
    """Give the copies of a message their own role, so that they stay together in any clusters.

    A table of mail lists them in its `campaign` column, unless the user has filled that in. An
    empty column is taken the same way, so that it does not switch the default off.
    """
    table, slices = part.table, dict(part.columns.slices)
    column = table.header.find(COPIES) if table.header.find("sender_domain") else None
    if not column:
        return part
    cells = table.distinct({"cell": column})["cell"].cast(pl.String).drop_nulls()
    if not (cells.str.starts_with(COPY_KEY_PREFIX) | (cells == "")).all():
        return part
    if slices.get("cluster") == column:
        del slices["cluster"]
    return replace(part, columns=replace(part.columns, slices=slices | {COPIES_ROLE: column}))


class _Spread(NamedTuple):
    """How one class's messages fall into clusters."""

    clusters: int
    messages: int  # Those that are in one.


def _measure_spread(
    parts: Sequence[TablePart], key: ClusterKey, plan: ReadPlan
) -> tuple[dict[str, _Spread], dict[str, str]]:
    """Return each class's spread under a key, and the class of each truth as it is written."""
    frames = []
    for part in parts:
        column = find_key_column(part.table.header, key)
        rows = part.table.distinct(
            {"truth": part.columns.truth} | ({"key": column} if column else {})
        )
        truth = read_labels(rows["truth"], partial(part.table.locate, part.columns.truth))
        keys = as_series(key.read(to_categorical(rows["key"]))) if column else None
        folded = as_series(truth.renamed(fold_label))
        frames.append(pl.select(truth=folded, key=pl.lit(keys, pl.String), n=rows[COUNT_COLUMN]))
    rows = pl.concat(frames)
    # Sets of labels have no one class, so they are taken together.
    classes = pl.lit("all") if plan.multi_label else make_class_key(rows["truth"], plan)
    rows = rows.with_columns(name=classes).with_columns(pl.col("name").fill_null(""))
    has_key = pl.col("key").is_not_null()
    spreads = rows.group_by("name").agg(
        pl.col("key").drop_nulls().n_unique(), pl.col("n").filter(has_key).sum()
    )
    by_class = {name: _Spread(*spread) for name, *spread in spreads.iter_rows()}
    return by_class, dict(rows.select("truth", "name").unique().sort("truth").iter_rows())


def _describe_step_down(truth: str, n_domains: int, key: ClusterKey | None) -> Note:
    how = f"clustered by {key.name}" if key else "taken as independent"
    text = (
        f"The messages labelled {quote(truth)} come from fewer than {MIN_CLUSTERS} domains "
        f"({n_domains}), so they are {how}. The intervals say nothing of mail from other domains."
    )
    return Note("few-domains", text, "warning")


def _choose_keys(parts: Sequence[TablePart], plan: ReadPlan) -> tuple[KeysByTruth, list[Note]]:
    """Return the coarsest key that gives each class enough clusters, by truth, and any warnings."""
    by_domain, class_of = _measure_spread(parts, DOMAIN, plan)
    chosen: dict[str, ClusterKey] = {}
    for key in _STEPS:
        if len(chosen) < len(by_domain):
            spreads = by_domain if key is DOMAIN else _measure_spread(parts, key, plan)[0]
            enough = (name for name, spread in spreads.items() if spread.clusters >= MIN_CLUSTERS)
            chosen = dict.fromkeys(enough, key) | chosen
    notes = []
    for name, spread in sorted(by_domain.items()):
        # Nothing is lost where no two messages share a domain, or where the rows have no label.
        if name and chosen.get(name) is not DOMAIN and spread.clusters < spread.messages:
            truth = next(truth for truth, its_class in class_of.items() if its_class == name)
            notes.append(_describe_step_down(truth, spread.clusters, chosen.get(name)))
    return {truth: chosen.get(name) for truth, name in class_of.items()}, notes


def require_key_values(parts: Sequence[TablePart], key: ClusterKey) -> None:
    """Raise InputError if the key that the user named is empty in every row."""
    for part in parts:
        if key.role not in part.columns.slices:  # It is a column of the user's own.
            return
        column = part.columns.slices[key.role]
        cells = part.table.distinct({"cell": column}, ["cell"] if key is DAY else ())["cell"]
        if key.read(to_categorical(cells)).used() != [None]:
            return
    cause = f"no row has a {key.name}"
    raise InputError(cause, "Name another key, or leave this out.", format_option("cluster"))


def cluster_by_sender(
    parts: Sequence[TablePart], plan: ReadPlan
) -> tuple[list[TablePart], list[Note]]:
    """Return the parts with their default clusters, if they have a `sender_domain`, and notes."""
    if not any(part.table.header.find("sender_domain") for part in parts):
        return list(parts), []
    keys_by_truth, notes = _choose_keys(parts, plan)
    all_have_domains = all(part.table.header.find("sender_domain") for part in parts)
    clustered = []
    for part in parts:
        keys = (key for key in _STEPS if key in keys_by_truth.values())
        found = {key.role: find_key_column(part.table.header, key) for key in keys}
        if all_have_domains:
            found[DOMAIN_ROLE] = part.table.header.find("sender_domain")
        slices = part.columns.slices | {role: column for role, column in found.items() if column}
        columns = replace(part.columns, slices=slices, cluster_keys=keys_by_truth)
        clustered.append(replace(part, columns=columns))
    return clustered, notes
