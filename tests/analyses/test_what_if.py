"""The counts that a filter would have if some of its rules had other points."""

from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fourfold as ff
from tests.support import FORMATS, cells, codes, mail, mbox

RULES_CSV = """id,truth,score,rules,team
a,ham,5.5,A B,x
b,ham,4.0,B C,x
c,ham,1,,y
d,spam,5.2,A,y
e,spam,4.1,C,y
f,spam,,C,y
g,,4.5,C,y
"""
WHAT_IF_FLAGS = ["--what-if", "A=-1", "--what-if", "C=+1", "--threshold", 5]


def test_it_leads_with_what_changed(cli, write):
    found = cli("report", write(RULES_CSV), *WHAT_IF_FLAGS, "--json").json
    entry = found["filters"]["filter"]
    assert entry["counts"] == {"tp": 1, "fp": 1, "fn": 2, "tn": 2}
    assert entry["what_if"]["hits"] == {"A": 2, "C": 4}
    assert entry["what_if"]["changes"] == {
        **dict.fromkeys(("newly_lost", "no_longer_lost", "newly_missed", "no_longer_missed"), 1),
        "newly_flagged": 1,
        "newly_delivered": 0,
    }
    assert found["answer"].startswith(
        "The change loses 1 good message that was delivered, delivers 1 good message that was "
        "lost, stops 1 more spam, and misses 1 spam that it stopped before."
    )
    assert found["settings"]["what_if"] == {"A": -1, "C": 1}


SCORES_IN_TENTHS = st.integers(-30, 90).map(lambda n: Fraction(n, 10))


@given(
    st.lists(
        st.tuples(
            st.booleans(), SCORES_IN_TENTHS, st.sets(st.sampled_from("ABC")), st.integers(1, 3)
        )
    ),
    st.dictionaries(st.sampled_from("ABC"), SCORES_IN_TENTHS, min_size=1),
    SCORES_IN_TENTHS,
    st.sampled_from([pl.Float32, pl.Float64, pl.String]),
)
def test_the_counts_are_those_of_exact_arithmetic(rows, changes, threshold, kind):
    # Some land on the threshold exactly, where a sum in binary can fall short.
    rows = [*rows, (True, threshold - sum(changes.values()), {*"ABC"}, 1), (False, 0, set(), 1)]
    expected = np.zeros((2, 2), int)
    for is_spam, score, hit, count in rows:
        is_delivered = score + sum(changes.get(rule, 0) for rule in hit) < threshold
        expected[int(is_delivered), int(not is_spam)] += count
    table = pl.DataFrame(
        [(is_spam, float(score), " ".join(hit), count) for is_spam, score, hit, count in rows],
        ["truth", "score", "rules", "count"],
        orient="row",
    ).cast({"score": kind})
    what_if = {rule: float(delta) for rule, delta in changes.items()}
    result = ff.evaluate(data=table, what_if=what_if, threshold=float(threshold))
    assert cells(result) == tuple(expected.ravel())


@pytest.mark.parametrize(
    "cell",
    ["A,B", "B; A", "A|B", "['A', 'B']", "A=1.2, B=-0.1", "[A=1, B=2]", "A(1.0)[x; y]; B(0)[]"],
)
def test_common_rule_list_formats_are_parsed(cell):
    rows = {"truth": ["spam", "ham"], "score": [3, 3], "rules": [cell, "AB"]}
    assert cells(ff.evaluate(data=rows, what_if=["A=1", "B=1"], threshold=5)) == (1, 0, 0, 1)


def make_scanned_message(score, rule, number, required=6.0):
    verdict = "Yes" if score >= required else "No"
    status = f"X-Spam-Status: {verdict}, score={score} required={required} tests={rule}"
    return mail(status, number=number)


def test_mail_is_classified_at_the_threshold_in_its_headers(write):
    folders = {
        "ham": write(
            mbox(make_scanned_message(6.5, "A", 1), make_scanned_message(5.5, "B", 2)), "ham"
        ),
        "spam": write(
            mbox(make_scanned_message(7.0, "A", 3), make_scanned_message(5.0, "B", 4)), "spam"
        ),
    }
    result = ff.evaluate(**folders, what_if={"A": -1}, mistakes=5)
    assert cells(result) == (1, 0, 1, 2)
    assert result.settings.threshold == 6
    assert [(m.id, m.score) for m in result.mistakes["fn"]] == [("m4@example.org", 5)]
    assert result.mistakes["fp"] == []
    assert "on-the-threshold" in codes(result)
    assert cells(ff.evaluate(**folders, what_if={"A": -1}, threshold=5)) == (2, 2, 0, 0)
    write(mbox(make_scanned_message(7.0, "A", 3, required=4.0)), "spam")
    with pytest.raises(ff.InputError, match="Give it with `threshold`"):
        ff.evaluate(**folders, what_if={"A": -1})


def test_what_if_applies_to_a_log(cli):
    log = FORMATS / "spamassassin" / "spamd.log"
    lines = [line for line in log.read_text().splitlines() if "result: Y" in line]
    rule = lines[0].split(" - ")[1].split(",")[0]
    entry = cli("report", "--spam", log, "--what-if", f"{rule}=-99", "--json").json["filters"]
    missed = entry["spamassassin"]["what_if"]["changes"]["newly_missed"]
    assert missed == sum(rule in line for line in lines) > 0


def test_rspamds_log_needs_a_threshold_as_it_states_only_the_level_for_rejecting(cli):
    log = FORMATS / "rspamd" / "rspamd.log"
    cli("report", "--spam", log, "--what-if", "MIME_GOOD=1").refused("--threshold")


@pytest.fixture
def raising_rule_c(write):
    """Options that make the good message b and the spam e reach the threshold."""
    return {"data": write(RULES_CSV), "what_if": "C=1", "threshold": 5}


def test_a_change_applies_within_each_group(raising_rule_c):
    assert cells(ff.evaluate(**raising_rule_c, by="team").groups["x"]) == (0, 2, 0, 0)


def test_relabelling_does_not_rename_a_rule(raising_rule_c):
    assert cells(ff.evaluate(**raising_rule_c, relabel={"C": "D", "ham": "good"})) == (2, 2, 1, 1)


def test_the_changes_of_two_results_add_up(raising_rule_c):
    total = ff.evaluate(**raising_rule_c) + ff.evaluate(**raising_rule_c)
    assert total.what_if.changes["newly_lost"] == 2


def test_changes_are_weighted(raising_rule_c):
    weighted = pl.read_csv(raising_rule_c["data"]).with_columns(w=2.5)
    result = ff.evaluate(**raising_rule_c | {"data": weighted}, weight="w")
    assert result.what_if.changes["newly_lost"] == 2.5


def test_of_several_filters_it_takes_those_that_have_the_rule(cli, write):
    table = "truth,a_score,a_rules,b_score,b_rules,c_verdict\nspam,4,X,4,Y,ham\nham,1,,1,,ham\n"
    found = cli("report", write(table), "--what-if", "Y=1", "--threshold", 5, "--json").json
    assert list(found["filters"]) == ["b"]
    assert found["filters"]["b"]["counts"]["tp"] == 1
    assert [note["code"] for note in found["notes"]].count("no-rules") == 2


def test_a_change_that_cannot_be_applied_is_refused(cli, write):
    file = write("truth,verdict,score,rules\nspam,spam,5,HTML_MESSAGE\nham,ham,4.2,HTML_MASSAGE\n")
    cli("report", file, "--what-if", "HTML_MESAGE=1").refused('"HTML_MESSAGE" or "HTML_MASSAGE"')
    cli("report", file, "--what-if", "HTML_MESSAGE=1").refused("--threshold", "above 4.2, up to 5")
    for change in ("A", "=1", "A=inf", "A=5%"):
        cli("report", file, "--what-if", change).refused("is not RULE=DELTA")
    cli("report", file, "--what-if", "A=1", "--what-if", "A=2").refused("changed twice")
    cli("report", file, "--what-if", "A=1", "--decimals", 0).refused("Leave out --decimals")
    cli("report", write("truth,score\nspam,1\n"), *WHAT_IF_FLAGS).refused("which rules hit")
