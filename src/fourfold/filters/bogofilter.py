"""bogofilter in bulk mode: one process reads file names, and answers each with a line."""

import os
import subprocess
import weakref
from functools import cached_property
from typing import IO

from fourfold.errors import format_option
from fourfold.filters.adapter import (
    AdapterConfig,
    FilterDownError,
    ScanError,
    unreadable_reply_error,
)
from fourfold.filters.command import CommandAdapter
from fourfold.filters.processes import read_output
from fourfold.products.scan import Scan
from fourfold.products.scanners.bogofilter import BULK_MODE, parse_bulk_reply
from fourfold.sources.disk.paths import as_path
from fourfold.sources.mail.envelope import Envelope


class BogofilterAdapter(CommandAdapter):
    """Runs bogofilter on the user's word list or, when training, on a scratch one."""

    learns = True

    def __init__(self, setup: AdapterConfig) -> None:
        super().__init__(setup)
        user_database = as_path(setup.target)
        self._database = setup.folder if setup.training else user_database
        # -C while training: a configuration file can name word lists, which must stay untouched.
        program = ("bogofilter", "-C") if setup.training else ("bogofilter",)
        self._command = (*program, "-d", str(self._database))
        self._file = setup.folder / f"message-{id(self)}"
        self._bulk: subprocess.Popen[bytes] | None = None

    def check(self) -> None:
        if self.setup.training:
            # Training on no input creates an empty word list.
            self._run((*self._command, "-n"), b"")
        elif not (self.setup.target and any(self._database.glob("wordlist*"))):
            remedy = f"{format_option('train')} makes a scratch one"
            raise FilterDownError(f"there is no word list in {self.setup.target!r}; {remedy}")
        self.version = self._run(("bogofilter", "-V"), b"").split()[2].decode()

    @cached_property
    def _message_file(self) -> IO[bytes]:
        file = self._file.open("wb")
        weakref.finalize(self, file.close)
        return file

    def scan(self, message: bytes, envelope: Envelope) -> Scan:
        # Emptying the file first would make ext4 wait for the disk, and a new one costs more too.
        self._message_file.seek(0)
        self._message_file.truncate(self._message_file.write(message))
        if self._bulk is None or self._bulk.poll() is not None:
            self._bulk = self._children.start(
                (*self._command, *BULK_MODE), subprocess.PIPE, subprocess.DEVNULL
            )
        assert self._bulk.stdin and self._bulk.stdout
        try:
            self._bulk.stdin.write(os.fsencode(self._file) + b"\n")
            line = read_output(self._bulk.stdout, self.deadline(), one_line=True)
        except BrokenPipeError:
            line = b""
        except TimeoutError:
            self._children.end()
            raise
        scan = parse_bulk_reply(line)
        if scan is None:
            self._children.end()
            raise unreadable_reply_error(line) if line else ScanError("crashed")
        return scan

    def _finish_bulk(self) -> None:
        if self._bulk and self._bulk.poll() is None:
            self._bulk.communicate(timeout=self.setup.timeout)

    def train(self, message: bytes, truth: str) -> None:
        assert self.setup.training
        # The bulk process holds the word list open, so it must end first.
        self._finish_bulk()
        self._run((*self._command, "-s" if truth == "spam" else "-n"), message)
