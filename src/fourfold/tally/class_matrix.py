"""Matrices with one column per class: scores, or multilabel indicators."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fourfold.errors import InputError, format_list


def indicator_matrix(rows: Any, columns: Any, shape: tuple[int, int]) -> Any:
    """Return a sparse Boolean matrix that is True at the given coordinates."""
    from scipy import sparse

    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape)


@dataclass(frozen=True)
class ClassMatrix:
    """A matrix of shape (samples, classes), with a label for each column."""

    labels: tuple[str, ...]
    values: Any  # scores in an array, or sets of labels in a sparse matrix of Booleans

    @property
    def is_scores(self) -> bool:
        return isinstance(self.values, np.ndarray)

    def take(self, rows: Any) -> "ClassMatrix":
        return ClassMatrix(self.labels, self.values[rows])

    def remap(self, place: Mapping[str, int], labels: Sequence[str]) -> "ClassMatrix":
        """Return a matrix with columns `labels`, moving each old column to index `place[label]`.

        Columns absent from `place` are dropped, and columns with the same target are added.
        """
        old = [at for at, label in enumerate(self.labels) if label in place]
        new = [place[self.labels[at]] for at in old]
        if old == new and len(old) == len(labels) == len(self.labels):
            return ClassMatrix(tuple(labels), self.values)
        if not self.is_scores:
            moves = indicator_matrix(old, new, (len(self.labels), len(labels)))
            return ClassMatrix(tuple(labels), self.values @ moves)
        values = np.zeros((len(self.values), len(labels)), self.values.dtype)
        for source, target in zip(old, new, strict=True):
            values[:, target] += self.values[:, source]
        return ClassMatrix(tuple(labels), values)

    def reindex(self, labels: Sequence[str]) -> "ClassMatrix":
        """Return the matrix reindexed to these labels, with zeros for any that it lacks."""
        return self.remap({label: at for at, label in enumerate(labels)}, labels)

    def __add__(self, other: "ClassMatrix") -> "ClassMatrix":
        if self.is_scores:
            if set(self.labels) != set(other.labels):
                cause = (
                    f"some rows have scores for {format_list(self.labels)}, and others for "
                    f"{format_list(other.labels)}"
                )
                raise InputError(cause, "Give all rows a score for the same classes.")
            return ClassMatrix(
                self.labels, np.vstack([self.values, other.reindex(self.labels).values])
            )
        from scipy import sparse

        labels = tuple(dict.fromkeys(self.labels + other.labels))
        return ClassMatrix(
            labels,
            sparse.vstack([matrix.reindex(labels).values for matrix in (self, other)], "csr"),
        )
