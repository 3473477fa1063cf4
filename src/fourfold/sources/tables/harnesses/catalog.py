"""The harnesses whose logs are read."""

from fourfold.sources.tables.harnesses.harness import Harness
from fourfold.sources.tables.harnesses.inspect_ai import INSPECT
from fourfold.sources.tables.harnesses.lm_eval import LM_EVAL
from fourfold.sources.tables.harnesses.promptfoo import PROMPTFOO
from fourfold.sources.tables.nested import Row

HARNESSES = (LM_EVAL, INSPECT, PROMPTFOO)


def find_harness(first: Row) -> Harness | None:
    """Return the harness that wrote a file, given the file's first JSON object."""
    return next((harness for harness in HARNESSES if harness.knows(first)), None)
