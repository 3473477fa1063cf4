"""Every command leads with its answer, and fits one screen."""

import html
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt

import fourfold as ff
from tests.support import DEMO, flat

ONE_FILTER = "results.csv --verdict rspamd_verdict --score rspamd_score"
ALL_SCORES = " ".join(
    f"--score {n}_score" for n in ("spamassassin", "rspamd", "bogofilter", "spamprobe")
)
CALLS = [
    "demo",
    "report results.csv",
    "report results.csv --by month",
    f"report {ONE_FILTER} --volume 1000000 --measure kappa",
    f"report {ONE_FILTER} --by week",
    "compare results.csv",
    "compare results.csv --by month",
    "compare results.csv --by month --volume 100000",
    "compare results.csv --rank-by auc",
    "compare results.csv --volume 1000000 --prevalence 80%",
    "compare results.csv --baseline rspamd",
    f"compare results.csv {ALL_SCORES}",
    "tune results.csv",
    "tune results.csv --budget fpr=1% --budget fpr=0.1%",
    f"tune {ONE_FILTER} --budget fpr=1% --budget fpr=0.1%",
    f"audit {ONE_FILTER} --claim sensitivity=99% --fp-rate 0.3% --spam-count 1000 --ham-count 1000",
    "audit --claim sensitivity=94% --fp-rate 0.3% --prevalence 90%",
    "plan --budget fpr=0.1%",
    "explain",
    "explain fpr",
]


def text_of(markup):
    return flat(
        html.unescape(re.sub(r"<(style|script).*?</\1>|<[^>]+>", "", markup, flags=re.DOTALL))
    )


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call[:50])
def test_one_answer_leads_one_screen(cli, call):
    shutil.copy(DEMO, "results.csv")
    answer = cli(*call.split(), "--json").json["answer"]
    screen = cli(*call.split(), "-o", "out.md").out
    lines = screen.splitlines()
    assert flat(screen.split("\n\n")[1]) == answer
    assert text_of(MarkdownIt().render(Path("out.md").read_text().split("\n\n")[1])) == answer
    assert len(lines) <= 55
    assert max(len(line) for line in lines if not line.startswith("    ")) <= 80


def test_the_page_and_a_notebook_lead_with_the_answer(tmp_path):
    result = ff.from_counts(tp=950, fp=2, fn=50, tn=1998)
    result.save(tmp_path / "page.html")
    for markup in ((tmp_path / "page.html").read_text(), result._repr_html_()):
        assert text_of(re.search("<p.*?</p>", markup)[0]) == result.answer
    # R: binom.test(950, 1000) is 0.9346 to 0.9627, and binom.test(2, 2000) up to 0.003608.
    assert result.answer == (
        "The filter stops 95.0% of spam (93.5% to 96.3%) and loses 1 in 1,000 good messages (it "
        "could be as bad as 1 in 277)."
    )


def test_what_is_left_out_is_one_flag_away_and_the_last_line_says_so(cli):
    short, long = cli("compare", DEMO).out, cli("compare", DEMO, "--all").out
    assert "--all" in short.splitlines()[-1]
    assert "--all" not in long
    for part in ("The paired tests", "Who got it wrong", "lr_positive"):
        assert part not in short
        assert part in long
    assert "lr_positive" in str(ff.from_counts(tp=9, fp=1, fn=1, tn=9, all=True))


@pytest.mark.parametrize("call", ["report", "compare", "tune", "report --by folder"])
def test_a_measure_that_was_asked_for_is_always_shown(cli, call):
    assert "youden" in cli(*call.split(), DEMO, "--measure", "youden").out


def test_a_warning_stands_right_below_the_answer(cli, write):
    out = cli("report", write("truth,verdict\nspam,\nham,ham\nspam,spam\n")).out
    assert out.split("\n\n")[2].startswith("! 1 message unscanned")


def compare_errors(ham, spam, **options):
    """Compare filters on 5,000 good messages and 5,000 spams.

    `ham` and `spam` say which of each a filter gets wrong, as arguments of `range`: [5] is the
    first five.
    """
    rows = np.arange(5000)
    verdicts = {
        name: np.r_[np.isin(rows, range(*ham[name])), ~np.isin(rows, range(*spam[name]))]
        for name in ham
    }
    verdicts = {name: np.where(flagged, "spam", "ham") for name, flagged in verdicts.items()}
    return ff.compare(["ham"] * 5000 + ["spam"] * 5000, verdicts, **options)


def test_better_is_said_only_of_a_filter_that_is_so_on_both_errors():
    answer = compare_errors({"a": [5], "b": [60]}, {"a": [100], "b": [300]}).answer
    assert answer.startswith("a is better than b, so take it")
    assert "lost 5 of 5,000 good messages and missed 100 of 5,000" in answer


def test_a_trade_off_says_what_is_traded_and_what_would_settle_it():
    ham, spam = {"a": [5], "b": [45]}, {"a": [900], "b": [100]}
    answer = compare_errors(ham, spam).answer
    assert answer.startswith("Take a, the cheapest here if a lost good message costs as much as 50")
    assert "a loses 0.80% less good mail, but b stops 16.0% more spam" in answer
    assert "costs less than 20 missed spams" in answer  # (900 - 100) / (45 - 5)
    assert "better" not in answer
    assert compare_errors(ham, spam, cost=10).answer.startswith("Take b")


def test_a_choice_that_rests_on_luck_says_so():
    answer = compare_errors({"a": [0], "b": [3]}, {"a": [200], "b": [100]}).answer
    assert (
        "But b stops 2.0% more spam, while the lead of a on the other error may be luck" in answer
    )
    answer = compare_errors({"a": [2], "b": [3]}, {"a": [100], "b": [1, 102]}).answer
    assert answer.startswith("a and b cannot be told apart")
    assert "More labelled mail would settle it" in answer


def test_a_filter_that_is_better_on_both_errors_is_not_tied_in_cost():
    found = compare_errors({"a": [0], "b": [9]}, {"a": [100], "b": [100, 260]}, cost=5000)
    assert "is better" in found.answer
    assert [place.tied_with for place in found.ranking] == [[], []]


def test_with_one_class_only_no_filter_is_chosen():
    answer = ff.compare(["spam"] * 50, {"a": ["spam"] * 50, "b": ["ham"] * 50}).answer
    assert answer.startswith("No filter can be chosen, for there is no good mail here.")


def test_the_answer_speaks_of_the_measure_to_rank_by():
    truth, verdict = [1] * 60 + [0] * 60, [1] * 50 + [0] * 10 + [1] * 5 + [0] * 55
    score = {
        name: np.r_[np.arange(60) + lead, :60] for name, lead in (("sharp", 100), ("blunt", 5.5))
    }
    found = ff.compare(truth, dict.fromkeys(score, verdict), score=score, rank_by="auc")
    assert found.answer.startswith("By AUC, take sharp: it comes to 1")
    assert "cannot be told apart by sensitivity or fpr" in flat(str(found))


def test_with_a_baseline_the_choice_is_held_against_it():
    found = compare_errors(
        {"old": [60], "a": [5], "b": [6]}, {"old": [300], "a": [99], "b": [99]}, baseline="old"
    )
    assert found.answer.startswith("a is better than old, so take it")


@pytest.mark.parametrize(
    ("claim", "opening"),
    [
        ("sensitivity=99%", "The claim does not stand: your own results contradict"),
        ("sensitivity=80%", "The claim stands: your own results support"),
        ("sensitivity=90%", "The claim is neither borne out nor refuted"),
    ],
)
def test_an_audit_leads_with_the_users_own_results(claim, opening):
    assert ff.audit(claim=claim, truth=[1] * 200, verdict=[1] * 180 + [0] * 20).answer.startswith(
        opening
    )


def evaluate_groups(bad, groups=60):
    """Evaluate groups of 200 spams, of which the `bad` ones miss 120 and the others 4."""
    by = np.repeat([f"g{n}" for n in range(groups)], 200)
    missed = np.arange(len(by)) % 200 < np.where(np.isin(by, bad), 120, 4)
    return ff.evaluate(["spam"] * len(by), np.where(missed, "ham", "spam"), by=by)


def test_every_group_that_stands_out_is_named_and_the_table_has_the_worst_first():
    bad = [f"g{n}" for n in range(45, 60)]
    assert re.findall(r'"(g\d+)"', evaluate_groups(bad).answer)[:15] == bad
    rows = re.findall(r"^(g\d+) ", str(evaluate_groups(["g41"])), re.MULTILINE)
    assert (rows[0], len(rows)) == ("g41", 12)


def test_a_dozen_groups_are_all_shown_and_an_undefined_rate_says_why():
    result = evaluate_groups([], groups=12)
    assert result.answer.startswith("None of the 12 groups stands out")
    assert str(result).count("no good mail here") >= 12


def test_many_classes_lead_with_the_whole_the_weakest_and_the_most_confused():
    cells = {"aa": 90, "ab": 10, "ba": 8, "bb": 92, "cc": 5, "ca": 12}
    answer = ff.evaluate(*zip(*cells, strict=True), count=list(cells.values())).answer
    assert answer.startswith("The classifier gets 86.2% of the items right")  # 187 / 217
    assert 'weakest class is "c", with an F1 of 0.455' in answer  # 10 / 22
    assert 'confuses "a" and "b" (18 items)' in answer


def test_requirements_lead_the_answer(cli):
    counts = ("report", "--tp", 950, "--fp", 2, "--fn", 50, "--tn", 1998, "--json")
    assert cli(*counts, "--require", "fpr<=1%").json["answer"].startswith("Yes: fpr<=1% is met")
    assert (
        cli(*counts, "--require", "recall>=99%").json["answer"].startswith("No. sensitivity>=99%")
    )


def test_the_choice_names_the_mix_that_it_rests_on_and_keeps_to_one_unit():
    ham, spam = {"a": [1], "b": [3]}, {"a": [400], "b": [100]}
    assert "spams and 5% of the mail is spam:" in compare_errors(ham, spam, prevalence=0.05).answer
    answer = compare_errors(ham, spam, volume=100_000).answer
    assert "a would have about 10 lost and 4,000 missed" in answer


def test_a_real_trade_off_is_told_beside_a_near_twin():
    answer = compare_errors(
        {"a": [1], "b": [1], "c": [4]}, {"a": [100], "b": [101], "c": [10]}
    ).answer
    assert "a and b cannot be told apart" in answer
    assert "take c if a lost good message costs less than 30 missed spams" in answer  # 90 / 3


def test_a_filter_that_stops_nothing_is_never_advised():
    answer = compare_errors({"a": [0], "b": [200]}, {"a": [5000], "b": [10]}).answer
    assert answer.startswith("No filter here is clearly cheaper than having none")
    assert "Take" not in answer


def test_a_plan_and_a_projected_budget_repeat_the_goal_as_it_was_given():
    assert ff.plan(budget="fpr=0.1%").answer == "To certify fpr<=0.1%, label 2,995 good messages."
    tuning = ff.tune(data=DEMO, score="rspamd_score", budget="fp_share=0.1%", prevalence="90%")
    assert tuning.answer.startswith(
        "To wrongly flag at most 0.1% of all mail, if 90% of it is spam"
    )
