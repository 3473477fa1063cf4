"""A line of configuration is a claim: put into the real filter, it gives the promised counts."""

import re
import subprocess

import pytest

import fourfold as ff
from tests import daemons
from tests.analyses.tune.support import get_config_lines, make_advice
from tests.support import cells, flat, mail, mbox, program, read_csv

# One rule for each bit, so that a message can be given any score in eighths.
BIT_RULE_SCORES = [0.125 * 2**power for power in range(9)]
MAILCOW_ACTIONS = "greylist = 7; add_header = 8; reject = 15;"


def write_corpus(write, ham, spam):
    """Write two mailboxes whose messages get these scores from the rules for the bits."""

    def message(number, score):
        hit = [f"X-Bit{at}: yes" for at in range(len(BIT_RULE_SCORES)) if int(score * 8) >> at & 1]
        return mail(*hit, number=number)

    return {
        truth: write(mbox(*(message(f"{truth}{n}", s) for n, s in enumerate(scores))), truth)
        for truth, scores in (("ham", ham), ("spam", spam))
    }


def make_scores_around(threshold):
    """Good mail at every level up to the threshold, and spam at every level from it."""
    levels = [1, 3.5, 4, 5, 6, 6.5, 7, 7.5, 8, 14, 15, 16, 18, 30]
    ham = [threshold - 0.125] * 9 + [level for level in levels if level < threshold]
    return ham, [threshold, *(level for level in levels if level > threshold)]


def merge_actions_conf(old, lines):
    """An actions.conf, with the advised lines in place of any that set the same."""
    assert "in place of" in lines
    keys = re.findall(r"(?m)^(\w+) =", lines)
    settings = re.findall(r"\w[^;]*", re.sub("#.*", "", old))
    return "".join(f"{each};\n" for each in settings if each.split()[0] not in keys) + lines


def start_rspamd(lines):
    rules = (
        f'BIT{at} {{ re = "X-Bit{at}=/yes/H"; score = {bit}; }}'
        for at, bit in enumerate(BIT_RULE_SCORES)
    )
    return daemons.rspamd(lines, rules=" ".join(rules), stock_rules=False)


@pytest.mark.parametrize(
    ("threshold", "levels"),
    [
        *((threshold, daemons.STOCK_LEVELS) for threshold in (2.5, 4, 5, 6, 9, 15, 17)),
        *((threshold, MAILCOW_ACTIONS) for threshold in (5, 7, 8)),
    ],
)
def test_rspamd_flags_what_was_promised_and_rejects_no_more(write, tmp_path, threshold, levels):
    ham, spam = make_scores_around(threshold)
    with start_rspamd(merge_actions_conf(levels, make_advice("rspamd", threshold))) as (port, _):
        filters = f"r=rspamd:127.0.0.1:{port}"
        result = ff.run(**write_corpus(write, ham, spam), filter=filters, output=tmp_path / "r.csv")
    assert cells(result.filters["r"]) == (len(spam), 0, 0, len(ham))
    rejected = (tmp_path / "r.csv").read_text().count(",reject,")
    assert rejected <= sum(score >= 15 for score in spam)


def test_two_budgets_on_one_metric_make_a_real_rspamd_reject(write, tmp_path):
    truth, score = [0] * 200 + [1] * 4, [2] * 195 + [8] * 5 + [3, 8, 9, 30]
    tuning = ff.tune(truth, {"rspamd": score}, budget=["fpr=2%", "specificity=90%"])
    with start_rspamd(get_config_lines(tuning)) as (port, _):
        filters = f"r=rspamd:127.0.0.1:{port}"
        ff.run(**write_corpus(write, [2], score[200:]), filter=filters, output=tmp_path / "r.csv")
    verdicts = re.findall("no action|add header|reject", (tmp_path / "r.csv").read_text())
    assert verdicts == ["no action", "add header", "add header", "reject", "reject"]


@pytest.mark.parametrize(
    ("name", "levels", "thresholds"),
    [
        ("mailcow", MAILCOW_ACTIONS, (5.5, 10, 16)),
        ("rspamd", MAILCOW_ACTIONS, (5.5, 7.5)),
        ("rspamd", "greylist = 2; add_header = 6; reject = 20;", (3.5, 17)),
        ("rspamd", "greylist = 4; add_header = 6; reject = null;", (17, 5)),
        ("rspamd", "add_header = null; rewrite_subject = 6;", (8, 5)),
    ],
)
def test_rounds_of_advice_on_a_sites_own_levels_change_only_what_is_flagged(
    write, tmp_path, name, levels, thresholds
):
    scores = [n / 2 for n in range(1, 50)]
    mailbox = write_corpus(write, [0], scores)["spam"]

    def actions(lines):
        with start_rspamd(lines) as (port, _):
            ff.run(spam=mailbox, filter=f"r=rspamd:127.0.0.1:{port}", output=tmp_path / "r.csv")
        return [row["r_verdict"] for row in read_csv(tmp_path / "r.csv")]

    levels = levels.replace("; ", ";\n")
    marking = "rewrite subject" if "rewrite" in levels else "add header"
    before = actions(levels)
    for threshold in thresholds:
        truth = ["spam" if score >= threshold else "ham" for score in scores]
        table = {"truth": truth, f"{name}_score": scores, f"{name}_verdict": before}
        tuning = ff.tune(data=table | {"count": [500] * len(scores)}, budget="sensitivity=99%")
        for _ in range(2):  # applying the advice twice must do no harm
            levels = merge_actions_conf(levels, get_config_lines(tuning))
        after = actions(levels)
        for score, was, now in zip(scores, before, after, strict=True):
            if score >= threshold:
                assert now == ("reject" if was == "reject" else marking), score
            elif was in ("no action", "greylist"):
                assert now == was, score
            else:
                assert now in ("no action", "greylist"), score
        is_raised = after.count("reject") < before.count("reject")
        assert ("raise the level for rejecting" in flat(str(tuning))) == is_raised
        before = after


def start_spamd(lines):
    rules = (
        f"header BIT{n} X-Bit{n} =~ /yes/\nscore BIT{n} {bit}\n"
        for n, bit in enumerate(BIT_RULE_SCORES)
    )
    return daemons.spamd("".join(rules) + lines, stock_rules=False)


@pytest.mark.parametrize("threshold", [3, 5, 6.5])
def test_spamd_flags_what_was_promised(write, threshold):
    ham, spam = make_scores_around(threshold)
    advised_twice = make_advice("spamassassin", threshold) * 2
    with start_spamd("required_score 9\n" + advised_twice) as (port, _):
        result = ff.run(**write_corpus(write, ham, spam), filter=f"s=spamd:127.0.0.1:{port}")
    assert cells(result.filters["s"]) == (len(spam), 0, 0, len(ham))


def test_a_floor_allows_for_the_scores_that_spamd_rounds_up(write, tmp_path):
    folders = write_corpus(write, [1], [6.375] * 9)  # which it shows as 6.4
    with start_spamd("") as (port, _):
        ff.run(**folders, filter=f"spamd=spamd:127.0.0.1:{port}", output=tmp_path / "r.csv")
    tuning = ff.tune(data=tmp_path / "r.csv", budget="sensitivity=70%")
    with start_spamd(get_config_lines(tuning)) as (port, _):
        result = ff.run(**folders, filter=f"s=spamd:127.0.0.1:{port}")
    assert tuning.threshold == 6.4
    assert cells(result.filters["s"]) == (9, 0, 0, 1)


def train_filter(name, folder):
    """Train the filter. Return a function from advised lines to predictions for twelve messages."""
    words = [[f"{side}word{n}" for n in range(11)] for side in ("good", "bad")]
    texts = [mail(body=" ".join(words[1][:n] + words[0][n:]) + "\n").encode() for n in range(12)]
    own = [program(name), "-d", folder, *(["-c"] if name == "spamprobe" else [])]
    for at, action in enumerate(("-n", "-s") if name == "bogofilter" else ("good", "spam")):
        for n in range(8):
            text = mail(number=n, body=" ".join(words[at] + words[1 - at][n::8]) + "\n")
            subprocess.run([*own, action], input=text.encode(), check=True)

    def scan(lines=""):
        (folder / "advised.cf").write_text(lines and f"spam_cutoff=0.9\n{lines}")
        command = [*own, "-c", folder / "advised.cf", "-t"]
        if name == "spamprobe":
            command = [*own, *re.findall(r"-l|(?<=-l )\S+", lines), "score"]
        answers = [
            subprocess.run(command, input=text, capture_output=True).stdout.split()
            for text in texts
        ]
        return [(verdict.startswith(b"S"), float(score)) for verdict, score, *_ in answers]

    return scan


@pytest.mark.parametrize("name", ["bogofilter", "spamprobe"])
def test_the_learning_filters_flag_what_was_promised(tmp_path, name):
    scan = train_filter(name, tmp_path)
    scores = [score for _, score in scan()]
    cuts = sorted(set(scores))[1:]
    # The cuts reach below and above the stock levels.
    assert cuts[0] < 0.45
    assert cuts[-1] > 0.99
    for cut in cuts:
        truth = [score >= cut for score in scores]
        tunings = (
            ff.tune(truth, {name: scores}, count=[99] * 12, budget=budget)
            for budget in ("fpr=5%", "sensitivity=95%")
        )
        for lines in {get_config_lines(tuning) for tuning in tunings}:
            assert [flagged for flagged, _ in scan(lines)] == truth


@pytest.mark.parametrize(
    ("threshold", "kill", "expected"),
    [(1, 6.31, "1 1 6.31"), (5, 6.31, "2 5 6.31"), (8, 6.31, "2 8 8"), (8, 20, "2 8 20")],
)
def test_amavis_gets_every_level_that_must_move_and_kills_no_more(threshold, kill, expected):
    levels = "($sa_tag_level_deflt, $sa_tag2_level_deflt, $sa_kill_level_deflt)"
    script = (
        f"{levels} = (2, 6.31, {kill});\n{make_advice('amavis', threshold)}print join ' ', {levels}"
    )
    assert subprocess.check_output([program("perl"), "-e", script], text=True) == expected
