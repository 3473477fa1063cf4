"""Input files that can be read more than once."""

import shutil
import signal
import sys
from datetime import date
from pathlib import Path
from typing import Any

from fourfold.errors import InputError, format_option
from fourfold.options.parsers import PathName
from fourfold.sources.disk.packing import PACKED, open_bytes, report_damage
from fourfold.sources.disk.paths import ScratchFile, require_existing

STANDARD_INPUT = "-"
# The bytes with which binary tables start. A locked .xlsx workbook is an OLE file, as .xls is.
PARQUET_MAGIC, ZIP_MAGIC, OLE_MAGIC = b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def _let_ctrl_c_through() -> None:
    """Let Ctrl-C interrupt a blocked read, which Polars' signal handler would restart."""
    if hasattr(signal, "siginterrupt"):
        signal.siginterrupt(signal.SIGINT, True)


class InputFile:
    """A file that can be read repeatedly.

    Pipes, standard input and compressed files are first copied to a temporary file. `path` is where
    the content is, and `given` is the path that the user named.
    """

    def __init__(self, given: PathName) -> None:
        self.name = "standard input" if given == STANDARD_INPUT else str(given)
        self.given = self.path = Path(given) if given == STANDARD_INPUT else require_existing(given)
        if given == STANDARD_INPUT:
            _let_ctrl_c_through()
            self._copy(sys.stdin.buffer)
        elif self.path.is_dir():
            remedy = (
                f"Name a table, or give folders of mail with {format_option('ham')} and "
                f"{format_option('spam')}."
            )
            raise InputError("this is a folder", remedy, self.name)
        elif not self.path.is_file():
            _let_ctrl_c_through()
            with self.path.open("rb") as pipe:
                self._copy(pipe)
        self.path = self.path.absolute()  # or Polars would expand a leading ~
        if self.start.startswith(PACKED):
            with report_damage(self.name), open_bytes(self.path) as packed:
                self._copy(packed)

    def _copy(self, stream: Any) -> None:
        scratch = ScratchFile()
        with scratch.path.open("wb") as copy:
            shutil.copyfileobj(stream, copy)
        self._scratch, self.path = scratch, scratch.path

    @property
    def modified_at(self) -> float:
        return (self.given if self.given.is_file() else self.path).stat().st_mtime

    @property
    def modified_on(self) -> date:
        """The file's own day. A syslog line has no year, and gets the latest that is not after."""
        return date.fromtimestamp(self.modified_at)

    @property
    def start(self) -> bytes:
        """The first 64 bytes, for detecting the format."""
        with self.path.open("rb") as file:
            return file.read(64)
