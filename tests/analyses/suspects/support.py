"""A small server's mail, in which each test plants its own mistakes."""

from itertools import count
from pathlib import Path

import fourfold as ff

ROOT = Path("vmail/example.org")
_NUMBERS = count()
GOOD_TEXT = "The minutes of the meeting are attached, with the agenda for the project review."
SPAM_TEXT = "Cheap pills and a free casino bonus, click now to claim your winning prize money!"


def put(sender, score, day=10, text="Hello.", *, folder=None, rules="A_RULE", more="", user="ann"):
    """Store a message as SpamAssassin leaves it, by default where its verdict put it."""
    number, is_flagged = next(_NUMBERS), score >= 5
    folder = ("Junk" if is_flagged else "") if folder is None else folder
    path = ROOT / user / (folder and f".{folder}") / "cur" / f"{number}.mx:2,S"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        f"From: {sender}\nDate: {day} Mar 2026 12:00:00 +0000\nSubject: No. {number}\n{more}"
        f"Message-ID: <m{number}@mx.example>\nX-Spam-Status: {'Yes' if is_flagged else 'No'}, "
        f"score={score} required=5.0 tests={rules}\n\n{text}\n"
    )
    return f"m{number}@mx.example"


def put_ordinary(senders):
    """Store good mail and spam that the filter judged rightly, and return the spam's ids."""
    spam = set()
    for number in range(senders):
        put(f"friend@good{number}.example", number % 4, 1 + number % 20, GOOD_TEXT)
        spam.add(put(f"offer@spam{number}.example", 6 + number % 9, 1 + number % 20, SPAM_TEXT))
    return spam


def find_suspects(size=5, **options):
    Path("s.csv").unlink(missing_ok=True)
    return ff.sample(mailboxes="vmail", suspects=True, size=size, output="s.csv", **options)
