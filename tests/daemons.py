"""Real filters, started on loopback with every network check off."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support import program

# No module is loaded and no map is named, so there is nothing that could look anything up.
RSPAMD = """
lua = "$RULESDIR/rspamd.lua";
options {{
    filters = "chartable,regexp";
    disable_monitoring = true;
    disable_hyperscan = true;
    dns {{ nameserver = ["127.0.0.1"]; }}
    url_tld = "$SHAREDIR/effective_tld_names.dat";
    hs_cache_dir = "{folder}";
}}
logging {{ type = "console"; level = "error"; }}
actions {{ greylist = 4; add_header = 6; reject = 15; }}
regexp {{ max_size = 1M; }}
worker "normal" {{ bind_socket = "127.0.0.1:{port}"; count = 2; }}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def _folder():
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o777)  # the daemons give up root
        yield Path(name)


@contextmanager
def _serving(command, port):
    process = subprocess.Popen(command, start_new_session=True, stderr=subprocess.DEVNULL)
    try:
        for _ in range(600):
            with socket.socket() as probe:
                if process.poll() is not None or probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        assert process.poll() is None, f"{command[0]} did not start"
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def spamd():
    """Gives the port and the Unix socket."""
    command, port = [program("spamd"), "--local", "--nouser-config", "--syslog=null"], free_port()
    with _folder() as folder:
        for plugins in Path("/etc/spamassassin").glob("*.pre"):
            shutil.copy(plugins, folder)
        (folder / "local.cf").write_text("use_bayes 0\nbayes_auto_learn 0\ndns_available no\n")
        command += [f"--siteconfigpath={folder}", "--max-children=2", "--min-children=2"]
        command += [f"--listen=127.0.0.1:{port}", f"--listen={folder}/socket"]
        with _serving(command, port):
            yield port, folder / "socket"


@contextmanager
def rspamd():
    """Gives the port and the process."""
    command, port = [program("rspamd"), "--no-fork", "--insecure"], free_port()
    with _folder() as folder:
        (folder / "rspamd.conf").write_text(RSPAMD.format(folder=folder, port=port))
        command += [f"--var={n}={folder}" for n in ("LOCAL_CONFDIR", "DBDIR", "RUNDIR", "LOGDIR")]
        with _serving([*command, "-c", folder / "rspamd.conf"], port) as process:
            yield port, process
