"""The postmaster's route on real rspamd, Redis and Dovecot, with mail whose truth is known."""

import ssl
import time
from collections import Counter

from imapclient import IMAPClient

from fourfold.sources.mail.stores import imap_session
from tests import daemons
from tests.mail_server import ANN, BOB, entry_of, fill_in, moves_of

SECRET = "s3cr3t"
RULES = " ".join(f'S{n} {{ re = "X-Score=/^{n}$/H"; score = {n}; }}' for n in (5, 8, 20))
# The id, the score and the recipient. Greylisted spam does not come back.
MAIL = [
    *((f"good{n}", 0, (ANN, BOB)[n % 2]) for n in range(8)),
    ("good-greylisted", 5, ANN),
    ("good-rescued" + "x" * 80, 8, ANN),
    ("good-expired", 8, BOB),
    ("good-rejected", 20, BOB),
    *((f"spam{n}", 8, BOB) for n in range(4)),
    ("spam-rejected", 20, ANN),
    ("spam-greylisted", 5, BOB),
    ("spam-reported", 0, ANN),
    ("spam-taught", 0, BOB),
    ("spam-erased", 0, BOB),
]


def make_message(name, score):
    words = " ".join(f"word{n}{name[:16]}" for n in range(20))
    head = f"From: a@{name[:4]}.com\r\nSubject: {name}\r\nMessage-ID: <{name}@x.com>\r\nX-Score: {score}"
    return f"{head}\r\n\r\n{words}\r\n".encode()


def post(port, path, name, score, **fields):
    return daemons.post(port, path, make_message(name, score), **fields)


def deliver(port, clients):
    def scan(name, score, to):
        envelope = {"IP": "203.0.113.5", "From": f"{name[:16]}@{name[:4]}.com", "Rcpt": to}
        return post(port, "/checkv2", name, score, **envelope)["action"]

    actions = {name: scan(name, score, to) for name, score, to in MAIL}
    time.sleep(2.1)  # until greylisting lets a retry through
    for name, score, to in MAIL:
        if actions[name] == "soft reject" and name != "spam-greylisted":
            actions[name] = scan(name, score, to)
        if actions[name] not in ("reject", "soft reject"):
            folder = "Junk" if actions[name] == "add header" else "INBOX"
            clients[to].append(folder, make_message(name, score))
    post(port, "/checkv2", "sent", 0, User="ann", Rcpt="c@x.com")
    return Counter(actions.values())


def move_or_erase(client, folder, name, target=None):
    client.select_folder(folder)
    uids = client.search(["HEADER", "Message-ID", name])
    if target:
        client.move(uids, target)
    else:
        client.delete_messages(uids)
        client.expunge()


def test_the_answer_is_true_of_all_the_mail_that_came(cli, tmp_path, monkeypatch):
    log = tmp_path / "rspamd.log"
    with daemons.redis() as (sections, _), daemons.dovecot(SECRET) as dovecot:
        sections = sections.replace("greylist { }", "greylist { timeout = 1s; }")
        sections = sections.replace("2 / 1h", "999 / 1h") + daemons.BAYES
        dovecot.mail.mkdir()
        daemons.hand_over(dovecot.mail)
        context, clients = ssl.create_default_context(cafile=dovecot.certificate), {}
        for user in (ANN, BOB):
            clients[user] = IMAPClient("127.0.0.1", dovecot.port, ssl_context=context)
            clients[user].login(user, SECRET)
            clients[user].create_folder("Junk")
        settings = {"files": daemons.log_to(log), **daemons.CONTROLLER}
        with daemons.rspamd(rules=RULES, sections=sections, **settings) as (port, _):
            actions = deliver(port, clients)
            assert post(port, "/learnspam", "spam-taught", 0) == {"success": True}
        assert actions["soft reject"] == 1
        assert actions["reject"] == 2
        assert actions["add header"] == 6
        move_or_erase(clients[ANN], "Junk", "good-rescued", "INBOX")
        move_or_erase(clients[ANN], "INBOX", "spam-reported", "Junk")
        move_or_erase(clients[BOB], "Junk", "good-expired")
        move_or_erase(clients[BOB], "INBOX", "spam-erased")
        for client in clients.values():
            client.logout()

        monkeypatch.setenv("SSL_CERT_FILE", str(dovecot.certificate))
        monkeypatch.setenv(imap_session.PASSWORD, SECRET)
        accounts = [f"--mailboxes=imaps://{user}@127.0.0.1:{dovecot.port}" for user in clients]
        for mailboxes in ([dovecot.log], accounts, ["--mailboxes", dovecot.mail]):
            entry = entry_of(cli("report", log, *mailboxes, "--json"))
            assert entry["outcomes"] == {"delivered": 12, "deferred": 1, "junked": 6, "rejected": 2}
            assert moves_of(entry) == (1, 2)
        cli("watch", log, dovecot.log, *accounts, "--history", "mail.db")
    cli("sample", "mail.db", "--size", 50, "-o", "sheet.csv")
    gone = {row["id"].partition("@")[0] for row in fill_in("sheet.csv") if not row["place"]}
    assert gone == {
        "good-expired",
        "good-rejected",
        "spam-rejected",
        "spam-greylisted",
        "spam-erased",
    }
    cli("watch", "--history", "mail.db", "--truth-from", "sheet.csv")
    entry = entry_of(cli("report", "mail.db", "--json"))
    assert entry["counts"] == {"tp": 5, "fp": 3, "fn": 4, "tn": 9}
