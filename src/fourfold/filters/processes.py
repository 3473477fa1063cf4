"""Child processes that are killed when this process ends, however it ends."""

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
    """A group of child processes, led by a guard that kills them if this process dies."""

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
        """Kill the children, and any processes that they started."""
        guard, self._guard = self._guard, None
        if guard:
            with suppress(ProcessLookupError):
                os.killpg(guard.pid, signal.SIGKILL)
            guard.communicate()
        for child in self._started:
            child.kill()
            child.wait()


def read_output(pipe: IO[bytes], deadline: float, *, one_line: bool = False) -> bytes:
    """Read until end of file, or one line. Raise on a timeout or an oversized reply."""
    output, poller = b"", select.poll()
    poller.register(pipe, select.POLLIN)
    while not (one_line and output.endswith(b"\n")):
        if not poller.poll(min(time_left(deadline), 3600) * 1000):
            continue
        chunk = os.read(pipe.fileno(), 1 << 16)
        if not chunk:
            break
        output += chunk
        if len(output) > MOST_REPLY_BYTES:
            raise unreadable_reply_error(output)
    return output
