"""Safe writing of the output files that the user names.

Writes are atomic, and never replace an input or a file that holds someone's labels.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING

from fourfold.errors import InputError, format_list, quote
from fourfold.options.parsers import PathName
from fourfold.sources.disk.paths import as_path, atomic_write

if TYPE_CHECKING:
    import polars as pl

TABLE_FORMATS, SHEET_FORMATS = (".csv", ".parquet"), (".csv", ".xlsx")
_MAY_HOLD_LABELS = {*TABLE_FORMATS, *SHEET_FORMATS, ".json"}


@dataclass(frozen=True)
class Output:
    """A file to write, in the format given by its extension.

    A new `private` file (one with subjects or addresses) gets mode 600. An `exclusive` output never
    replaces an existing file.
    """

    given: PathName
    formats: Collection[str]
    inputs: Sequence[Path] = ()
    private: bool = False
    exclusive: bool = False

    @property
    def path(self) -> Path:
        return as_path(self.given)

    @property
    def format(self) -> str:
        return self.path.suffix.lower()

    def check_name(self) -> None:
        """Raise if the path is unusable. Call this before any slow work."""
        path, place = self.path, str(self.given)
        if self.format not in self.formats:
            cause = f"the extension {quote(path.suffix)} does not name a format"
            raise InputError(cause, f"End the name in one of {format_list(self.formats)}.", place)
        if not path.parent.is_dir():
            raise InputError("its folder does not exist", "Make the folder first.", place)
        if self.exclusive and path.exists():
            cause = "this file exists, and a sheet is never overwritten"
            raise InputError(cause, "Choose another name.", place)
        for source in self.inputs:
            if path.resolve() == source.resolve() or _is_same_file(path, source):
                raise InputError("this is an input", "Write the output somewhere else.", place)
            if source.is_dir() and source.resolve() in path.resolve().parents:
                cause = f"this is inside the input {source}"
                raise InputError(cause, "Write the output somewhere else.", place)

    def check(self, rows: "pl.LazyFrame | None" = None) -> None:
        """Check the name, and raise if the file holds labels that the new `rows` would lose."""
        self.check_name()
        if self.format in _MAY_HOLD_LABELS and self.path.is_file():
            from fourfold.sources.stored_labels import refuse_to_lose_labels  # it loads Polars

            refuse_to_lose_labels(self.path, rows, str(self.given))

    @contextmanager
    def open(self, rows: "pl.LazyFrame | None" = None) -> Iterator[IO[bytes]]:
        """Run `check`, and open the file for an atomic write."""
        self.check(rows)
        with (
            atomic_write(self.path, private=self.private, exclusive=self.exclusive) as partial,
            partial.open("wb") as file,
        ):
            yield file

    def write_table(self, rows: "pl.LazyFrame", *, for_people: bool = False) -> None:
        """Write `rows`. With `for_people`, a CSV file gets the byte-order mark for Excel."""
        with self.open(rows) as file:
            if self.format == ".xlsx":
                from fourfold.sources.tables.workbook import write_workbook

                write_workbook(rows.collect(), file)
            else:
                from fourfold.sources.tables.writing import write_table

                write_table(rows, file, self.format, for_people=for_people)


def _is_same_file(path: Path, other: Path) -> bool:
    """Return whether two paths name the same file, allowing for hard links and letter case."""
    other = Path("/dev/stdin") if other == Path("-") else other
    return path.exists() and other.exists() and path.samefile(other)
