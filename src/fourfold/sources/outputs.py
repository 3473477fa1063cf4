"""The one way in which a file that the user named is written.

No output replaces an input, or a file that holds someone's labels. It appears whole or not at all.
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
    """A file to write, in the format that its name ends in.

    A new `private` file, which is one with subjects or addresses, gets mode 600. An `exclusive` one
    replaces no file at all.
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
        """Refuse a name that will not do. Call this early, so that it costs no waiting."""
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
            if path.resolve() == source.resolve() or _are_one_file(path, source):
                raise InputError("this is an input", "Write the output somewhere else.", place)
            if source.is_dir() and source.resolve() in path.resolve().parents:
                cause = f"this is inside the input {source}"
                raise InputError(cause, "Write the output somewhere else.", place)

    def check(self, rows: "pl.LazyFrame | None" = None) -> None:
        """Also refuse to replace labels. The output's own `rows` tell which ones it keeps."""
        self.check_name()
        if self.format in _MAY_HOLD_LABELS and self.path.is_file():
            from fourfold.sources.stored_labels import refuse_to_lose_labels  # it loads Polars

            refuse_to_lose_labels(self.path, rows, str(self.given))

    @contextmanager
    def open(self, rows: "pl.LazyFrame | None" = None) -> Iterator[IO[bytes]]:
        self.check(rows)
        with (
            atomic_write(self.path, private=self.private, exclusive=self.exclusive) as partial,
            partial.open("wb") as file,
        ):
            yield file

    def write_table(self, rows: "pl.LazyFrame", *, for_people: bool = False) -> None:
        with self.open(rows) as file:
            if self.format == ".xlsx":
                from fourfold.sources.tables.workbook import write_workbook

                write_workbook(rows.collect(), file)
            else:
                from fourfold.sources.tables.writing import write_table

                write_table(rows, file, self.format, for_people=for_people)


def _are_one_file(path: Path, other: Path) -> bool:
    """A hard link, or another letter case on some disks, is the same file under another name."""
    other = Path("/dev/stdin") if other == Path("-") else other
    return path.exists() and other.exists() and path.samefile(other)
