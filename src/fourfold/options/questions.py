"""The questions that fourfold answers. Each but the scorer is a command."""

from enum import Flag, auto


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
