"""`sample --suspects` on 100,000 stored messages, against a plain read of their text.

python -m benchmarks.suspects
"""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measuring import FOURFOLD, best, once, python

MESSAGES, SENDERS, WORDS, VOCABULARY = 100_000, 20_000, 500, 100_000
PLAIN_READ = """
import email, pathlib
for path in pathlib.Path({root!r}).rglob("*:2,S"):
    for part in email.message_from_bytes(path.read_bytes()).walk():
        if part.get_content_maintype() == "text":
            part.get_payload(decode=True).decode(errors="replace")
"""


def write_mail(root):
    """Write messages of about 4 kB, whose words follow Zipf's law and differ by class."""
    random = np.random.default_rng(1)
    words = np.array([f"{number * 7919:x}" for number in range(VOCABULARY)])
    for number in range(MESSAGES):
        sender = random.integers(SENDERS)
        is_spam = sender % 3 == 0
        ranks = (VOCABULARY ** random.random(WORDS)).astype(int)
        lines = words[(ranks + is_spam * (ranks % 4 == 0)) % VOCABULARY].reshape(-1, 10).tolist()
        score = random.normal(9 * is_spam, 2.5)
        folder = root / f"example.org/u{number % 100}" / (".Junk/cur" if score >= 5 else "cur")
        folder.mkdir(parents=True, exist_ok=True)
        when = f"{1 + number % 28} Mar 2026 12:00:00 +0000"
        (folder / f"{number}.mx:2,S").write_text(
            f"Return-Path: <info@d{sender}.example>\n"
            + f"Received: from out.d{sender}.example\n\tby mx.example.org; {when}\n" * 3
            + f"From: info@d{sender}.example\nTo: u@example.org\nDate: {when}\n"
            f"Subject: {' '.join(lines[0])}\nMessage-ID: <{number}@mx.example>\n"
            f"X-Spam-Status: {'Yes' if score >= 5 else 'No'}, score={score:.1f} required=5.0 "
            f"tests=SPF_PASS,RULE_{number % 50}\nContent-Type: text/plain\n\n"
            + "\n".join(map(" ".join, lines))
        )


def measure(folder):
    root = folder / "vmail"
    plain = best(python(PLAIN_READ.format(root=str(root))))
    ours = once([*FOURFOLD, "sample", "--mailboxes", root, "--suspects", "-o", folder / "s.csv"])
    assert "too little" not in ours.output
    print("| Work | Seconds | Peak MB | A plain read, seconds | Ratio |\n|---|--:|--:|--:|--:|")
    print(
        f"| `sample --suspects`, {MESSAGES:,} messages | {ours.seconds:.1f} | "
        f"{ours.megabytes:,.0f} | {plain.seconds:.1f} | {ours.seconds / plain.seconds:.1f} |"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_mail(Path(scratch, "vmail"))
        measure(Path(scratch))
