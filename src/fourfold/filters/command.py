"""Any program: it gets the message on standard input, and prints a score, a verdict or both."""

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

_HIGHEST_VERDICT_CODE = 2  # filters tell their verdict by exit codes 0 to 2, each in its own way
_WORD = "|".join(word for word in (*IS_SPAM, *UNSURE_WORDS) if word[0].isalpha()).replace(
    " ", "[ _]"
)
_ANSWER = re.compile(
    rf"(?:(?:class=)?(?P<before>{_WORD})\b[\s,;:]*)?"
    rf"(?:(?:score=)?(?P<score>{NUMBER})(?: ?/ ?(?P<threshold>{NUMBER}))?(?:[\s,;]+|$))?"
    rf"(?(before)(?(score).*)|(?P<after>{_WORD})?)",
    re.IGNORECASE,
)


def parse_answer(output: bytes) -> Scan:
    line = output.decode(errors="replace").strip().partition("\n")[0].strip()
    if not line or not (found := _ANSWER.fullmatch(line)):
        raise unreadable_reply_error(output) if line else ScanError("no output")
    verdict, score, threshold = (
        found["before"] or found["after"],
        found["score"],
        found["threshold"],
    )
    if threshold and float(score) == float(threshold) == 0:
        raise ScanError("the scan failed (0/0)")  # which is how spamc says so
    if threshold and not verdict:
        verdict = "spam" if float(score) >= float(threshold) else "ham"
    return Scan(verdict, score, None, threshold)


class CommandAdapter(Adapter):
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
            if not 0 <= code <= _HIGHEST_VERDICT_CODE or (code and not output):
                stderr.seek(0)
                said = stderr.read(1 << 16).decode(errors="replace").strip().rpartition("\n")[2]
                how = f"signal {-code}" if code < 0 else f"exit {code}"
                if 0 < code <= _HIGHEST_VERDICT_CODE:
                    what = "no score or verdict printed"
                else:
                    what = "crashed"
                raise ScanError(f"{what} ({how}) {said.strip()[:200]}".rstrip())
        return output

    def scan(self, message: bytes, envelope: Envelope) -> Scan:
        variables = {
            f"FOURFOLD_{name.upper()}": value for name, value in envelope._asdict().items()
        }
        return parse_answer(self._run(shlex.split(self.setup.target), message, variables))

    def close(self) -> None:
        self._children.end()
