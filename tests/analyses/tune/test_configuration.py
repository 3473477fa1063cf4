"""The text of the advised configuration. test_advice.py puts it into the real filters."""

import random
import re

import pytest

import fourfold as ff
from tests.analyses.tune.support import SCORES, TRUTH, get_config_lines, make_advice
from tests.support import DEMO, flat


def list_printed_settings(name, budgets):
    """The lines for the configuration, without their comments."""
    data = {"truth": TRUTH, f"{name}_score": SCORES}
    text = str(ff.tune(data=data, budget=budgets))
    keys = "add_header|reject|required_score|spam_cutoff|ham_cutoff"
    return [line.strip() for line in text.splitlines() if re.match(rf"({keys})( ?=| [\di])", line)]


@pytest.mark.parametrize(
    ("name", "budgets", "lines"),
    [
        ("Rspamd3", ["fpr=10%"], ["add_header = 96;", "reject = null;"]),
        ("rspamd", ["fpr=10%", "specificity=90%"], ["add_header = 96;", "reject = null;"]),
        ("rspamd", ["fpr=5%", "fpr=10%"], ["add_header = 96;", "reject = 99;"]),
        ("rspamd", ["fpr=10%", "fpr=5%", "fpr=30%"], ["add_header = 78;", "reject = 99;"]),
        ("rspamd", ["fpr=1%", "fpr=10%"], ["add_header = 96;", "reject = null;"]),
        ("rspamd", ["fpr=1%"], []),
        ("rspamd", ["fnr=10%"], ["add_header = 83.995;", "reject = null;"]),
        ("SpamAssassin", ["fpr=5%", "fpr=10%"], ["required_score 96"]),
        ("spamd", ["fpr=10%"], ["required_score 96"]),
        ("bogofilter", ["fpr=10%"], ["spam_cutoff=96"]),
        ("other", ["fpr=10%"], []),
    ],
)
def test_a_known_filter_gets_its_lines_of_configuration(name, budgets, lines):
    assert [line.partition("  #")[0] for line in list_printed_settings(name, budgets)] == lines


def test_spamassassin_leaves_a_reject_level_to_the_mail_server():
    data = {"truth": TRUTH, "spamassassin_score": SCORES}
    assert "mail server" in flat(ff.tune(data=data, budget=["fpr=5%", "fpr=10%"]))
    assert "mail server" not in flat(ff.tune(data=data, budget="fpr=10%"))


@pytest.mark.parametrize(
    ("cut", "lines"),
    [
        (0.435, ["spam_cutoff=0.44", "ham_cutoff=0.44"]),
        (0.445, ["spam_cutoff=0.45"]),  # bogofilter's own ham_cutoff
    ],
)
def test_bogofilters_ham_cutoff_is_kept_no_higher_than_its_spam_cutoff(cut, lines):
    data = {"truth": [0] * 59 + [1] * 2, "bogofilter_score": [cut] * 58 + [0.8, 0.49, 0.9]}
    text = str(ff.tune(data=data, budget=["fpr=5%", "fpr=10%"]))
    assert re.findall(r"\w+_cutoff=\S+", text) == lines


def test_flagging_nothing_is_no_line_of_configuration():
    tuning = ff.tune(data={"truth": [1, 0], "rspamd_score": [1, 2]})
    assert tuning.threshold is None
    assert "add_header" not in str(tuning)


def test_two_budgets_give_a_junk_and_a_reject_level(cli):
    ran = cli("tune", DEMO, "--score", "rspamd_score", "--budget", "fpr=1%", "--budget", "fpr=0.1%")
    levels = dict(re.findall(r"(add_header|reject) = ([\d.]+);", flat(ran.out)))
    assert list(levels) == ["add_header", "reject"]
    assert float(levels["add_header"]) < float(levels["reject"])


def test_budgets_that_conflict_get_no_configuration(cli):
    ran = cli(
        "tune", DEMO, "--score", "rspamd_score", "--budget", "fpr=0.01", "--budget", "recall=95%"
    )
    assert "5.56" in ran.out
    assert "add_header =" not in ran.out
    assert "no one threshold" in ran.err
    assert "fpr<=1%" in ran.out


def test_rejecting_is_switched_off_only_above_the_stock_level():
    assert "reject" not in make_advice("rspamd", 15)
    assert "reject = null;" in make_advice("rspamd", 15.001)


def test_added_points_raise_the_level_for_rejecting_that_the_log_states(write):
    chance, lines, truths = random.Random(1), [], []
    for n in range(3000):
        hit = "TELLING(0.00)," * (chance.random() < (0.6 if n % 2 else 0.01))
        result = (
            f"(default: F (no action): [{chance.gauss(1 + n % 2 * 3, 2):.2f}/20.00] [{hit}A(0.00)])"
        )
        lines.append(f"2026-03-02 10:00:00 rspamd_task_write_log: id: <{n}@x>, {result}\n")
        truths.append({"id": f"{n}@x", "truth": "spam" if n % 2 else "ham"})
    log = write("".join(lines), "rspamd.log")
    tuning = ff.tune(data=log, truth_from=truths, budget="fpr=2%", rules=True)
    [added] = re.findall(r"'TELLING', ([\d.]+)", str(tuning))
    assert f"\nreject = {20 + float(added):g};\n" in str(tuning).replace(".0;", ";")
    assert "raise the level for rejecting by" in flat(str(tuning).split("\n\n")[1])


@pytest.mark.parametrize(
    ("threshold", "budget", "percents"),
    [
        (5, "fpr=5%", ["25"]),
        (5.1, "fpr=5%", ["26"]),
        (5.1, "sensitivity=95%", ["25"]),
        (16, "fpr=5%", ["80", "80"]),
    ],
)
def test_zimbra_gets_whole_percents_on_the_safe_side(threshold, budget, percents):
    assert re.findall(r"Percent (\d+)", make_advice("zimbra", threshold, budget)) == percents


def test_the_answer_gives_the_counts_of_the_level_that_zimbra_can_set():
    tuning = ff.tune(
        [0] * 700 + [1] * 700, {"zimbra": [5.099] * 700 + [5.1] * 100 + [9] * 600}, budget="fpr=5%"
    )
    assert re.search(r"flag from 5\.2 on, where it .* missed 100", flat(str(tuning)))


EVENLY_SPREAD_SCORES = {
    "truth": [0] * 400 + [1] * 400,
    "score": {"mailcow": [n / 40 for n in range(800)]},
}


def test_budgets_on_different_metrics_share_one_threshold_and_reject_nothing():
    tuning = ff.tune(**EVENLY_SPREAD_SCORES, budget=["fpr=20%", "fp_share=1%", "sensitivity=50%"])
    strictest = max(choice.threshold for choice in tuning.filters["mailcow"][:2])
    assert re.findall(r"(\w+) = (\S+);", get_config_lines(tuning)) == [
        ("add_header", str(strictest))
    ]


@pytest.mark.parametrize("budgets", [["fpr=20%", "fdr=0.01%"], ["fpr=1%", "sensitivity=99.9%"]])
def test_no_line_is_advised_where_a_budget_cannot_be_kept(budgets):
    assert "add_header" not in str(ff.tune(**EVENLY_SPREAD_SCORES, budget=budgets))


def test_no_threshold_is_guaranteed_on_scores_that_rspamd_truncated(write):
    rows = [("ham", "no action", 1)] * 690 + [("ham", "add header", 7.5)] * 10
    rows += [("spam", "add header", 9)] * 99
    line = "rspamd_task_write_log: id: <{}@x>, (default: T ({}): [{}/{}] [A])\n"
    truths = [{"id": f"{n}@x", "truth": row[0]} for n, row in enumerate(rows)]

    def threshold(limit):
        log = write("".join(line.format(n, *row[1:], limit) for n, row in enumerate(rows)), "r.log")
        return ff.tune(data=log, truth_from=truths, budget="fpr=1%").threshold

    assert threshold(6) is None
    assert threshold(15) == 8
