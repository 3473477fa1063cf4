"""The messages of a review in their order, and where their labels go."""

from collections.abc import Collection
from pathlib import Path
from typing import Protocol

from fourfold.sources.sheets.answers import EditableSheet
from fourfold.sources.source import ListedClasses


class Deck(Protocol):
    """Messages by position. A later one may depend on the answers before it."""

    path: Path
    classes: ListedClasses

    def __len__(self) -> int:
        """The number of messages that are expected."""

    def deal(self, at: int) -> dict[str, str] | None:
        """Return a message's cells, as in a sheet, or None past the last one."""

    def list_cells(self, column: str) -> Collection[str]:
        """Return a column's cells for all the messages that may be dealt next."""

    @property
    def truths(self) -> dict[int, str]:
        """The class of each labelled message, by its position."""

    def write_label(self, at: int, truth: str | None) -> None: ...


class SheetDeck:
    """The rows of a review sheet, in the order that they had when it was opened."""

    def __init__(self, sheet: EditableSheet) -> None:
        self.sheet, self.path, self.classes = sheet, sheet.path, sheet.classes
        self._keys = list(sheet.rows)
        self._cells = [row.cells for row in sheet.rows.values()]

    def __len__(self) -> int:
        return len(self._keys)

    def deal(self, at: int) -> dict[str, str] | None:
        return self._cells[at] if at < len(self) else None

    def list_cells(self, column: str) -> Collection[str]:
        return [cells.get(column, "") for cells in self._cells]

    @property
    def truths(self) -> dict[int, str]:
        labels = enumerate(map(self.sheet.truths.get, self._keys))
        return {at: truth for at, truth in labels if truth is not None}

    def write_label(self, at: int, truth: str | None) -> None:
        self.sheet.write_label(self._keys[at], truth)
