"""Against a real Dovecot on loopback. Only faults it cannot produce on demand are faked."""

import select
import socket
import ssl
import threading
from contextlib import ExitStack, contextmanager, suppress
from urllib.parse import quote

import pytest
from imapclient import IMAPClient

import fourfold as ff
from fourfold.sources.mail.stores import imap, imap_session
from tests import daemons
from tests.support import cells, codes, mail, maildir, scanned

SECRET = "s3cr3t-w0rd"


def make_received_header(day):
    return f"Received: by mx; {day} Mar 2026 10:00:00 +0000"


@pytest.fixture(scope="module")
def dovecot_server():
    with daemons.dovecot(SECRET) as started:
        home = maildir(started.mail / "example.org/a", scanned(1, 1, make_received_header(1)))
        maildir(home, scanned(7, 2, make_received_header(2)), flags="")
        maildir(home, scanned(0, 3, make_received_header(3)), flags="ST")
        for name in (".Quarantine", ".Old.Ind&AOk-sirables"):
            maildir(
                home / name,
                scanned(9, 4, make_received_header(2)),
                scanned(2, 5, make_received_header(3)),
            )
        maildir(home / ".Large", *(scanned(1, n, body="x" * 99) for n in range(700)))
        daemons.hand_over(started.mail)
        yield started


@pytest.fixture
def make_url(dovecot_server, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(dovecot_server.certificate))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv(imap_session.PASSWORD, SECRET)
    return lambda folder, port=dovecot_server.port, scheme="imaps": (
        f"{scheme}://a@example.org@127.0.0.1:{port}/{folder}"
    )


@contextmanager
def run_fake_server(serve, connections=1):
    """Yield the port of a server that accepts `connections` connections, then refuses more."""
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def accept():
            for _ in range(connections):
                with suppress(OSError), listener.accept()[0] as connection:
                    serve(connection)
            listener.close()

        threading.Thread(target=accept, daemon=True).start()
        yield listener.getsockname()[1]


def test_imap_gives_the_same_result_as_the_disk_and_changes_nothing(dovecot_server, make_url):
    def state():
        files = [*dovecot_server.mail.rglob("cur/*"), *dovecot_server.mail.rglob("new/*")]
        return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in files}

    before, seen = state(), []
    result = ff.evaluate(ham=make_url("INBOX"), spam=make_url("Quarantine"))
    ff.run(ham=make_url(""), filter={"f": lambda content: seen.append(content.decode()) or 0})
    assert cells(result) == (1, 1, 1, 1)
    assert "deleted-mail" in codes(result)
    assert sorted(seen) == [
        mail(make_received_header(1), number=1),
        mail(make_received_header(2), number=2),
    ]
    assert state() == before


@pytest.mark.parametrize("folder", ["", "Old.Indésirables", "old/ind%C3%A9sirables"])
def test_junk_is_found_by_its_flag_or_its_name(make_url, folder):
    assert cells(ff.evaluate(spam=make_url(folder))) == (1, 0, 1, 0)


def test_a_period_is_read_over_starttls(dovecot_server, make_url):
    plain = make_url("", dovecot_server.plain_port, "imap")
    result = ff.evaluate(ham=plain, spam=plain, since="2026-03-02", until="2 March 2026")
    assert cells(result) == (1, 1, 0, 0)


def test_a_large_folder_is_read_in_batches(make_url, monkeypatch):
    monkeypatch.setattr(imap, "_UIDS_AT_ONCE", 300)
    assert ff.evaluate(ham=make_url("Large")).counts.tn == 700


def test_an_imap_url_is_accepted_wherever_a_folder_is(cli, make_url, write):
    table = write("id,verdict\nm1@example.org,spam\nm4@example.org,spam\n")
    assert cells(ff.evaluate(data=table, ham=make_url(""), spam=make_url(""))) == (1, 1, 1, 1)
    ran = cli("sample", make_url(""), make_url("Quarantine"), "--size", 4, "-o", "sheet.csv")
    assert ran.code == 0


@pytest.fixture
def url_without_password(make_url, monkeypatch):
    monkeypatch.delenv(imap_session.PASSWORD)
    return make_url("")


def test_a_missing_password_is_refused_with_where_to_put_it(cli, url_without_password):
    cli("report", "--ham", url_without_password).refused("no password", imap_session.PASSWORD)


def test_a_terminal_is_asked_for_the_password_once(cli, url_without_password, monkeypatch):
    prompts = []
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("getpass.getpass", lambda prompt: prompts.append(prompt) or SECRET)
    assert cli("report", "--ham", url_without_password, "--spam", url_without_password).code == 0
    assert len(prompts) == 1


def test_a_token_comes_from_the_environment(cli, url_without_password, monkeypatch):
    monkeypatch.setenv(imap_session.TOKEN, SECRET)
    assert cli("report", "--ham", url_without_password).code == 0


def test_the_password_comes_from_netrc_and_is_not_printed(cli, url_without_password, write):
    write(f"machine 127.0.0.1 login a@example.org password {SECRET}\n", ".netrc").chmod(0o600)
    ran = cli("report", "--ham", url_without_password, "--json")
    assert ran.code == 0
    assert SECRET not in ran.out + ran.err


@pytest.mark.parametrize("password", ["wrong-word", "wr\u00f6ng-word", "wrong\r\nword"])
def test_a_wrong_password_is_reported_without_being_printed(cli, make_url, monkeypatch, password):
    monkeypatch.setenv(imap_session.PASSWORD, password)
    ran = cli("report", "--ham", make_url(""))
    ran.refused("login failed", "password")
    assert password not in ran.err


def test_an_unknown_folder_is_refused_with_those_that_exist(cli, make_url):
    cli("report", "--ham", make_url(""), "--spam", make_url("Junk")).refused(
        'no folder "Junk"', '"Old.Indésirables"'
    )


def test_a_closed_port_is_reported(cli, make_url):
    cli("report", "--ham", make_url("", daemons.free_port())).refused("cannot connect")


def test_a_certificate_of_another_host_or_an_unknown_issuer_is_refused(cli, make_url, monkeypatch):
    cli("report", "--ham", make_url("").replace("127.0.0.1", "localhost")).refused("certificate")
    monkeypatch.delenv("SSL_CERT_FILE")
    cli("report", "--ham", make_url("")).refused("certificate", "SSL_CERT_FILE")


@pytest.mark.parametrize("scheme", ["imap", "imaps"])
def test_a_silent_server_times_out(cli, make_url, monkeypatch, scheme):
    monkeypatch.setattr(imap_session, "SECONDS_OF_SILENCE", 0.2)
    with run_fake_server(lambda connection: connection.makefile("rb").read()) as port:
        cli("report", "--ham", make_url("", port, scheme)).refused("did not answer")


def test_nothing_is_sent_to_a_server_without_starttls(cli, make_url):
    heard = []

    def serve(connection):
        connection.sendall(b"* OK ready\r\n")
        for line in connection.makefile("rb"):
            heard.append(line.split()[1])
            connection.sendall(b"* CAPABILITY IMAP4rev1\r\n%b OK done\r\n" % line.split()[0])

    with run_fake_server(serve) as port:
        cli("report", "--ham", make_url("", port, "imap")).refused("no STARTTLS")
    assert set(heard) == {b"CAPABILITY"}


def test_a_dropped_connection_is_retried_and_never_gives_a_partial_report(
    cli, dovecot_server, make_url, monkeypatch
):
    monkeypatch.setattr(imap, "_PAUSES", (0.1, 0))

    most_bytes = 170_000  # reached within the second batch

    def relay(client):
        """Pass bytes both ways until there have been too many, or either side hangs up."""
        with socket.create_connection(("127.0.0.1", dovecot_server.port)) as server:
            passed = 0
            while passed < most_bytes:
                [sender, *_], _, _ = select.select([client, server], [], [])
                data = sender.recv(4096)
                if not data:
                    return
                passed += len(data)
                (server if sender is client else client).sendall(data)

    with run_fake_server(relay) as port:
        cli("report", "--ham", make_url("Large", port)).refused("connection was lost")
    with run_fake_server(relay, connections=9) as port:
        result = ff.evaluate(ham=make_url("Large", port))
    assert result.counts.tn == 700
    assert "unfetchable-mail" not in codes(result)


@pytest.mark.parametrize(("unreadable", "level"), [(1, "warning"), (6, "blocking")])
def test_only_the_message_that_the_server_cannot_read_is_skipped(
    dovecot_server, make_url, unreadable, level
):
    name, home = f"Damaged{unreadable}", dovecot_server.mail / "example.org/damaged"
    folder = maildir(home / f".{name}", *(scanned(1, n) for n in range(20)))
    daemons.hand_over(home)
    url = make_url(name).replace("//a@", "//damaged@")
    for path in sorted(folder.glob("cur/*"))[7 : 7 + unreadable]:
        path.chmod(0)
    for result in (
        ff.evaluate(ham=url),
        ff.run(ham=url, filter={"filter": lambda _: "ham"}).filters["filter"],
    ):
        [note] = (note for note in result.notes if note.code == "unfetchable-mail")
        assert note.level == level
        assert f"{name};UID=8" in note.text
        assert result.counts.tn == 20 - unreadable


def test_the_servers_reason_for_refusing_a_login_is_passed_on(cli, dovecot_server, make_url):
    with ExitStack() as others:
        for _ in range(daemons.MOST_CONNECTIONS):
            other = IMAPClient(
                "127.0.0.1", dovecot_server.port, ssl_context=ssl.create_default_context()
            )
            others.enter_context(other).login("a@example.org", SECRET)
        ran = cli("report", "--ham", make_url(""))
    ran.refused("Maximum number of connections")
    assert "password" not in ran.err


def test_a_user_name_may_have_a_space_or_a_backslash(dovecot_server, make_url):
    for user in ("ann smith", "site\\ann"):
        maildir(dovecot_server.mail / "example.org" / user, scanned(1, 1))
        daemons.hand_over(dovecot_server.mail / "example.org" / user)
        assert ff.evaluate(ham=make_url("").replace("//a@", f"//{quote(user)}@")).counts.tn == 1


@pytest.mark.parametrize("flag", ["--ham", "--truth-from", "--level", "--unknown", "--json"])
@pytest.mark.parametrize("user", ["a:{}", "a@example.org:{}@x", "a:12/{}"])
def test_a_password_in_the_address_is_never_repeated(cli, flag, user):
    address = f"imaps://{user.format(SECRET)}@127.0.0.1:1/INBOX"
    ran = cli("report", flag, address)
    ran.refused("password")
    with pytest.raises(ff.InputError) as raised:
        ff.evaluate(ham=[address])
    assert SECRET not in ran.err + repr(raised.value)


def test_an_account_is_read_with_all_its_folders_as_on_disk(dovecot_server, make_url, cli):
    filing = ff.evaluate(mailboxes=make_url("")).filing
    assert filing.accounts == 1
    assert filing.messages == 2 + 2 + 2 + 700  # the inbox, two junk folders and Large
    assert filing.rescued == 1
    assert filing.reported == 2
    cli("report", "--mailboxes", make_url("INBOX")).refused("all its folders")
