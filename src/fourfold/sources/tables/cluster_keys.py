"""The ways to tell which messages belong together, and the clusters that they give."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from fourfold.labels.vocabulary import MISSING, fold_label
from fourfold.products.cleaning import strip_subject_tags
from fourfold.sources.senders import find_registered_domain, parse_sender_domain
from fourfold.sources.tables.names import DATE_NAMES, SENDER_NAMES
from fourfold.tally.rows import DOMAIN_ROLE, Categorical, Label

COPIES_ROLE = "cluster of copies"
_REPLY_PREFIX = re.compile(r"^(?:\s*(?:re|fwd?|aw|wg|sv)\s*:)+", re.IGNORECASE)


def _to_domain(cell: str) -> str | None:
    return parse_sender_domain(cell) if "@" in cell else find_registered_domain(cell)


def _to_subject(cell: str) -> str:
    """Drop a filter's tag, reply prefixes and numbers, which vary within one mailing."""
    subject = _REPLY_PREFIX.sub("", strip_subject_tags(cell))
    return re.sub(r"\d+", "#", subject).strip()


class ClusterKey(NamedTuple):
    """A word that the `cluster` option takes in place of a column's name."""

    name: str
    columns: tuple[str, ...]  # The first of these that the table has is read.
    noun: str  # What the answer calls one cluster.
    normalize: Callable[[str], str | None] = str

    @property
    def role(self) -> str:
        return f"cluster by {self.name}"

    def read(self, cells: Categorical) -> Categorical:
        def convert(label: Label) -> Label:
            text = fold_label(label)
            return None if text in MISSING else self.normalize(text) or None

        return cells.renamed(convert)


DOMAIN = ClusterKey("domain", SENDER_NAMES, "sender", _to_domain)
SENDER = ClusterKey("sender", ("sender_hash", "sender", "from"), "sender")
SUBJECT = ClusterKey("subject", ("subject",), "subject", _to_subject)
DAY = ClusterKey("day", DATE_NAMES, "day")
CLUSTER_KEYS = {key.name: key for key in (DOMAIN, SENDER, SUBJECT, DAY)}
KeysByTruth = Mapping[str, ClusterKey | None]


def _join_copies(cluster: Categorical, copies: Categorical) -> Categorical:
    """Put all copies of a message in one cluster: one of theirs, or else a new one."""
    is_copy = copies.lookup(bool) > 0
    if not is_copy.any():
        return cluster
    labels = (*cluster.labels, *copies.labels)
    # Of several clusters the first by name wins, so that the order of the rows does not matter.
    named = sorted((label, code) for code, label in enumerate(cluster.labels) if label)
    choices = np.array([*(code for _, code in named), -1])
    rank = np.full(len(cluster.labels), len(named))
    rank[choices[:-1]] = np.arange(len(named))
    first = np.full(len(copies.labels), len(named))
    np.minimum.at(first, copies.codes, rank[cluster.codes])
    own = len(cluster.labels) + np.arange(len(first))
    joined = np.where(first < len(named), choices[first], own)
    codes = np.where(is_copy, joined[copies.codes], cluster.codes)
    return Categorical(labels, codes).renamed(lambda label: label)


def combine_cluster_columns(
    labels: Mapping[str, Categorical], keys_by_truth: KeysByTruth | None
) -> dict[str, Categorical]:
    """Return the label columns, with those that bear on clusters made one column "cluster".

    Without `keys_by_truth`, there is at most one key, and it applies to every row.
    """
    labels, truth = dict(labels), labels["truth"]
    if DOMAIN_ROLE in labels:
        labels[DOMAIN_ROLE] = DOMAIN.read(labels[DOMAIN_ROLE])
    keys = [key for key in CLUSTER_KEYS.values() if key.role in labels]
    copies = labels.pop(COPIES_ROLE, None)
    if not (keys or copies):
        return labels
    cluster = labels.get("cluster", Categorical((None,), np.zeros(len(truth.codes), np.intp)))
    for key in keys:
        column = key.read(labels.pop(key.role))
        applies = np.array(
            [
                keys_by_truth is None or keys_by_truth.get(fold_label(t)) == key
                for t in truth.labels
            ],
            bool,
        )
        cluster = cluster.replaced_by(column, applies[truth.codes])
    return labels | {"cluster": _join_copies(cluster, copies) if copies else cluster}
