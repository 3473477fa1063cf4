"""What an option's declaration holds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from fourfold.options.needs import Capability
from fourfold.options.questions import NO_COMMAND, Command

Parser = Callable[[Any, str], Any]  # from a value and the option's name in messages


@dataclass(frozen=True)
class Option:
    questions: Command  # those that take it
    metavar: str  # empty for a switch
    help: str
    parse: Parser | None = None  # without one, the value is kept as it was given
    needs: tuple[Capability, ...] = ()
    repeats: bool = False
    recorded: Command = NO_COMMAND  # whose JSON shows it
    required: Command = NO_COMMAND  # on the command line
    helps: Mapping[Command, str] = field(default_factory=dict)  # where it means something else
    short: str = ""

    def help_for(self, question: Command) -> str:
        own = (text for questions, text in self.helps.items() if question in questions)
        return next(own, self.help) + (" Repeats." if self.repeats else "")


def declare_option(
    questions: Command,
    metavar: str,
    help: str,
    parse: Parser | None = None,
    *needs: Capability,
    default: object = None,
    **more: Any,
) -> Any:
    """A field of `Settings`."""
    declared = Option(questions, metavar, help, parse, needs, **more)
    return field(default=default, metadata={"option": declared})
