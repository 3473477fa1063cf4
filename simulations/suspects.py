"""How many real mistakes the suspects stand for: python -m simulations.suspects [CORPUS]

CORPUS is the folder of the SpamAssassin public corpus, with easy-ham-1/00001.*.txt and so on.
"""

import contextlib
import sys
import warnings
import zlib
from collections import Counter
from email.parser import BytesHeaderParser
from email.utils import parseaddr
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import fourfold as ff
from fourfold.analyses.compare.comparison import SCORES
from fourfold.sources.senders import hash_sender
from simulations import postmaster
from simulations.server import Server

RULES = Path(__file__).parent.parent / "tests" / "data" / "rules.csv.gz"
ROWS = {"spamassassin": {"lost": 25, "missed": 100}, "rspamd": {"lost": 100, "missed": 100}}
FLAGS = ("Yes", "add header", "reject", "rewrite subject")


def _stamp(name, row):
    score, verdict, rules = row[f"{name}_score"], row[f"{name}_verdict"], row[name].split()
    if name == "rspamd":
        result = f"default: False [{score:.2f} / 15.00]; {'; '.join(rules)}"
        return f"X-Rspamd-Action: {verdict}\nX-Spamd-Result: {result}\n"
    return f"X-Spam-Status: {verdict}, score={score} required=5.0 tests={','.join(rules)}\n"


def write_corpus(corpus, name, root):
    """File the corpus as a filter did, with no user's move.

    Return for each file its sender, the kind of mistake that it could be, and whether it is one.
    """
    rules = pl.read_csv(RULES).pivot("filter", index="id").fill_null("")
    rows = {}
    for number, row in enumerate(
        pl.read_csv(SCORES, infer_schema_length=None).join(rules, "id").iter_rows(named=True)
    ):
        [source] = Path(corpus).glob(f"{row['id']}.*.txt")
        content = source.read_bytes()
        content = content.partition(b"\n")[2] if content.startswith(b"From ") else content
        is_flagged = row[f"{name}_verdict"] in FLAGS
        file = Path(root, "example.org/ann", ".Junk" if is_flagged else "", "cur", f"{number}:2,")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(_stamp(name, row).encode() + content)
        sender = parseaddr(str(BytesHeaderParser().parsebytes(content)["From"] or ""))[1].lower()
        is_wrong = is_flagged != (row["truth"] == "spam")
        rows[str(file)] = sender or row["id"], "lost" if is_flagged else "missed", is_wrong
    return rows


def count_found(suspects, rows, kind, half=None):
    """Return how many mistakes of a kind the suspects stand for, and how many there are.

    A suspect that is a mistake stands for all of its sender's. `half`, 0 or 1, keeps half of the
    senders.
    """
    mistakes = Counter(
        sender for sender, its_kind, is_wrong in rows.values() if is_wrong and its_kind == kind
    )
    found = {rows[each.place][0] for each in suspects if rows[each.place][2]}
    senders = [
        sender
        for sender in mistakes
        if half in (None, zlib.crc32((hash_sender(sender) or "").encode()) % 2)
    ]
    stood_for = sum(mistakes[sender] for sender in senders if sender in found)
    return stood_for, sum(mistakes[sender] for sender in senders)


def on_the_corpus(corpus):
    """Print how many of each filter's mistakes its first suspects stand for."""
    print("| Mistakes | Rows | Found | In the tuning half | In the other |\n|---|--:|--:|--:|--:|")
    for name, sizes in ROWS.items():
        with TemporaryDirectory() as folder:
            rows = write_corpus(corpus, name, Path(folder, "vmail"))
            for kind, size in sizes.items():
                sheet = Path(folder, f"{kind}.csv")
                suspects = ff.sample(
                    mailboxes=Path(folder, "vmail"),
                    headers=name,
                    suspects=True,
                    focus=kind,
                    size=size,
                    output=sheet,
                ).suspects
                cells = (
                    "{} of {}".format(*count_found(suspects, rows, kind, half))
                    for half in (None, 0, 1)
                )
                print(f"| {name}, {kind} | {size} | {' | '.join(cells)} |", flush=True)


def find_on_a_server(seed, size=10):
    """Return how many of two weeks' lost messages the first suspects stand for, and of how many."""
    with TemporaryDirectory() as folder, contextlib.chdir(folder):
        server = Server(folder, seed)
        for _ in range(14):
            server.run_day()
        postmaster.run(postmaster.WATCH)
        suspects = ff.sample(
            "mail.db", suspects=True, focus="lost", size=size, output="s.csv"
        ).suspects
    lost = Counter(m.sender for m in server.messages.values() if m.is_flagged and not m.is_spam)
    found = {server.messages[each.id].sender for each in suspects}
    return sum(lost[sender] for sender in found), lost.total()


if __name__ == "__main__":
    warnings.simplefilter("ignore", ff.FourfoldWarning)
    if sys.argv[1:]:
        on_the_corpus(sys.argv[1])
    found, lost = np.sum([find_on_a_server(seed) for seed in range(20)], axis=0)
    print(f"On 20 simulated servers, 10 rows each stood for {found} of {lost} lost messages.")
