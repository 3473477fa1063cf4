"""The `fourfold` command. Each subcommand imports what it needs only when it runs."""

import atexit
import gc
import io
import os
import signal
import sys
import traceback
import warnings
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, NoReturn

import typer

from fourfold.cli.commands import (
    audit,
    compare,
    demo,
    diff,
    explain,
    extract,
    plan,
    report,
    review,
    run,
    sample,
    tune,
    watch,
)
from fourfold.cli.flags import SectionedCommand, expand_mailbox_arguments
from fourfold.errors import FourfoldWarning, InputError, command_line_messages
from fourfold.render.document import make_printable
from fourfold.version import __version__

BAD_INPUT, BUG = 2, 3

_COMMANDS: dict[str, Callable[..., None]] = {
    command.__name__: command
    for group in (
        (demo, report, compare, diff, watch, tune),
        (audit, plan, sample, review, run, extract, explain),
    )
    for command in group
}


def _show_version(asked: bool) -> None:
    if asked:
        print(f"fourfold {__version__}")
        raise typer.Exit


def _about(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    """Tells how good a spam filter, or any classifier, really is.

    Exit codes: 0 done, 1 the answer is no, 2 bad input or usage, 3 a bug.
    """


@cache
def command_line(only: str | None = None) -> Any:
    """Build the command with every subcommand, or `only` one, which starts sooner."""
    app = typer.Typer(
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_about)
    for name, command in _COMMANDS.items():
        if only in (None, name):
            summary = str(command.__doc__).splitlines()[0]
            app.command(cls=SectionedCommand, short_help=summary)(command)
    return typer.main.get_command(app)


def _refuse(error: InputError) -> NoReturn:
    lines = str(error).split("\n")
    print("Error: " + "\n".join(map(make_printable, lines)), file=sys.stderr)
    sys.exit(BAD_INPUT)


def _terminate(number: int, _: object) -> NoReturn:
    """Leave by an exception, so that half-written outputs and copies of mail are removed."""
    sys.exit(128 + number)


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        # Searching the libraries for garbage, as they load and at the end, takes 0.3 seconds.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
        # OpenBLAS's idle threads spin, and take the cores that reading needs.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        signal.signal(signal.SIGTERM, _terminate)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with (
            command_line_messages(),
            warnings.catch_warnings(action="ignore", category=FourfoldWarning),
        ):
            words = sys.argv[1:] if arguments is None else arguments
            app = command_line(words[0] if words and words[0] in _COMMANDS else None)
            app(list(expand_mailbox_arguments(words)), prog_name="fourfold")
    except InputError as error:
        _refuse(error)
    except OSError as error:
        remedy = "Check the name, the permissions and the room on the disk."
        _refuse(InputError(error.strerror or str(error), remedy, error.filename or ""))
    except Exception:
        traceback.print_exc()
        print("This is a bug in fourfold. Please report it, with the lines above.", file=sys.stderr)
        sys.exit(BUG)
