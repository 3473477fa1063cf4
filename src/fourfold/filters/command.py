"""Running any program as a filter: it reads a message on stdin and prints its result."""

import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence

from fourfold.filters.adapter import (
    Adapter,
    AdapterConfig,
    FilterDownError,
    ScanError,
    time_left,
    unreadable_reply_error,
)
from fourfold.filters.processes import ProcessGroup, read_output
from fourfold.labels.vocabulary import IS_SPAM, UNSURE_WORDS
from fourfold.products.scan import NUMBER, Scan
from fourfold.sources.mail.envelope import Envelope

# Filters report verdicts with exit codes 0 to 2, so those do not mean a crash.
_HIGHEST_VERDICT_CODE = 2
_WORD = "|".join(word for word in (*IS_SPAM, *UNSURE_WORDS) if word[0].isalpha()).replace(
    " ", "[ _]"
)
_ANSWER = re.compile(
    rf"(?:(?:class=)?(?P<before>{_WORD})\b[\s,;:]*)?"
    rf"(?:(?:score=)?(?P<score>{NUMBER})(?: ?/ ?(?P<threshold>{NUMBER}))?(?:[\s,;]+|$))?"
    rf"(?(before)(?(score).*)|(?P<after>{_WORD})?)",
    re.IGNORECASE,
)
_BARE_SCORE = re.compile(NUMBER)


def parse_answer(output: bytes) -> Scan:
    """Parse a verdict, a score or both from the first line of output, or raise ScanError."""
    line = output.decode(errors="replace").strip().partition("\n")[0].strip()
    if not line:
        raise ScanError("no output")
    match = _ANSWER.fullmatch(line)
    if not match:
        raise unreadable_reply_error(output)
    verdict = match["before"] or match["after"]
    score, threshold = match["score"], match["threshold"]
    if threshold and float(score) == float(threshold) == 0:
        # spamc prints 0/0 when a scan fails.
        raise ScanError("the scan failed (0/0)")
    if threshold and not verdict:
        verdict = "spam" if float(score) >= float(threshold) else "ham"
    return Scan(verdict, score, None, threshold)


def _check_exit(code: int, output: bytes, errors: str) -> None:
    """Raise ScanError unless the exit code is that of success or of a verdict."""
    if not 0 <= code <= _HIGHEST_VERDICT_CODE:
        problem = "crashed"
    elif code and not output:
        problem = "no score or verdict printed"
    elif code and errors and _BARE_SCORE.fullmatch(output.decode(errors="replace").strip()):
        problem = "failed"  # A script that gives up often prints a default score.
    else:
        return
    status = f"signal {-code}" if code < 0 else f"exit {code}"
    last_error = errors.rpartition("\n")[2].strip()
    raise ScanError(f"{problem} ({status}) {last_error[:200]}".rstrip())


class CommandAdapter(Adapter):
    """Runs a command once per message, with the envelope in FOURFOLD_* environment variables."""

    def __init__(self, setup: AdapterConfig) -> None:
        super().__init__(setup)
        self._children = ProcessGroup()

    def check(self) -> None:
        try:
            words = shlex.split(self.setup.target)
        except ValueError as error:
            raise FilterDownError(f"its command line is broken: {error}") from None
        if {"|", "<", ">", "&&"} & set(words):
            raise FilterDownError("a command runs without a shell; for a pipe, write sh -c '...'")
        if not words or not shutil.which(words[0]):
            raise FilterDownError(f"there is no program {' '.join(words[:1])!r}")

    def _run(
        self, command: Sequence[str], message: bytes, variables: Mapping[str, str] | None = None
    ) -> bytes:
        deadline = self.deadline()
        with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stderr:
            stdin.write(message)
            stdin.seek(0)
            child = self._children.start(command, stdin, stderr, variables)
            assert child.stdout is not None
            try:
                with child.stdout:
                    output = read_output(child.stdout, deadline)
                code = child.wait(time_left(deadline))
            except (TimeoutError, subprocess.TimeoutExpired, ScanError) as error:
                self._children.end()
                raise error if isinstance(error, ScanError) else TimeoutError from None
            stderr.seek(0)
            _check_exit(code, output, stderr.read(1 << 16).decode(errors="replace").strip())
        return output

    def scan(self, message: bytes, envelope: Envelope) -> Scan:
        variables = {
            f"FOURFOLD_{name.upper()}": value for name, value in envelope._asdict().items()
        }
        return parse_answer(self._run(shlex.split(self.setup.target), message, variables))

    def close(self) -> None:
        self._children.end()
