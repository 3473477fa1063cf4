"""The interface that the runner needs from every kind of filter."""

import socket
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fourfold.products.scan import Scan
from fourfold.sources.mail.envelope import Envelope

MOST_REPLY_BYTES = 1 << 22


class ScanError(Exception):
    """This message could not be scanned. The text is the reason."""


class FilterDownError(Exception):
    """The filter cannot be reached at all."""


@dataclass(frozen=True)
class AdapterConfig:
    """A filter's address or command, and the settings of the run."""

    target: str
    timeout: float
    folder: Path  # the filter's own, for a scratch database and the like
    training: bool


class Adapter(ABC):
    """One connection to a filter. Each job has its own, so none needs to be thread-safe."""

    learns = False
    version: str | None = None

    def __init__(self, setup: AdapterConfig) -> None:
        self.setup = setup

    @abstractmethod
    def check(self) -> None:
        """Raise `FilterDownError` unless the filter is ready. Called once, before any mail."""

    @abstractmethod
    def scan(self, message: bytes, envelope: Envelope) -> Scan:
        """Scan one message. May raise `ScanError`, `TimeoutError` or `FilterDownError`."""

    def train(self, message: bytes, truth: str) -> None:
        """Train the filter on one labelled message. Called only if `learns` is true."""
        raise NotImplementedError

    def close(self) -> None:  # noqa: B027
        """Release all resources. Another thread may call this to interrupt a scan."""

    def deadline(self) -> float:
        return time.monotonic() + self.setup.timeout


class SocketAdapter(Adapter):
    """An adapter whose scan can be interrupted by shutting down its socket."""

    _socket: socket.socket | None = None

    def close(self) -> None:
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)


def time_left(deadline: float) -> float:
    """Return the seconds until a monotonic deadline, or raise TimeoutError if it has passed."""
    left = deadline - time.monotonic()
    if left <= 0:
        raise TimeoutError
    return left


def unreadable_reply_error(reply: bytes) -> ScanError:
    return ScanError(f"unreadable reply: {reply[:80].decode(errors='replace').strip()!r}")
