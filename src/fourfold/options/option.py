"""What an option's declaration holds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from fourfold.options.needs import Need
from fourfold.options.questions import NO_QUESTION, Question

Parser = Callable[[Any, str], Any]  # from a value and the option's name in messages


@dataclass(frozen=True)
class Option:
    questions: Question  # those that take it
    metavar: str  # empty for a switch
    help: str
    parse: Parser | None = None  # without one, the value is kept as it was given
    needs: tuple[Need, ...] = ()
    repeats: bool = False
    recorded: Question = NO_QUESTION  # whose JSON shows it
    required: Question = NO_QUESTION  # on the command line
    helps: Mapping[Question, str] = field(default_factory=dict)  # where it means something else
    short: str = ""

    def help_for(self, question: Question) -> str:
        own = (text for questions, text in self.helps.items() if question in questions)
        return next(own, self.help) + (" Repeats." if self.repeats else "")


def option(
    questions: Question,
    metavar: str,
    help: str,
    parse: Parser | None = None,
    *needs: Need,
    default: object = None,
    **more: Any,
) -> Any:
    """A field of `Settings`."""
    declared = Option(questions, metavar, help, parse, needs, **more)
    return field(default=default, metadata={"option": declared})
