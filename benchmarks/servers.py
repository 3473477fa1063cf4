"""A whole server's folders, and a folder over IMAP. The latter needs Dovecot, and root.

python -m benchmarks.servers
"""

import json
import os
import tempfile
from pathlib import Path

from benchmarks.measuring import FOURFOLD, best, python
from benchmarks.peers import message
from tests import daemons

ACCOUNTS, PER_ACCOUNT, IN_ONE_FOLDER = 200, 1000, 50_000
MAILDIR_LOOP = """
import mailbox
print(sum(m["X-Spam-Status"].startswith("Yes") for m in mailbox.Maildir({!r}, create=False)))
"""
IMAP_LOOP = """
from imapclient import IMAPClient
client, flagged = IMAPClient("127.0.0.1", {}), 0
client.login("a@example.org", "secret")
client.select_folder("INBOX", readonly=True)
uids = client.search("UNDELETED")
for at in range(0, len(uids), 500):
    replies = client.fetch(uids[at : at + 500], ["FLAGS", "INTERNALDATE", "BODY.PEEK[HEADER]"])
    flagged += sum(b"Status: Yes" in reply[b"BODY[HEADER]"] for reply in replies.values())
print(flagged)
"""


def write_maildir(folder, numbers):
    for part in ("cur", "new", "tmp"):
        (folder / part).mkdir(parents=True)
    for n in numbers:
        (folder / "cur" / f"{1_700_000_000 + n}.M1.mx:2,S").write_text(message(n, body_lines=30))
    return str(folder)


def _measure_and_print(work, tool, messages, command, times=2):
    run = best(command, times)
    if tool == "fourfold":
        [entry] = json.loads(run.output)["filters"].values()
        flagged = entry["filing"]["flagged"] if "filing" in entry else entry["counts"]["fp"]
    else:
        flagged = int(run.output)
    assert flagged == messages // 50
    cells = f"{run.seconds:.1f} | {run.seconds / messages * 1e6:.0f} | {run.megabytes:.0f}"
    print(f"| {work} | {tool} | {cells} |", flush=True)


def write_accounts(root):
    for at in range(ACCOUNTS):
        home = root / f"domain{at % 10}.example" / f"user{at}"
        numbers = range(at * PER_ACCOUNT, (at + 1) * PER_ACCOUNT)
        write_maildir(home, numbers[100:])
        write_maildir(home / ".Junk", numbers[:100])


def main(root, imap):
    report, size = [*FOURFOLD, "report", "--json"], IN_ONE_FOLDER
    write_accounts(root)
    whole = f"{ACCOUNTS} accounts, {ACCOUNTS * PER_ACCOUNT:,} messages"
    _measure_and_print(whole, "fourfold", ACCOUNTS * PER_ACCOUNT, [*report, "--mailboxes", root])

    folder = write_maildir(imap.mail / "example.org" / "a", range(size))
    daemons.hand_over(imap.mail)
    _measure_and_print(f"One Maildir of {size:,}", "fourfold", size, [*report, "--ham", folder])
    _measure_and_print("", "a loop over `mailbox`", size, python(MAILDIR_LOOP.format(folder)))

    os.environ |= {"SSL_CERT_FILE": str(imap.certificate), "FOURFOLD_IMAP_PASSWORD": "secret"}
    loop, url = python(IMAP_LOOP.format(imap.port)), f"imaps://a@example.org@127.0.0.1:{imap.port}"
    best(loop, 1)  # so that Dovecot has its index
    _measure_and_print("The same over IMAP", "fourfold", size, [*report, "--ham", url])
    _measure_and_print("", "a bare IMAPClient loop", size, loop)


if __name__ == "__main__":
    print("| Work | Tool | Seconds | Microseconds a message | Peak MB, all processes |")
    print("|---|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name, daemons.dovecot("secret") as server:
        main(Path(name), server)
