"""Paths, expected values and small helpers that many tests share."""

import csv
import json
import os
import shutil
from dataclasses import astuple
from pathlib import Path

import pytest

from fourfold.analyses.compare.comparison import SCORES

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
FORMATS = DATA / "formats"
DEMO = str(SCORES)
# TP, FP, FN and TN, as counted when the four filters were run.
DEMO_COUNTS = {
    "spamassassin": (1083, 62, 333, 3072),
    "rspamd": (1222, 20, 194, 3114),
    "bogofilter": (1022, 1, 394, 3133),
    "spamprobe": (1293, 3, 123, 3131),
}


def reference(file, *kinds):
    """Run a test once for each entry of these kinds, as `case`."""
    entries = json.loads((DATA / "reference" / f"{file}.json").read_text())
    chosen = [entry for entry in entries if not kinds or entry["kind"] in kinds]
    assert chosen
    return pytest.mark.parametrize("case", chosen, ids=[entry["id"] for entry in chosen])


def read_csv(path):
    with Path(path).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def reference_columns(case):
    """Return the columns of the CSV file that a `reference` case names, as text."""
    rows = read_csv(DATA / "reference" / case["input"]["data"])
    return {name: [row[name] for row in rows] for name in rows[0]}


def close(expected, tolerance=1e-9):
    return pytest.approx(expected, rel=tolerance, abs=tolerance)


def cells(result):
    """Return TP, FP, FN and TN."""
    return astuple(result.counts)


def codes(result):
    """Return the codes of a result's notes."""
    return [note.code for note in result.notes]


def warned(result):
    """Each note's code, and whether it is a warning."""
    return {note.code: note.warning for note in result.notes}


def flat(text):
    """Text as it reads, wherever it was wrapped."""
    return " ".join(str(text).split())


def mail(*fields, number=1, body="Hello.\n"):
    """Return a message with these header fields besides the usual ones."""
    start = f"From: a@Example.org\nSubject: message {number}\nMessage-ID: <m{number}@example.org>\n"
    return start + "".join(f"{field}\n" for field in fields) + "\n" + body


def mbox(*messages):
    return "".join(f"From a@example.org Thu Aug 22 13:17:22 2002\n{text}\n" for text in messages)


def status(verdict, score):
    """Return SpamAssassin's header field."""
    return f"X-Spam-Status: {verdict}, score={score} required=5.0 tests=A_RULE,\n\tB_RULE version=4"


def lacking(what):
    """Skip the test for want of a program, or fail it in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


def program(name):
    """Return the path of a program that the test needs."""
    return shutil.which(name) or shutil.which(name, path="/usr/sbin") or lacking(name)


def maildir(folder, *messages, flags="S"):
    """Make a Maildir if need be, and add these messages. Without flags, they are new."""
    for part in ("cur", "new", "tmp"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for text in messages:
        name = f"{len(list(folder.glob('*/*'))) + 1_700_000_000}.M1.mx"
        path = folder / (f"cur/{name}:2,{flags}" if flags else f"new/{name}")
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def scanned(score, number, *fields, **more):
    """A message as SpamAssassin leaves it, with its stock threshold of 5."""
    return mail(*fields, status("Yes" if score >= 5 else "No", score), number=number, **more)
