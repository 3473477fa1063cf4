"""One call of a command: its settings and then its answer, printed, saved and ended on."""

import os
import sys
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import typer

from fourfold.analyses.findings import Findings
from fourfold.analyses.inputs import list_input_paths, validate_options
from fourfold.errors import InputError, format_option
from fourfold.options.applying import repeated_option_error
from fourfold.options.commands import Command
from fourfold.options.settings import OPTIONS, Settings
from fourfold.render.document import make_printable
from fourfold.render.pages.page import FORMATS, Page
from fourfold.sources.disk.paths import as_path
from fourfold.sources.outputs import Output

_OUTPUTS = ("save_tally", "thresholds", "output")


def print_to_stderr(text: str) -> None:
    with suppress(BrokenPipeError):
        print(make_printable(text), file=sys.stderr, flush=True)


def _is_one_stream() -> bool:
    """Return whether output and errors go to one place, as on a terminal or after 2>&1."""
    with suppress(OSError):
        return os.path.sameopenfile(sys.stdout.fileno(), sys.stderr.fileno())
    return False


def _refuse_shared_names(settings: Settings) -> None:
    writers: dict[Path, list[str]] = {}
    for name in _OUTPUTS:
        if path := getattr(settings, name):
            writers.setdefault(as_path(path).resolve(), []).append(format_option(name))
    for path, flags in writers.items():
        if len(flags) > 1:
            cause = f"{' and '.join(flags)} would write the same file"
            raise InputError(cause, "Give each its own name.", str(path))


def _unwrap_flag(name: str, given: Any, command: Command) -> Any:
    """Return an option's value. Every flag that takes one arrives as a list of what was typed."""
    option = OPTIONS[name]
    if not option.metavar:
        return given
    if not given:
        return None
    if len(given) > 1 and option.repeats_in(command):
        return given
    if len(set(given)) > 1:
        raise repeated_option_error(name)
    return given[0]


class Invocation:
    """A command's checked settings, and the delivery of its answer."""

    def __init__(
        self,
        command: Command,
        flags: Mapping[str, Any],
        files: list[str] | None = None,
        formats: Collection[str] = FORMATS,
    ) -> None:
        values = {name: _unwrap_flag(name, given, command) for name, given in flags.items()}
        self.settings = validate_options(command, {}, data=files or None, **values)
        _refuse_shared_names(self.settings)
        # Where an output is required, the analysis itself writes it.
        if command in OPTIONS["output"].required:
            self._page_path = None
        else:
            self._page_path = self.settings.output
        if self._page_path:  # before the work starts, so that a bad name costs no waiting
            Output(self._page_path, formats, list_input_paths(self.settings)).check_name()

    def _print(self, page: Page[Findings]) -> None:
        if self.settings.json:
            sys.stdout.write(page.as_json())
        else:
            from fourfold.render.terminal import print_document

            print_document(page.document())
        sys.stdout.flush()

    def deliver(self, page: Page[Findings]) -> None:
        page = replace(page, show_details=self.settings.all)
        if self._page_path:
            page.save(self._page_path)
        try:
            self._print(page)
        except BrokenPipeError:  # a reader that has seen enough must not change the exit code
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if self.settings.json or not _is_one_stream():  # the report has them already
            for note in page.warnings:
                print_to_stderr(f"Warning: {note.text}")
        if self._page_path:
            print_to_stderr(f"Wrote {self._page_path}")
        if page.findings.has_failed:
            raise typer.Exit(1)
