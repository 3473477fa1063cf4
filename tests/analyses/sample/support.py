"""Two ways to go through a review: in a real pseudo-terminal, and by its session object."""

import os
import sys
import time

import pexpect
import pyte
import pytest

from fourfold.analyses.inputs import validate_options
from fourfold.analyses.sample.reviewing import LabellingSession
from fourfold.options.commands import REVIEW
from tests.support import flat


class ReviewTerminal:
    def __init__(self, *arguments):
        command = ["-m", "fourfold", "review", *arguments]
        self.process = pexpect.spawn(sys.executable, command, env=os.environ | {"TERM": "xterm"})
        self.screen, self.raw = pyte.Screen(80, 24), b""
        self._stream = pyte.ByteStream(self.screen)

    def shows(self, words):
        """Wait until the output pauses with these words on the screen, and return the screen."""
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            try:
                self.raw += (more := self.process.read_nonblocking(1 << 16, 0.05))
                self._stream.feed(more)
            except (pexpect.TIMEOUT, pexpect.EOF):
                if words in (text := "\n".join(self.screen.display)):
                    return text
        pytest.fail(f"{words} is not in:\n" + "\n".join(self.screen.display))

    def press(self, keys, words):
        self.process.send(keys)
        return self.shows(words)

    def end(self, keys):
        """Press the last keys, and return the exit code and what was printed after them."""
        self.process.send(keys)
        printed = self.process.read().decode()
        self.process.close()
        return self.process.exitstatus, flat(printed)


def open_session(sheet="s.csv", **options):
    return LabellingSession(validate_options(REVIEW, options, data=[sheet]))
