"""Which messages are suspected of being mistakes, in what order, and for what reasons."""

import pytest

import fourfold as ff
from simulations.suspects import find_on_a_server
from tests.analyses.suspects.support import GOOD_TEXT, SPAM_TEXT, find_suspects, put, put_ordinary
from tests.mail_server import logged, write_log
from tests.support import codes, flat, read_csv

pytestmark = pytest.mark.usefixtures("cli")  # for a folder of its own
SIGNED = "A_RULE,DKIM_VALID,DKIM_VALID_AU"


def test_the_text_finds_mistakes_that_the_score_does_not():
    put_ordinary(60)
    for day in (3, 10, 17):
        put("news@letter.example", 8, day, GOOD_TEXT)
    missed = put("deal@shady.example", 2, 5, SPAM_TEXT)
    result = find_suspects(4)
    first, *_, last = result.suspects
    assert (first.kind, first.sender, first.messages) == ("lost", "news@letter.example", 3)
    assert (first.first_date, first.last_date) == ("2026-03-03", "2026-03-17")
    assert first.reasons == ["it reads like delivered mail"]
    assert last.kind == "missed"
    assert last.id == missed
    assert "no-text-model" not in codes(result)
    assert [row["id"] for row in read_csv("s.csv")] == [each.id for each in result.suspects]


def write_to(address):
    return put("ann@example.org", 0, folder="Sent", more=f"To: {address}\n")


def make_correspondent(sender):
    write_to(sender)


def make_reply(_):
    return f"In-Reply-To: <{write_to('someone@else.example')}>\n"


def make_rescue(sender):
    put(sender, 7, folder="", user="bob", rules=SIGNED)


def make_regular(sender):
    for day in range(1, 7):
        put(sender, 1, day, rules=SIGNED)


@pytest.mark.parametrize(
    ("prepare", "reason"),
    [
        (make_correspondent, "your users have written to this sender"),
        (make_reply, "it answers a message of yours"),
        (make_rescue, "a user rescued this sender's mail"),
        (make_regular, "this sender's mail is usually delivered"),
    ],
)
def test_with_too_little_mail_what_the_server_knows_decides(prepare, reason):
    put_ordinary(10)
    headers = prepare("pat@known.example") or ""  # only a reply needs one of its own
    lost = put("pat@known.example", 7, rules=SIGNED, more=headers)
    result = find_suspects(focus="lost")
    assert result.suspects[0].id == lost
    assert reason in result.suspects[0].reasons
    assert "too little mail to learn from" in flat(result)


@pytest.mark.parametrize("rules", ["A_RULE", "A_RULE,SPF_FAIL", "A_RULE,DKIM_VALID"])
def test_a_forged_sender_does_not_get_the_good_name(rules):
    put_ordinary(10)
    for prepare in (make_correspondent, make_rescue, make_regular):
        prepare("pat@known.example")
    genuine = put("pat@known.example", 6, rules=SIGNED)
    forged = put("pat@known.example", 8, rules=rules)
    suspects = {each.id: each for each in find_suspects(20, focus="lost").suspects}
    assert next(iter(suspects)) == genuine
    assert suspects[genuine].messages == 2  # with the rescued one
    assert list(suspects).index(forged) > 3
    assert suspects[forged].reasons == ["it may also be forged, by its DKIM and SPF"]


def test_one_odd_message_does_not_stand_for_all_of_a_regular_senders_mail():
    put_ordinary(60)
    for day in range(1, 20):
        put("list@club.example", 0, day, GOOD_TEXT)
    odd = put("list@club.example", 4.5, 5, SPAM_TEXT)
    [first, *_] = find_suspects(focus="missed").suspects
    assert (first.id, first.messages) == (odd, 1)


def test_a_log_alone_gives_suspects_and_no_rate(cli):
    write_log(*(logged(f"m{n}", "add header" if n % 2 else "no action") for n in range(8)))
    result = cli("sample", "mail.log", "--suspects", "-o", "s.csv", "--json").json
    assert {each["kind"] for each in result["suspects"]} == {"lost", "missed"}
    assert "no text to learn from" in result["notes"][-1]["text"]
    cli("report", "s.csv").refused("gives no rate")
    cli("sample", "mail.log", "--suspects", "--seed", 1, "-o", "t.csv").refused("at random")


def test_saved_suspects_load_again():
    put_ordinary(5)
    result = find_suspects()
    assert result.suspects
    result.save("s.json")
    assert ff.load("s.json").suspects == result.suspects


def test_ten_rows_stand_for_nearly_all_of_a_simulated_servers_losses():
    found, lost = find_on_a_server(seed=0)
    assert found >= 0.85 * lost > 0
