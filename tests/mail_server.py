"""Small servers for tests: lines of rspamd's and Dovecot's logs, and messages in a mail root."""

import csv
from pathlib import Path

from tests.support import maildir, read_csv

ANN, BOB = "ann@example.org", "bob@example.org"
SCORES = {"no action": 1, "greylist": 5, "soft reject": 5, "add header": 8, "reject": 20}


def logged(name, action="no action", to=ANN, day=2, user=""):
    """Return rspamd's log line for a message. With a `user`, it is mail that they sent."""
    return (
        f"2026-03-{day:02} 10:00:00 #1(normal) <a>; task; rspamd_task_write_log: id: <{name}@x.test>, "
        f"{user and f'user: {user}, '}from: <a@{name[:4]}.test>, (default: F ({action}): "
        f"[{SCORES[action]}.00/15.00] [RULE_{SCORES[action]}(1.00){{}}]), len: 9, rcpts: <{to}>\n"
    )


def moved(name, source, target, account=ANN):
    """Return Dovecot's log line for a message that was moved between two folders."""
    return (
        f"Mar 03 10:05:00 imap({account})<1><A>: Info: copy from {source}: box={target}, uid=1, "
        f"msgid=<{name}@x.test>, size=9\n"
    )


def store(name, folder="", account=ANN, day=2, action=None):
    """Put a message in vmail, with rspamd's headers if it has an `action`, and return its file."""
    user, _, domain = account.partition("@")
    text = (
        f"Received: by mx; {day} Mar 2026 10:00:00 +0000\nFrom: a@{name[:4]}.test\n"
        f"Subject: Secret {name}\nMessage-ID: <{name}@x.test>\n"
    )
    if action:
        text += f"X-Spamd-Result: default: False [{SCORES[action]}.00 / 15.00];\nX-Rspamd-Action: {action}\n"
    maildir(Path("vmail", domain, user))
    file = maildir(Path("vmail", domain, user, folder and f".{folder}")) / "cur" / f"{name}:2,S"
    file.write_text(f"{text}\nPrivate text.\n")
    return file


def write_log(*lines, name="mail.log"):
    Path(name).write_text("".join(lines))
    return name


def fill_in(sheet, is_skipped=lambda _: False):
    """Label a sheet by its ids, which start with "spam" or not, and return its rows."""
    rows = read_csv(sheet)
    for row in rows:
        row["truth"] = "" if is_skipped(row) else "spam" if row["id"][:4] == "spam" else "ham"
    with Path(sheet).open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return rows


def entry_of(ran):
    """Return the only filter's entry in a command's JSON."""
    [entry] = ran.json["filters"].values()
    return entry


def moves_of(entry):
    """Return how many messages users moved out of Junk, and into it."""
    return entry["filing"]["rescued"], entry["filing"]["reported"]
