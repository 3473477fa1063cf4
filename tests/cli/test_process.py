"""CLI behaviour that can only be tested in a subprocess."""

import os
import resource
import signal
import subprocess
import sys

import pytest

from tests.support import DEMO

COMMAND = [sys.executable, "-m", "fourfold"]


@pytest.mark.parametrize("source", ["-", "/dev/stdin"])
def test_ctrl_c_ends_a_wait_for_input(source):
    with subprocess.Popen(
        [*COMMAND, "report", source],
        stdin=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        # More than a pipe holds, so the command is reading by the time this returns.
        process.stdin.write(b"truth,verdict\n" + b"spam,spam\n" * 200_000)
        process.stdin.flush()
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.5)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130


@pytest.mark.parametrize("name", ["tally.parquet", "tally.csv"])
def test_a_full_disk_is_not_an_internal_error_and_leaves_no_partial_file(tmp_path, name):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    ran = subprocess.run(
        [*COMMAND, "report", DEMO, "--save-tally", name],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=limit_file_size,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert ran.returncode == 2, ran.stderr
    assert list(tmp_path.iterdir()) == []
    assert "cannot be written" in ran.stderr
