"""A command's flags, made from the options' declarations.

Values stay text here: the library parses them, so both give the same messages.
"""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import typer

from fourfold.errors import format_flag
from fourfold.options.option import Option
from fourfold.options.questions import Command
from fourfold.options.settings import OPTIONS

_Command = TypeVar("_Command", bound=Callable[..., None])

Files = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="FILE", help="Tables, logs or mail; - is standard input.", show_default=False
    ),
]


def _parameter(name: str, declared: Option, question: Command) -> inspect.Parameter:
    names, help = filter(None, (declared.short, format_flag(name))), declared.help_for(question)
    if declared.metavar:  # as a list, or a second value would replace the first unseen
        flag = typer.Option(*names, metavar=declared.metavar, help=help, show_default=False)
        annotation: Any = Annotated[list[str] | None, flag]
        default: Any = inspect.Parameter.empty if question in declared.required else None
    else:
        annotation, default = Annotated[bool, typer.Option(*names, help=help)], False
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


def add_flags(question: Command) -> Callable[[_Command], _Command]:
    """Give a command the flags of its question. It receives them as `**flags`."""

    def add_flags(command: _Command) -> _Command:
        *parameters, _ = inspect.signature(command).parameters.values()
        parameters += (
            _parameter(n, o, question) for n, o in OPTIONS.items() if question in o.questions
        )
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return add_flags
