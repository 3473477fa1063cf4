"""Real rspamd, with Bayes in real Redis, is broken on purpose. Only the log's dates are ours."""

import random
import re
import subprocess

import pytest

from tests import daemons
from tests.mail_server import write_log
from tests.support import program

HEALTHY_DAYS, MESSAGES_A_DAY = 15, 200
RULES = 'HTML { re = "X-Html=/yes/H"; score = 4; } LISTED { re = "X-Listed=/yes/H"; score = 6; }'
RULE_THAT_HITS_ALL = 'DEAD_LIST { re = "From=/./H"; score = 5; }'
BAYES_POINTS = (
    'group "statistics" { symbols { BAYES_SPAM { weight = 5.1; } BAYES_HAM { weight = -3; } } }'
)


def send(port, path, day, number):
    chance, is_spam = random.Random(f"{day} {number}"), number % 5 < 2
    words = " ".join(
        f"{'offer' if is_spam else 'agenda'}{'abcdefghij'[chance.randrange(10)]}word"
        for _ in range(40)
    )
    if is_spam:
        sender = f"a@spam{str(chance.random())[2:8]}.com"  # a new domain each time
    else:
        sender = f"a@good{chance.randrange(40)}.com"
    fields = [f"From: {sender}", f"Message-ID: <d{day}.{number}@x.com>", "Subject: Hello"]
    fields += ["X-Html: yes"] * (chance.random() < (0.7 if is_spam else 0.4))
    fields += ["X-Listed: yes"] * (is_spam and chance.random() < 0.4)
    return daemons.post(port, path, "\r\n".join([*fields, "", words]).encode(), From=sender)


def scan_day(port, day):
    return [send(port, "/checkv2", day, number)["action"] for number in range(MESSAGES_A_DAY)]


def redate(text):
    """Date each line by the day in the last Message-ID before it."""
    day = 1
    for line in text.splitlines(keepends=True):
        day = int(found[1]) if (found := re.search(r"id: <d(\d+)\.", line)) else day
        yield f"2026-03-{day:02}{line[10:]}"


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    """The logs of the healthy days, of a day with a dead block list, and of one without Redis."""
    files = [tmp_path_factory.mktemp("rspamd") / "log" for _ in range(2)]
    with daemons.redis() as (with_modules, _):
        sections = with_modules.strip().splitlines()[0] + daemons.BAYES + BAYES_POINTS
        settings = {
            "sections": sections,
            "levels": "add_header = 6; reject = 15;",
            **daemons.CONTROLLER,
        }
        with daemons.rspamd(rules=RULES, files=daemons.log_to(files[0]), **settings) as (port, _):
            for number in range(60):
                send(port, "/learnspam" if number % 5 < 2 else "/learnham", 1, 1000 + number)
            for day in range(1, HEALTHY_DAYS + 1):
                scan_day(port, day)
            healthy = files[0].read_text()
            with daemons.rspamd(
                rules=RULES + RULE_THAT_HITS_ALL, files=daemons.log_to(files[1]), **settings
            ) as (other, _):
                scan_day(other, HEALTHY_DAYS + 1)
            redis_port = re.search(r":(\d+)", sections)[1]
            subprocess.run(
                [program("redis-cli"), "-p", redis_port, "shutdown", "nosave"], check=True
            )
            scan_day(port, HEALTHY_DAYS + 1)
    return {
        "healthy": healthy,
        "dead list": files[1].read_text(),
        "no Redis": files[0].read_text()[len(healthy) :],
    }


@pytest.mark.parametrize(
    ("broken", "measure", "rule"),
    [("dead list", "rule_everywhere", "DEAD_LIST"), ("no Redis", "rule_gone", "BAYES_HAM")],
)
def test_a_broken_rspamd_alarms_on_its_first_day(cli, logs, broken, measure, rule):
    def watch(text, day):
        log = write_log(*redate(text))
        return cli("watch", log, "--history", "mail.db", "--until", f"2026-03-{day}", "--json")

    assert watch(logs["healthy"], HEALTHY_DAYS).code == 0
    ran = watch(logs[broken], HEALTHY_DAYS + 1)
    measures = [alarm["measure"] for alarm in ran.json["alarms"]]
    assert ran.code == 1
    assert measures[0] == measure
    assert rule in ran.json["answer"]
    assert ("errors" in measures) == (broken == "no Redis")
