"""The flags of each command, as derived from the options' declarations."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Annotated, Any, TypeVar

import typer
from typer.core import TyperCommand

from fourfold.errors import format_flag
from fourfold.options.addresses import is_imap, refuse_password
from fourfold.options.commands import Command, Option
from fourfold.options.settings import HELP_SECTIONS, OPTIONS, find_help_section

_Function = TypeVar("_Function", bound=Callable[..., None])

Files = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="FILE", help="Tables, logs or mail; - is standard input.", show_default=False
    ),
]


def _parameter(name: str, declared: Option, command: Command) -> inspect.Parameter:
    names, help = filter(None, (declared.short, format_flag(name))), declared.help_for(command)
    if declared.metavar:  # as a list, or a second value would replace the first unseen
        flag = typer.Option(*names, metavar=declared.metavar, help=help, show_default=False)
        annotation: Any = Annotated[list[str] | None, flag]
        default: Any = inspect.Parameter.empty if command in declared.required else None
    else:
        annotation, default = Annotated[bool, typer.Option(*names, help=help)], False
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


def add_flags(command: Command) -> Callable[[_Function], _Function]:
    """Return a decorator that gives a function the command's flags, in place of its `**flags`."""

    def decorate(function: _Function) -> _Function:
        *parameters, _ = inspect.signature(function).parameters.values()
        for name, option in OPTIONS.items():
            if command in option.commands:
                parameters.append(_parameter(name, option, command))
        function.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        function.__annotations__ = {each.name: each.annotation for each in parameters}
        return function

    return decorate


class SectionedCommand(TyperCommand):
    """A subcommand whose help lists its flags in sections."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": []}
        sections |= {title: [] for title in HELP_SECTIONS}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                if parameter.param_type_name == "argument":
                    title = "Arguments"
                else:
                    title = find_help_section(str(parameter.name))
                sections[title].append(record)
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)


_OF_MAIL = [format_flag(name) for name in ("ham", "spam", "mailboxes")]


def _is_mailbox(word: str) -> bool:
    from fourfold.sources.disk.paths import as_path
    from fourfold.sources.mail.stores.catalog import holds_mail

    path = as_path(word)
    with suppress(OSError):
        is_empty = path.is_file() and not path.stat().st_size
        return is_imap(word) or is_empty or holds_mail(path, or_index=False)
    return False


def expand_mailbox_arguments(words: Sequence[str]) -> Iterator[str]:
    """Repeat --ham or --spam before each mailbox that the shell expanded, but not before a log."""
    flag, wants_value = None, False
    for word in words:
        refuse_password(word)
        if wants_value:
            wants_value = False
        elif word.startswith("-"):
            name, equals, _ = word.partition("=")
            flag = name if name in _OF_MAIL else None
            wants_value = bool(flag and not equals)
        elif flag and _is_mailbox(word):
            yield flag
        yield word
