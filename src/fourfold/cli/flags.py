"""The flags of each command, as derived from the options' declarations."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Annotated, Any, TypeVar

import typer

from fourfold.errors import format_flag
from fourfold.options.addresses import is_imap, refuse_password
from fourfold.options.commands import Command, Option
from fourfold.options.settings import OPTIONS

_Command = TypeVar("_Command", bound=Callable[..., None])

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


def add_flags(command: Command) -> Callable[[_Command], _Command]:
    """Give a command the flags of its question. It receives them as `**flags`."""

    def add_flags(command: _Command) -> _Command:
        *parameters, _ = inspect.signature(command).parameters.values()
        parameters += (
            _parameter(n, o, command) for n, o in OPTIONS.items() if command in o.commands
        )
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return add_flags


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
    """A log or a table in such a place stays a FILE."""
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
