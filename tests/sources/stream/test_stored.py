from collections import Counter

import numpy as np
import pytest

import fourfold as ff
from fourfold.sources.mail.folders import classify_training_folder
from fourfold.sources.stream.coverage import find_expiry
from tests.mail_server import entry_of, fill_in, moves_of, store
from tests.support import codes, mail, maildir, scanned


def store_days(junk_from, trash_from=None):
    """Each of 28 days has four good messages, one of which is junked, and two spams."""
    for day in range(1, 29):
        for n in range(3):
            store(f"good{day}x{n}", day=day, action="no action")
        if day >= junk_from:
            store(f"good{day}", "Junk", day=day, action="add header")
            store(f"spam{day}", "Junk", day=day, action="add header")
        if trash_from and day >= trash_from:
            store(f"spam{day}x", "Trash", day=day, action="no action")


@pytest.mark.parametrize(
    ("junk_from", "trash_from", "days"), [(19, 1, 10), (1, 19, 10), (1, 1, 28)]
)
def test_rates_use_only_the_days_that_junk_and_trash_cover(cli, junk_from, trash_from, days):
    store_days(junk_from, trash_from)
    ff.sample(mailboxes="vmail", size=500, output="sheet.csv")
    fill_in("sheet.csv")
    ran = cli("report", "sheet.csv", "--json")
    assert entry_of(ran)["counts"] == {"tp": days, "fp": days, "fn": days, "tn": 3 * days}
    assert f"stored mail from 2026-03-{29 - days:02} to 2026-03-28" in ran.json["answer"]
    assert ff.watch(mailboxes="vmail", history="mail.db").messages == 6 * days


def test_a_period_whose_junk_has_expired_is_refused(cli):
    store_days(19)
    arguments = ("--mailboxes", "vmail", "--until", "2026-03-10")
    cli("sample", *arguments, "--size", 9, "-o", "sheet.csv").refused(
        "Junk has expired", "2026-03-19"
    )


@pytest.mark.parametrize(
    ("junk_before", "junk_after", "least_share", "most_share"),
    [(3, 3, 0, 0.01), (30, 120, 0, 0), (0, 3, 0.99, 1), (1, 60, 0.99, 1)],
    ids=["steady", "a wave of spam", "expired", "nearly all expired"],
)
def test_expiry_is_told_from_chance_and_from_a_wave_of_spam(
    junk_before, junk_after, least_share, most_share
):
    """The mean number of junk messages a day changes on day 60 of 90."""
    random, found = np.random.default_rng(0), []
    inbox = {("inbox", f"{day:02}"): 100 for day in range(90)}
    for _ in range(200):
        daily = random.poisson([junk_before] * 60 + [junk_after] * 30)
        junk = {("junk", f"{day:02}"): count for day, count in enumerate(daily)}
        expiry = find_expiry(Counter(junk | inbox))
        if expiry and junk_before != junk_after:
            found.append(58 <= int(expiry.first_day) <= 63)
        else:
            found.append(bool(expiry))
    assert least_share <= np.mean(found) <= most_share


@pytest.mark.parametrize(
    ("levels", "filed"),
    [
        (["INBOX", "teach-isspam"], "junk"),
        (["Report-Spam"], "junk"),
        (["Learn", "Spam"], "junk"),
        (["Spam training"], "junk"),
        (["Junk", "learn_ham"], "inbox"),
        (["teach-isnotspam"], "inbox"),
        (["Spam reports"], None),
        (["Training"], None),
    ],
)
def test_training_folders_are_known_by_name(levels, filed):
    assert classify_training_folder(levels) == filed


def test_a_copy_left_behind_by_teaching_or_deleting_does_not_count(cli):
    for folder in ("", "report-spam"):
        store("spam1", folder, action="no action")
    for folder in ("", "Trash"):
        store("good1", folder, action="no action")
    maildir(store("spam2", "Trash", action="add header").parent.parent, mail(number=7))  # a draft
    entry = entry_of(cli("report", "--mailboxes", "vmail", "--json"))
    assert moves_of(entry) == (0, 1)
    assert entry["filing"]["messages"] == 2
    assert sum(entry["outcomes"].values()) == 3


def test_each_message_is_judged_by_its_own_filter(cli, tmp_path):
    for n in range(12):
        store(f"good{n}", action="no action")
    store("spam1", "Junk", action="add header")
    home = maildir(tmp_path / "vmail/example.com/cy", scanned(1, 1), scanned(9, 2))
    maildir(home / ".Junk", scanned(9, 3))
    filters = cli("report", "--mailboxes", "vmail", "--json").json["filters"]
    messages = {name: entry["filing"]["messages"] for name, entry in filters.items()}
    assert messages == {"rspamd": 13, "spamassassin": 3}
    assert moves_of(filters["rspamd"]) == (0, 0)
    assert moves_of(filters["spamassassin"]) == (1, 0)
    for headers, messages in ((None, 13), ("spamassassin", 3)):
        drawn = ff.sample(mailboxes="vmail", headers=headers, size=20, output=f"{headers}.csv")
        assert drawn.messages == messages
        assert "second-filter" in codes(drawn)
