"""The commands, and the declaration of an option that some of them take."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Flag, auto
from typing import Any

from fourfold.options.capabilities import Capability


class Command(Flag):
    DEMO = auto()
    REPORT = auto()
    COMPARE = auto()
    TUNE = auto()
    AUDIT = auto()
    PLAN = auto()
    SAMPLE = auto()
    REVIEW = auto()
    RUN = auto()
    EXTRACT = auto()
    EXPLAIN = auto()
    DIFF = auto()
    WATCH = auto()
    SCORER = auto()

    def __str__(self) -> str:
        return str(self.name).lower()


DEMO, REPORT, COMPARE, TUNE, AUDIT, PLAN, SAMPLE, *_MORE = Command
REVIEW, RUN, EXTRACT, EXPLAIN, DIFF, WATCH, SCORER = _MORE
NO_COMMAND = Command(0)
COMMANDS = ~SCORER
LISTING = DIFF | WATCH  # those that follow single messages, with or without truths
MEASURING = REPORT | COMPARE | TUNE | AUDIT  # those that hold verdicts or scores against truths


Parser = Callable[[Any, str], Any]  # from a value and the option's name in messages


@dataclass(frozen=True)
class Option:
    commands: Command  # those that take it
    metavar: str  # empty for a switch
    help: str
    parse: Parser | None = None  # without one, the value is kept as it was given
    needs: tuple[Capability, ...] = ()
    repeats: bool | Command = False  # in every command, or in some
    recorded: Command = NO_COMMAND  # whose JSON shows it
    required: Command = NO_COMMAND  # on the command line
    helps: Mapping[Command, str] = field(default_factory=dict)  # where it means something else
    short: str = ""

    def repeats_in(self, command: Command) -> bool:
        return command in self.repeats if isinstance(self.repeats, Command) else self.repeats

    def help_for(self, command: Command) -> str:
        own = (text for commands, text in self.helps.items() if command in commands)
        return next(own, self.help) + (" Repeats." if self.repeats_in(command) else "")


def declare_option(
    commands: Command,
    metavar: str,
    help: str,
    parse: Parser | None = None,
    *needs: Capability,
    default: object = None,
    **more: Any,
) -> Any:
    """A field of `Settings`."""
    declared = Option(commands, metavar, help, parse, needs, **more)
    return field(default=default, metadata={"option": declared})
