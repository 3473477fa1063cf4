"""Groups, mistakes and rules."""

from collections import Counter

import numpy as np
import pytest

import fourfold as ff
from tests.support import DEMO, close, codes, flat, read_csv


def test_most_of_rspamds_false_positives_are_hard_ham(cli):
    arguments = ("report", DEMO, "--verdict", "rspamd_verdict", "--by", "folder")
    groups = cli(*arguments, "--json").json["filters"]["rspamd"]["groups"]
    lost = Counter(
        row["folder"]
        for row in read_csv(DEMO)
        if row["truth"] == "ham" and row["rspamd_verdict"] in ("add header", "reject")
    )
    assert {name: group["counts"]["fp"] for name, group in groups.items()} == {
        name: lost[name] for name in groups
    }
    assert (
        'rspamd is worse for this group than for the rest: "hard-ham-1" has 16 of the 20'
        in flat(cli(*arguments, "--all").out)
    )


def test_equal_groups_rarely_stand_out():
    random, by = np.random.default_rng(1), np.arange(4000) % 10
    truth = np.arange(4000) < 2000
    results = (ff.evaluate(truth, truth ^ (random.random(4000) < 0.03), by=by) for _ in range(200))
    assert np.mean(["worse-group" in codes(result) for result in results]) <= 0.05


def test_a_group_keeps_the_classes_of_the_full_dataset():
    group = ff.evaluate([0, 1, 2], [0, 1, 2], by=["a", "A ", "b"]).groups["a"]
    assert (group.counts, [one.support for one in group.classes.values()]) == (None, [1, 1, 0])


def test_the_most_confident_mistakes_come_first(monkeypatch):
    monkeypatch.setattr("fourfold.sources.tables.part._BATCH", 500)  # read in several pieces
    rows = sorted(read_csv(DEMO), key=lambda row: float(row["rspamd_score"]))
    found = ff.compare(data=DEMO, mistakes=30).filters["rspamd"].mistakes
    lowest_spam = [row["id"] for row in rows if row["truth"] == "spam"][:3]
    highest_ham = [row["id"] for row in reversed(rows) if row["truth"] == "ham"][:3]
    assert [mistake.id for mistake in found["fn"][:3]] == lowest_spam
    assert [mistake.id for mistake in found["fp"][:3]] == highest_ham
    flags = {"Yes", "add header", "reject", "Spam", "SPAM"}
    missed_by_all = {r["id"] for r in rows if r["truth"] == "spam" and not flags & set(r.values())}
    assert len(found["fp"]) == 20
    assert {m.id for m in found["every_filter"]} == missed_by_all


def test_mistakes_without_ids_are_named_by_their_row(write):
    result = ff.evaluate(data=write("truth,score\nham,1\nham,7\nspam,\n"), threshold=5, mistakes=5)
    assert {kind: [m.id for m in found] for kind, found in result.mistakes.items()} == {
        "fp": ["row 2"],
        "fn": ["row 3"],
    }


def test_the_rules_behind_false_positives_are_listed_with_their_hit_rates(write):
    rows = 'spam,spam,A B,6\nspam,ham,,2\nham,spam,"B,A,B",1\nham,ham,B C,9\n'
    result = ff.evaluate(data=write("truth,f_verdict,f_rules,count\n" + rows))
    # Each rule's false positives, its share of spam and of good mail, and the first over their sum.
    expected = [["A", 1, 0.75, 0.1, close(0.75 / 0.85)], ["B", 1, 0.75, 1, close(0.75 / 1.75)]]
    assert [list(rule.values()) for rule in result.to_dict()["rules"]] == expected
    assert (result + result).rules[0].false_positives == 2


@pytest.mark.parametrize("command", ["report", "compare"])
def test_labels_that_every_filter_confidently_disputes_come_first(cli, write, monkeypatch, command):
    monkeypatch.setattr("fourfold.sources.tables.part._BATCH", 7)
    rows = [f"r{n},{'spam' if n > 50 else 'ham'},{n},{n}" for n in range(1, 100, 2)]
    rows += [
        "edge,ham,51,99",
        "unscanned,spam,,",
        "one,ham,99,1",
        "low,spam,20,22",
        "top,ham,96,98",
    ]
    table = write("id,truth,a_score,b_score\n" + "\n".join(rows))
    arguments = (command, table, "--threshold", 50, "--mistakes", 5)
    found = cli(*arguments, "--json").json["filters"]["a"]["mistakes"]
    assert [each["id"] for each in found["doubtful"]] == ["top", "low"]
    assert [each["id"] for each in found["every_filter"]] == ["top", "low", "edge", "unscanned"]
    printed = cli(*arguments).out
    assert printed.index("a second look") < printed.index("most confident false")
