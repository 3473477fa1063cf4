"""`fourfold run` against each filter's own bulk client, whole processes, on the same mail.

python -m benchmarks.filters HAM_FOLDER SPAM_FOLDER
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests import daemons

JOBS = "2"
SPAMD_EVERY = 20  # SpamAssassin is slow, so it gets every twentieth message


def seconds(command, files=()):
    start = time.perf_counter()
    names = "".join(f"{file}\n" for file in files).encode()
    ran = subprocess.run(command, input=names, capture_output=True)
    assert ran.stdout, ran.stderr
    return time.perf_counter() - start


def race(name, target, files, client, folder):
    """Print the throughput of `fourfold run` and of the filter's own client on the same files."""
    index = folder / "index"
    index.write_text("".join(f"ham {file}\n" for file in files))
    run = [sys.executable, "-m", "fourfold", "run", "--ham", index, "--jobs", JOBS]
    theirs = seconds(client, files)
    ours = seconds([*run, "--filter", f"f={target}", "-o", folder / "results.csv"])
    rates = f"{len(files) / ours:,.1f}/s against {len(files) / theirs:,.1f}/s"
    print(f"{name}: {len(files):,} messages, {rates}: {theirs / ours:.0%}", flush=True)


def main(folder):
    ham, spam = (sorted(Path(name).resolve().iterdir()) for name in sys.argv[1:3])
    files = ham + spam
    for flag, some in (("-n", ham[::4]), ("-s", spam[::4])):
        subprocess.run(["bogofilter", "-d", folder / "db", flag, "-B", *some], check=True)
    client = ["bogofilter", "-d", folder / "db", "-T", "-b"]
    race("bogofilter", f"bogofilter:{folder}/db", files, client, folder)
    with daemons.rspamd(detects_language=True) as (port, _):
        client = ["xargs", "rspamc", "-n", JOBS, "-h", f"127.0.0.1:{port}"]
        seconds(client, files[:50])  # its workers take a while to start
        race("rspamd", f"rspamd:http://127.0.0.1:{port}", files, client, folder)
    with daemons.spamd() as (port, _):
        spamc = f'spamc -c -d 127.0.0.1 -p {port} < "$0"; true'
        client = ["xargs", "-n", "1", "-P", JOBS, "sh", "-c", spamc]
        race("spamd", f"spamd:127.0.0.1:{port}", files[::SPAMD_EVERY], client, folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
