"""A review of a history: suspects first, then a random sample, then what to do."""

import csv
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

import fourfold as ff
from simulations.postmaster import open_review
from tests.analyses.sample.support import ReviewTerminal
from tests.analyses.suspects.support import GOOD_TEXT, ROOT, SPAM_TEXT, put, put_ordinary
from tests.mail_server import entry_of
from tests.support import flat, read_csv

WATCH = ("watch", "--mailboxes", "vmail", "--history", "mail.db", "--until", "2026-03-25")
NEWS = "news@letter.example"


@pytest.fixture(scope="module")
def watched_server(tmp_path_factory):
    """Make a history with 5 lost newsletters, 1 of them rescued, and 2 missed spam.

    Return the folder with the mail and the history, a backup of it, and the ids of all the spam.
    """
    folder, backup = tmp_path_factory.mktemp("server"), tmp_path_factory.mktemp("backup")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        ids = put_ordinary(60)
        for day, user in ((3, "ann"), (10, "ann"), (10, "bob"), (17, "it's [odd] $HOME")):
            put(NEWS, 8, day, GOOD_TEXT, user=user, rules="DKIM_VALID_AU")
        put(NEWS, 8, 17, GOOD_TEXT, folder="", rules="DKIM_VALID_AU")
        ids |= {put("deal@shady.example", 2, day, SPAM_TEXT) for day in (5, 6)}
        ff.watch(mailboxes="vmail", history="mail.db", until="2026-03-25")
    shutil.copytree(folder, backup, dirs_exist_ok=True)
    return folder, backup, ids


@pytest.fixture
def spam_ids(watched_server, cli, monkeypatch):
    """Restore the server, make it the working folder, and return the ids of its spam.

    A copy elsewhere would not do, as the history holds each message's absolute path.
    """
    folder, backup, ids = watched_server
    shutil.rmtree(folder)
    shutil.copytree(backup, folder)
    monkeypatch.chdir(folder)
    return ids


def answer(session, spam_ids, most=None):
    """Answer truthfully, and return the cells of each message that was shown."""
    shown = []
    while not session.is_over and len(shown) != most:
        shown.append(session.cells)
        session.answer("spam" if session.cells["id"] in spam_ids else "ham")
    return shown


def count_confirmed():
    to_do = open_review().conclude().to_do
    return to_do.lost, to_do.missed


def test_suspects_come_first_and_one_key_answers_a_campaign(spam_ids):
    terminal = ReviewTerminal("mail.db", "--size", "4")
    first = flat(terminal.shows("Message 1 of 24"))
    assert f"goes for 5 messages like it. From: {NEWS}" in first
    assert "The minutes" in first
    terminal.press("h", "Message 2 of 24")
    assert count_confirmed() == (5, 0)
    terminal.press("u", "Message 1 of 24")
    assert count_confirmed() == (0, 0)
    assert "Suspect" not in terminal.press("h" + " " * 19, "Message 21 of 24")
    status, printed = terminal.end("q")
    assert status == 0
    assert "confirm 5 good messages lost" in printed
    assert "There is no rate yet" in printed
    assert f"welcomelist_auth {NEWS}" in printed


def test_aimed_labels_give_no_rate_and_stand_only_for_themselves(cli, spam_ids):
    answer(open_review(), spam_ids, most=20)
    assert not entry_of(cli("report", "mail.db", "--json"))["measures"]
    session = open_review(size=30)
    shown = answer(session, spam_ids)
    assert len(shown) == len(session)
    assert NEWS not in {cells.get("sender") for cells in shown}
    estimated = entry_of(cli("report", "mail.db", "--json"))["estimated"]
    assert (estimated["fp"]["value"], estimated["fp"]["low"]) == (5, 5)
    assert (estimated["fn"]["value"], estimated["fn"]["low"]) == (2, 2)


def test_the_random_share_is_stored_at_once_and_never_asked_again(cli, spam_ids):
    session = open_review()
    first = answer(session, spam_ids, most=32)
    before = entry_of(cli("report", "mail.db", "--json"))["design"]["messages"]
    session.undo()
    assert entry_of(cli("report", "mail.db", "--json"))["design"]["messages"] == before - 1
    again = answer(open_review(size=200), spam_ids)
    assert {cells["id"] for cells in first} & {cells["id"] for cells in again} == {first[-1]["id"]}
    assert open_review().is_over


def test_taking_back_a_suspects_answer_puts_its_mail_back_into_the_draw(spam_ids):
    session = open_review(size=200)
    last = answer(session, spam_ids, most=20)[-1]
    drawn_at_random = session.deck.list_cells("id")[-(len(session) - 20) :]
    assert last["id"] not in drawn_at_random
    session.undo()
    session.skip()
    assert last["id"] in [cells["id"] for cells in answer(session, spam_ids)]


@pytest.mark.parametrize(("is_spam", "is_next_alike"), [(False, True), (True, False)])
def test_the_ranking_learns_from_each_answer(cli, is_spam, is_next_alike):
    put_ordinary(60)
    topics = {
        "tennis": "club tennis court racket tournament serve",
        "opera": "opera aria tenor stage ticket premiere",
    }
    for number in range(6):
        topic = list(topics)[number % 2]
        put(f"{topic}@site{number}.example", 6, 5, f"{GOOD_TEXT} {topics[topic]}")
    cli(*WATCH)
    session = open_review(focus="lost")
    first = session.cells["sender"].partition("@")[0]
    session.answer("spam" if is_spam else "ham")
    assert session.cells["sender"].startswith(first) == is_next_alike


def test_it_ends_with_what_to_do_and_does_none_of_it(spam_ids):
    before = {path: path.read_bytes() for path in ROOT.rglob("*.mx*")}
    session = open_review()
    answer(session, spam_ids)
    to_do = session.conclude().to_do
    assert [(each.account.partition("@")[0], each.folder) for each in to_do.hand_back] == [
        (user, "Junk") for user in ("ann", "ann", "bob", "it's [odd] $HOME")
    ]
    assert [shlex.split(line)[1] for line in to_do.learn] == ["--ham"] * 3 + ["--spam"] * 2
    script = "\n".join(['sa-learn() { echo "$1 $(head -1)"; }', *to_do.learn])
    learned = subprocess.check_output(["bash", "-c", script], text=True).splitlines()
    assert learned == [f"--ham From: {NEWS}"] * 3 + ["--spam From: deal@shady.example"] * 2
    assert any("[odd]" in line for line in to_do.learn)
    assert all(str(ROOT.absolute()) in line for line in to_do.learn)
    assert {path: path.read_bytes() for path in ROOT.rglob("*.mx*")} == before


@pytest.mark.parametrize(
    ("sender", "rules", "obstacle"),
    [
        (NEWS, "A_RULE", "unauthenticated"),
        (NEWS, "DKIM_VALID,SPF_PASS", "unauthenticated"),
        ("*@letter.example", "DKIM_VALID_AU", "no-address"),
        ("o'x@letter.example", "DKIM_VALID_AU", "no-address"),
    ],
)
def test_a_sender_is_not_allowed_without_proof_or_with_an_odd_address(cli, sender, rules, obstacle):
    spam_ids = put_ordinary(5)
    for day in (3, 4):
        put(sender, 6, day, rules=rules, more="Return-Path: <bounce@mailer.example>\n")
    cli(*WATCH)
    session = open_review()
    answer(session, spam_ids)
    to_do = session.conclude().to_do
    assert ([loss.obstacle for loss in to_do.senders], to_do.allow) == ([obstacle], [])


def test_a_sheet_of_suspects_is_stored_for_the_mail_that_it_was_about(cli, spam_ids):
    def store(first_truth):
        rows = read_csv("s.csv")
        rows[0]["truth"] = first_truth
        with Path("s.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
        return cli(*WATCH, "--truth-from", "s.csv", "--json")

    cli("sample", "--mailboxes", "vmail", "--suspects", "-o", "s.csv")
    store("").refused("no row has a truth")
    store("perhaps").refused("line 2", "perhaps")
    put(NEWS, 8, 24, GOOD_TEXT, rules="DKIM_VALID_AU")
    assert [store(truth).json["to_do"]["lost"] for truth in ("ham", "ham", "spam")] == [5, 5, 0]
    assert not entry_of(cli("report", "mail.db", "--json"))["measures"]


def test_a_sender_that_was_lost_on_one_day_is_not_yet_allowed(cli):
    spam_ids = put_ordinary(5)
    for _ in range(2):
        put(NEWS, 6, 3, rules="DKIM_VALID_AU")
    cli(*WATCH)
    session = open_review()
    answer(session, spam_ids)
    to_do = session.conclude().to_do
    assert (to_do.lost, to_do.senders, to_do.allow) == (2, [], [])
