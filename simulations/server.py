"""A mail server whose truth is known. It writes rspamd's log, Dovecot's log and a mail root.

Its stored mail is not the mail that came: Junk and Trash expire, users delete spam or fetch mail
by POP, and rejected mail is never stored.
"""

from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from email.utils import format_datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

DOMAIN = "example.org"
GREYLIST, JUNK, REJECT = 4, 6, 15


class Habits(NamedTuple):
    """The chances of what a user does on the day after a message came."""

    rescues: float = 0.0  # good mail from Junk
    reports: float = 0.0  # spam from the inbox
    trashes_spam: float = 0.0
    erases_spam: float = 0.0
    trashes_good: float = 0.0
    fetches: float = 0.0  # by POP, which empties the inbox


USERS = {
    "tidy": Habits(rescues=0.8, reports=0.7, trashes_spam=1, trashes_good=0.2),
    "teacher": Habits(rescues=0.5, reports=0.9),
    "deleter": Habits(trashes_spam=0.9, trashes_good=0.5),
    "eraser": Habits(rescues=0.2, erases_spam=1),
    "pop": Habits(fetches=1),
    "absent": Habits(),
}


@dataclass
class Message:
    id: str
    day: date
    sender: str
    user: str
    is_spam: bool
    score: float
    outcome: str = ""
    folder: str | None = None
    path: Path | None = None

    @property
    def is_flagged(self):
        return self.outcome in ("junked", "rejected")

    @property
    def rules(self):
        """The rules that it hit, with points that add up to its score."""
        bayes = ("BAYES_SPAM", 4.0) if self.score > 3 else ("BAYES_HAM", -3.0)
        other = "FUZZY_DENIED" if self.is_spam else "MIME_HTML_ONLY"
        return [bayes, (other, round(self.score - bayes[1], 2))]


class Server:
    """Call `run_day` for each day. `messages` then holds the truth of all the incoming mail."""

    def __init__(self, folder, seed=0, per_day=100, kept_days=5, start=date(2026, 3, 2)):
        self.root, self.log = Path(folder, "vmail"), Path(folder, "mail.log")
        self.messages: dict[str, Message] = {}
        self.today, self._per_day, self._kept_days = start, per_day, kept_days
        self.seed, self._random, self._lines = seed, np.random.default_rng(seed), []
        self._sender_scores = self._random.normal(0, 1.6, 60)
        self._sender_scores[:2] = 6.5, 13  # newsletters that the filter dislikes
        for user in USERS:
            for folder_name in ("", ".Junk", ".Trash", ".Sent"):
                (self.root / DOMAIN / user / folder_name / "cur").mkdir(parents=True)

    def _new_id(self, domain):
        return f"{self._random.integers(1 << 62):x}@{domain}"

    def _log_scan(self, message, action, extra=""):
        rules = ",".join(f"{name}({points:.2f}){{}}" for name, points in message.rules)
        flag = "T" if action in ("add header", "reject") else "F"
        self._lines.append(
            f"{self.today} 12:00:00 #1(normal) <a1>; task; rspamd_task_write_log: "
            f"id: <{message.id}>, ip: 203.0.113.5, {extra}from: <{message.sender}>, "
            f"(default: {flag} ({action}): [{message.score:.2f}/{REJECT:.2f}] [{rules}]), "
            f"len: 900, time: 9ms, dns req: 0, digest: <0>, rcpts: <{message.user}@{DOMAIN}>"
        )

    def _store(self, message, folder, action):
        when = format_datetime(datetime.combine(message.day, time(12)))
        rules = "".join(f"\n\t{name}({points:.2f})[];" for name, points in message.rules)
        text = (
            f"Received: from out.example by mx.{DOMAIN}; {when}\nFrom: {message.sender}\n"
            f"Subject: About {message.id[:6]}\nMessage-ID: <{message.id}>\nDate: {when}\n"
            f"X-Spamd-Result: default: False [{message.score:.2f} / {REJECT:.2f}];{rules}\n"
            f"X-Rspamd-Action: {action}\n\nThe text of the message.\n"
        )
        message.folder = folder
        message.path = self._place(message, folder)
        message.path.write_text(text)

    def _place(self, message, folder):
        subfolder = "" if folder == "INBOX" else f".{folder}"
        return self.root / DOMAIN / message.user / subfolder / "cur" / f"{message.id[:16]}:2,S"

    def _move(self, message, folder):
        """Move a message to a folder, or erase it if that is None."""
        if folder:
            self._lines.append(
                f"{self.today:%b %d} 13:00:00 imap({message.user}@{DOMAIN})<1><a>: Info: copy from "
                f"{message.folder}: box={folder}, uid=1, msgid=<{message.id}>, size=900"
            )
            message.path = message.path.rename(self._place(message, folder))
        else:
            message.path.unlink()
        message.folder = folder

    def _receive(self, sender, user, is_spam, score):
        message = Message(
            self._new_id(sender.partition("@")[2]),
            self.today,
            sender,
            user,
            is_spam,
            round(score, 2),
        )
        self.messages[message.id] = message
        if GREYLIST <= message.score < JUNK:
            self._log_scan(message, "soft reject")
            if is_spam and self._random.random() < 0.6:
                message.outcome = "deferred"
                return
        levels = {"reject": REJECT, "add header": JUNK, "greylist": GREYLIST, "no action": -np.inf}
        action = next(name for name, level in levels.items() if message.score >= level)
        self._log_scan(message, action)
        message.outcome = {"reject": "rejected", "add header": "junked"}.get(action, "delivered")
        if action != "reject":
            self._store(message, "Junk" if message.is_flagged else "INBOX", action)

    def _receive_all(self):
        """Draw a day's good mail, newsletters, spam campaigns and outgoing mail."""
        random, users = self._random, list(USERS)
        for _ in range(random.poisson(0.55 * self._per_day)):
            number = random.integers(2, len(self._sender_scores))
            score = random.normal(self._sender_scores[number], 2)
            self._receive(f"info@good{number}.example", random.choice(users), False, score)
        for number in np.flatnonzero(random.random(2) < (0.3, 0.1)):  # a burst, to every user
            score = random.normal(self._sender_scores[number], 2)
            for user in users:
                self._receive(f"news@good{number}.example", user, False, score)
        for _ in range(random.poisson(0.45 * self._per_day / 3)):  # campaigns of about three
            sender, score = f"offer@spam{random.integers(10_000)}.example", random.normal(11, 5)
            for user in random.choice(users, random.geometric(1 / 3)):
                self._receive(sender, user, True, score + random.normal(0, 1))
        for user in random.choice(users, random.poisson(0.1 * self._per_day)):
            sent = Message(self._new_id(DOMAIN), self.today, f"{user}@{DOMAIN}", user, False, 0)
            self._log_scan(sent, "no action", f"user: {user}, ")
            self._store(sent, "Sent", "no action")

    def _let_user_act(self, message):
        habits = USERS[message.user]
        if message.folder == "Junk":
            moves = [] if message.is_spam else [(habits.rescues, "INBOX")]
        elif message.is_spam:
            moves = [(habits.reports, "Junk"), (habits.trashes_spam, "Trash")]
            moves += [(habits.erases_spam, None), (habits.fetches, None)]
        else:
            moves = [(habits.trashes_good, "Trash"), (habits.fetches, None)]
        for chance, folder in moves:
            if self._random.random() < chance:
                self._move(message, folder)
                return

    def run_day(self):
        """Let users act on yesterday's mail, expire old mail, and receive today's."""
        for message in self.messages.values():
            age = (self.today - message.day).days
            if message.folder and age == 1:
                self._let_user_act(message)
            elif message.folder in ("Junk", "Trash") and age >= self._kept_days:
                self._move(message, None)
        self._receive_all()
        with self.log.open("a") as log:
            log.writelines(line + "\n" for line in self._lines)
        self._lines.clear()
        self.today += timedelta(1)

    def count_outcomes(self):
        return Counter(message.outcome for message in self.messages.values())

    def true_figures(self, keep=lambda _: True):
        """Return the errors and rates of the messages to `keep`, by arithmetic."""
        cells = Counter((m.is_spam, m.is_flagged) for m in self.messages.values() if keep(m))
        tp, fn = cells[True, True], cells[True, False]
        fp, tn = cells[False, True], cells[False, False]
        return {"fp": fp, "fn": fn, "fpr": fp / (fp + tn), "sensitivity": tp / (tp + fn)}
