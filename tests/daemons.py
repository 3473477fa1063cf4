"""Real filters, started on loopback with every network check off."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple

from dnslib.server import DNSLogger, DNSServer
from dnslib.zoneresolver import ZoneResolver

from tests.support import lacking, program

# No module is loaded and no map is named, so there is nothing that could look anything up.
RSPAMD = """
lua = "{lua}";
options {{
    filters = "chartable,regexp,dkim";
    disable_monitoring = true;
    disable_hyperscan = true;
    dns {{ nameserver = ["127.0.0.1:{name_server}"]; }}
    url_tld = "{folder}/domains";
    hs_cache_dir = "{folder}";
}}
logging {{ type = "console"; level = "error"; .include(try=true; priority=1) "{folder}/logging.inc"
}}
actions {{
    {levels}
    .include(try=true; priority=1; duplicate=merge) "{folder}/actions.conf"
}}
regexp {{ max_size = 1M; {rules} }}
worker "{worker}" {{ bind_socket = "127.0.0.1:{port}"; count = 2; {more} }}
{sections}
"""
# Those of its stock modules that keep state in Redis, and that need no network.
WITH_REDIS = """
redis {{ servers = "127.0.0.1:{port}"; }}
greylist {{ }}
history_redis {{ }}
replies {{ }}
ratelimit {{ rates {{ to = "2 / 1h"; }} }}
modules {{ {paths} }}
"""
LOG_FORMAT = (
    "id: <$mid>,$if_user{ user: $,}$if_smtp_from{ from: <$>,} (default: $is_spam ($action): "
    "[$scores] [$symbols_scores_params]), len: $len$if_smtp_rcpts{, rcpts: <$>}"
)
BAYES = """
classifier "bayes" {
    tokenizer { name = "osb"; }
    backend = "redis"; new_schema = true; min_tokens = 1; min_learns = 10;
    statfile { symbol = "BAYES_HAM"; spam = false; }
    statfile { symbol = "BAYES_SPAM"; spam = true; }
}
"""
SPAMD_WITH_DNS = """
dns_available yes
dns_server 127.0.0.1:{port}
skip_rbl_checks 1
skip_uribl_checks 1
use_razor2 0
use_pyzor 0
"""
STATEFUL = ("greylist", "history_redis", "ratelimit", "replies", "settings")
CONTROLLER = {"worker": "controller", "more": 'secure_ip = "127.0.0.1";', "stock_rules": False}
STOCK_LEVELS = "greylist = 4; add_header = 6; reject = 15;"
MOST_CONNECTIONS = 10
DOVECOT = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
protocols = imap
listen = 127.0.0.1
ssl = required
ssl_cert = <{folder}/cert.pem
ssl_key = <{folder}/key.pem
mail_location = maildir:{folder}/mail/%d/%n
mail_plugins = notify mail_log
mail_max_userip_connections = {most}
auth_username_chars =
auth_failure_delay = 0
auth_mechanisms = plain xoauth2
passdb {{
  driver = static
  args = password={password} nodelay=y
}}
userdb {{
  driver = static
  args = uid=nobody gid=nogroup
}}
namespace inbox {{
  inbox = yes
  mailbox Quarantine {{
    special_use = \\Junk
  }}
}}
service anvil {{
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  inet_listener imap {{
    port = {plain_port}
  }}
  inet_listener imaps {{
    port = {port}
  }}
}}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def shared_folder():
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o777)  # the daemons give up root
        yield Path(name)


@contextmanager
def _serving(command, port):
    """Start a daemon, wait until it listens, and end it with its children afterwards."""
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
def name_server(texts):
    """Gives the port of a name server that knows these TXT records, and forwards nothing."""
    zone = "".join(
        f"{name}. 60 TXT "
        + " ".join(f'"{text[at : at + 200]}"' for at in range(0, len(text), 200))
        + "\n"
        for name, text in texts.items()
    )
    port = free_port()
    server = DNSServer(ZoneResolver(zone), "127.0.0.1", port, logger=DNSLogger(logf=lambda _: None))
    server.start_thread()
    try:
        yield port
    finally:
        server.stop()
        server.server.server_close()


@contextmanager
def spamd(lines="", stock_rules=True, users=None, name_server=None):
    """Gives the port and the Unix socket. `users` is a folder with one folder for each user."""
    command, port = [program("spamd"), "--nouser-config", "--syslog=null"], free_port()
    command += [] if name_server else ["--local"]
    network = SPAMD_WITH_DNS.format(port=name_server) if name_server else "dns_available no"
    with shared_folder() as folder:
        for plugins in Path("/etc/spamassassin").glob("*.pre"):
            shutil.copy(plugins, folder)
        (folder / "local.cf").write_text(f"use_bayes 0\nbayes_auto_learn 0\n{network}\n{lines}")
        if not stock_rules:
            command.append(f"--configpath={folder}")
        if users:
            command += [f"--virtual-config-dir={users}/%u", "--username=nobody"]
        command += [f"--siteconfigpath={folder}", "--max-children=2", "--min-children=2"]
        command += [f"--listen=127.0.0.1:{port}", f"--listen={folder}/socket"]
        with _serving(command, port):
            yield port, folder / "socket"


@contextmanager
def rspamd(
    lines="",
    levels=STOCK_LEVELS,
    rules="",
    worker="normal",
    more="",
    stock_rules=True,
    files=None,
    sections="",
    name_server=53,
    detects_language=False,
):
    """Yield the port and the process. `lines` are its actions.conf, and `files` any others."""
    if not detects_language:  # Loading the language models takes nine tenths of the start.
        sections += '\nlang_detection { languages = "/nonexistent"; }'
    command, port = [program("rspamd"), "--no-fork", "--insecure"], free_port()
    with shared_folder() as folder:
        # The stock list of domains takes long to compile.
        usual = {"actions.conf": lines, "domains": "org\ncom\n", "own.lua": ""}
        for name, text in (usual | (files or {})).items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
        lua = "$RULESDIR/rspamd.lua" if stock_rules else folder / "own.lua"
        own = {"levels": levels, "rules": rules, "worker": worker, "more": more, "lua": lua}
        text = RSPAMD.format(
            folder=folder, port=port, sections=sections, name_server=name_server, **own
        )
        (folder / "rspamd.conf").write_text(text)
        command += [f"--var={n}={folder}" for n in ("LOCAL_CONFDIR", "DBDIR", "RUNDIR", "LOGDIR")]
        with _serving([*command, "-c", folder / "rspamd.conf"], port) as process:
            yield port, process


@contextmanager
def redis():
    """Gives the sections that make rspamd use it, and a function that lists its keys."""
    port = free_port()
    own = ["--bind", "127.0.0.1", "--port", str(port), "--save", "", "--logfile", os.devnull]
    keys = [program("redis-cli"), "-p", str(port), "--scan"]
    paths = " ".join(f'path = "$PLUGINSDIR/{name}.lua";' for name in STATEFUL)
    with _serving([program("redis-server"), *own], port):
        yield (
            WITH_REDIS.format(port=port, paths=paths),
            lambda: subprocess.check_output(keys).split(),
        )


class Dovecot(NamedTuple):
    port: int
    plain_port: int  # with STARTTLS
    mail: Path
    certificate: Path
    log: Path


@contextmanager
def dovecot(password):
    """It serves any user, from `mail`/domain/user, which must belong to nobody."""
    command, port, plain_port = [program("dovecot"), "-F", "-c"], free_port(), free_port()
    if os.geteuid():
        lacking("root, whom Dovecot needs,")
    with shared_folder() as folder:
        request = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -keyout key.pem"
        request += " -addext subjectAltName=IP:127.0.0.1 -out cert.pem"
        subprocess.run([program("openssl"), *request.split()], cwd=folder, capture_output=True)
        ports = {"port": port, "plain_port": plain_port, "most": MOST_CONNECTIONS}
        (folder / "conf").write_text(DOVECOT.format(folder=folder, password=password, **ports))
        with _serving([*command, folder / "conf"], port):
            yield Dovecot(port, plain_port, folder / "mail", folder / "cert.pem", folder / "log")


def hand_over(folder):
    """Give a folder and all in it to the user that Dovecot reads mail as."""
    for path in [folder, *folder.rglob("*")]:
        shutil.chown(path, "nobody", "nogroup")


def log_to(path):
    """Return the files that make rspamd write its stock lines to `path`."""
    return {
        "logging.inc": f'type = "file"; filename = "{path}"; level = "info"; log_format = "{LOG_FORMAT}";'
    }


def post(port, path, message, **fields):
    """Send a message to rspamd with these HTTP headers, and return its JSON reply."""
    with closing(HTTPConnection("127.0.0.1", port)) as server:
        server.request("POST", path, message, fields)
        return json.load(server.getresponse())
