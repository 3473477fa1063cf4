"""Child processes that cannot outlive us, however we end."""

import os
import select
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO, Any

from fourfold.filters.adapter import (
    MOST_REPLY_BYTES,
    FilterDownError,
    time_left,
    unreadable_reply_error,
)

# After kill -9 none of our code runs. But the pipe to this guard closes, and it kills its group.
_GUARD = ("/bin/sh", "-c", "read _; kill -s KILL 0")


class ProcessGroup:
    def __init__(self) -> None:
        self._guard: subprocess.Popen[bytes] | None = None
        self._started: list[subprocess.Popen[bytes]] = []

    def start(
        self,
        command: Sequence[str],
        stdin: Any,
        stderr: Any,
        variables: Mapping[str, str] | None = None,
    ) -> "subprocess.Popen[bytes]":
        if self._guard is None or self._guard.poll() is not None:
            self._guard = subprocess.Popen(_GUARD, stdin=subprocess.PIPE, process_group=0)
        try:
            child = subprocess.Popen(
                command,
                0,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=stderr,
                env={**os.environ, **variables} if variables else None,
                process_group=self._guard.pid,
            )
        except OSError as error:
            raise FilterDownError(f"cannot start {command[0]}: {error.strerror}") from None
        self._started = [*(other for other in self._started if other.returncode is None), child]
        return child

    def end(self) -> None:
        """Kill them, and whatever they started."""
        guard, self._guard = self._guard, None
        if guard:
            with suppress(ProcessLookupError):
                os.killpg(guard.pid, signal.SIGKILL)
            guard.communicate()
        for child in self._started:
            child.kill()
            child.wait()


def read_output(pipe: IO[bytes], deadline: float, *, one_line: bool = False) -> bytes:
    output, waiting = b"", select.poll()
    waiting.register(pipe, select.POLLIN)
    while not (one_line and output.endswith(b"\n")):
        if not waiting.poll(min(time_left(deadline), 3600) * 1000):
            continue
        more = os.read(pipe.fileno(), 1 << 16)
        if not more:
            break
        output += more
        if len(output) > MOST_REPLY_BYTES:
            raise unreadable_reply_error(output)
    return output
