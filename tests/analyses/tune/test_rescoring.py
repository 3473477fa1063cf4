"""`tune --rules`, which changes the points of rules, and its advice in the real filters."""

import random
import re
import subprocess

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression

import fourfold as ff
from fourfold.stats.engine.frame import SamplingFrame
from fourfold.stats.rescoring import fit_score_changes, split_holdout
from simulations import designs, rescoring
from tests import daemons
from tests.support import cells, codes, flat, mail, mbox, program


def make_rules_table(telling, size=3000, name="spamassassin", seed=1):
    """The score is only partly informative, and each rule in `telling` hits mostly spam."""
    chance, rows = random.Random(seed), []
    for number in range(size):
        is_spam = number % 3 == 0
        hit = [rule for rule in telling if chance.random() < (0.5 if is_spam else 0.01)]
        hit += [f"NOISE{n}" for n in range(9) if chance.random() < 0.1]
        score = round(chance.gauss(5 * is_spam, 2), 1)
        rows.append(("spam" if is_spam else "ham", score, " ".join(hit)))
    return pl.DataFrame(rows, ["truth", f"{name}_score", f"{name}_rules"], orient="row")


def tune_rules(data, budget="fpr=2%", **options):
    """Return the result, its JSON entry on the rules, and the lines of configuration."""
    tuning = ff.tune(data=data, rules=True, budget=budget, **options)
    [entry] = tuning.to_dict()["filters"].values()
    return tuning, entry["rescoring"], entry["configuration"]


def test_the_changes_are_those_of_scikit_learns_ridge_regression():
    random = np.random.default_rng(0)
    is_spam = random.random(4000) < 0.4
    score, weight = is_spam * 4 + random.normal(0, 2, 4000), random.choice([0.5, 1.5], 4000)
    hits = random.random((4000, 3)) < np.where(is_spam[:, None], [0.4, 0.02, 0.2], [0.1, 0.2, 0.1])
    # Scaled up, the score is all but free of the penalty.
    model = LogisticRegression(solver="newton-cholesky", tol=1e-10)
    model.fit(np.c_[score * 1000, hits], is_spam, sample_weight=weight / weight.mean())
    expected = model.coef_[0, 1:] / (model.coef_[0, 0] * 1000)
    copies, no_floors = np.ones(4000, int), np.full(3, -np.inf)
    changes = fit_score_changes(
        score, is_spam, copies, weight * 7, sparse.csr_array(hits), no_floors, 20
    )
    assert changes == dict(enumerate(expected.round(1)))


def test_held_out_sensitivity_on_real_spam_rises_by_eight_points():
    gain, fpr = rescoring.gain_on_the_corpus(8)
    assert gain.mean() > 0.08
    assert fpr.mean() < 0.01


@pytest.mark.parametrize("design", [designs.plain, designs.clusters], ids=lambda d: d.__name__)
def test_the_budget_is_kept_on_the_population(design):
    broken, advised, _ = rescoring.outcomes("Rules that tell much", design, 12)
    assert broken <= binom.ppf(0.99, 12, 0.05) / 12
    assert advised > 0


def test_the_held_out_half_does_not_leak_into_the_fit():
    """Each rule hits a few messages of one class by luck, so that only a leak would show a gain."""
    chance = np.random.default_rng(3)
    hits = [" ".join(f"R{n}" for n in chance.integers(3000, size=60)) for _ in range(1500)]
    data = make_rules_table([], 1500).with_columns(spamassassin_rules=pl.Series(hits))
    data = data.with_columns(pl.col("spamassassin_score") + chance.normal(0, 4, 1500))
    tuning, found, lines = tune_rules(data, most_rules=100)
    alone = ff.tune(data=data, budget="fpr=2%")
    assert (found["changes"], found["none_because"]) == ({}, "no real gain")
    assert found["threshold"] == tuning.threshold == alone.threshold
    assert lines == alone.to_dict()["filters"]["spamassassin"]["configuration"]
    assert tuning.answer.startswith("Leave the rules as they are")


def test_clusters_stay_whole_and_each_stratum_and_class_is_halved():
    # Every six rows hold three of each stratum. The first twelve, half of them spam, have no
    # cluster, and the rest make ten clusters.
    cluster, stratum = np.repeat([0, 0, *range(1, 11)], 6), np.tile([0, 0, 0, 1, 1, 1], 12)
    is_spam, copies = np.arange(72) < 6, np.full(72, 4)
    held, _ = split_holdout(SamplingFrame(copies, np.ones(72), stratum, cluster), is_spam)
    assert sorted(held[12:].reshape(10, 6).sum(1)) == [0] * 5 + [24] * 5
    assert held[:12].reshape(4, 3).sum(1).tolist() == [6] * 4


def test_before_and_after_are_counted_on_the_held_out_half_and_printed():
    data = make_rules_table(["A", "B"], name="rspamd")
    tuning, found, _ = tune_rules(data, most_rules=2)
    before, after = (found[side]["counts"] for side in ("before", "after"))
    assert found["changes"].keys() == {"A", "B"}
    assert min(found["changes"].values()) > 1
    assert [(c["tp"] + c["fn"], c["fp"] + c["tn"]) for c in (before, after)] == [(500, 1000)] * 2
    assert after["tp"] > before["tp"]
    assert tuning.threshold == found["after"]["threshold"]
    hit = data.filter(pl.col("rspamd_rules").str.contains("A"))["truth"]
    assert found["hits"]["A"] == {"spam": (hit == "spam").sum(), "ham": (hit == "ham").sum()}
    assert re.search(rf"A +\+{found['changes']['A']:g} +{(hit == 'spam').sum()} ", str(tuning))
    assert (
        f"stops {after['tp'] / 500:.1%} of spam, against {before['tp'] / 500:.1%}" in tuning.answer
    )
    assert tuning.to_frame()["change"].to_list() == list(found["changes"].values())
    assert all(words in flat(tuning) for words in ("may date", "such as Bayes"))


def test_the_order_and_the_form_of_the_rows_change_nothing():
    data = make_rules_table(["A", "B"])
    counted = data.group_by(pl.all()).len("count").sample(fraction=1, shuffle=True, seed=2)
    lists = counted.with_columns(pl.col("spamassassin_rules").str.split(" ").list.reverse())
    assert tune_rules(lists)[1] == tune_rules(data)[1]


def test_reversed_scores_get_the_opposite_changes():
    data = make_rules_table(["A"], name="own")
    _, usual, _ = tune_rules(data)
    _, turned, _ = tune_rules(data.with_columns(-pl.col("own_score")), lower_is_spam=True)
    assert usual["changes"]
    assert turned["changes"] == {rule: -points for rule, points in usual["changes"].items()}


@pytest.mark.parametrize("budget", ["sensitivity=90%", "fdr=5%", "fp_share=1%"])
def test_the_changes_help_under_every_kind_of_budget(budget):
    _, found, _ = tune_rules(make_rules_table(["A", "B"]), budget)
    before, after = (found[side]["counts"] for side in ("before", "after"))
    if budget.startswith("sensitivity"):
        assert after["fp"] < before["fp"]
    else:
        assert after["tp"] > before["tp"]


def test_policy_and_rare_rules_and_names_that_are_code_are_left_alone():
    barred = ["USER_IN_BLOCKLIST", "GTUBE", "WHITELIST_DKIM", "TXREP", "x'}os.exit()--", "9$(id)"]
    data = make_rules_table(["A", *barred]).with_row_index()
    rare = pl.when(pl.col("index") < 27, truth="spam").then(pl.lit(" RARE")).otherwise(pl.lit(""))
    tuning, found, lines = tune_rules(data.with_columns(pl.col("spamassassin_rules") + rare))
    assert {rule for rule in found["changes"] if "NOISE" not in rule} == {"A"}
    assert not any(rule in "".join(lines) for rule in barred)
    notes = {note.code: note.text for note in tuning.notes}
    assert all(name in notes["rule-names"] for name in barred[-2:])
    assert "TXREP" in notes["unsteady-rules"]


def test_allow_listed_spam_does_not_spoil_the_fit():
    data = make_rules_table(["A"])
    listed = data.filter(truth="spam").head(40).with_columns(pl.col("spamassassin_score") - 100)
    without, with_listed = (
        tune_rules(each)[1]["changes"]["A"] for each in (data, pl.concat([data, listed]))
    )
    assert abs(without - with_listed) < 1


def test_a_small_sample_reports_the_sample_size_needed():
    tuning, found, _ = tune_rules(make_rules_table(["A"], 600), "fpr=1%")
    assert found["changes"] == {}
    assert "rules-may-date" not in codes(tuning)
    assert "598 good messages, and the sample has about 400" in tuning.answer
    assert tuning.threshold is not None


def test_tuning_rules_needs_one_budget_and_the_rules_that_hit(cli):
    make_rules_table(["A"], 60).write_csv("t.csv")
    make_rules_table(["A"], 60).drop("spamassassin_rules").write_csv("bare.csv")
    cli("tune", "t.csv", "--rules").refused("one budget")
    cli("tune", "t.csv", "--most-rules", 3).refused("no rules are being tuned")
    cli("tune", "bare.csv", "--rules", "--budget", "fpr=1%").refused("which rules hit")
    cli("tune", "t.csv", "bare.csv", "--rules", "--budget", "fpr=1%").refused(
        "bare.csv", "no rules"
    )


# In each real filter, rules of the kinds that a plain override of the score would get wrong.
LONG_RULE_NAME = "A_NAME_THAT_IS_NEARLY_AS_LONG_AS_ALLOWED"
SPAMASSASSIN_RULES = f"""
header UNSCORED X-A =~ /yes/
header MANY X-B =~ /yes/
tflags MANY multiple
score MANY 0.5
header {LONG_RULE_NAME} X-C =~ /yes/
score {LONG_RULE_NAME} 2
meta BOTH UNSCORED && {LONG_RULE_NAME}
score BOTH 1
header BASE X-D =~ /yes/
tflags BASE multiple
score BASE 1.5
"""
RSPAMD_RULES = f"""
local function rule(name, field, score, factor)
  rspamd_config:register_symbol({{name = name, score = score, callback = function(task)
    local _, hits = (task:get_header(field) or ''):gsub('yes', '')
    if hits > 0 then return true, factor and hits or 1 end
  end}})
end
rule('UNSCORED', 'X-A', 0); rule('MANY', 'X-B', 0.5, true); rule('{LONG_RULE_NAME}', 'X-C', 2)
rule('BASE', 'X-D', 1.5, true)
rspamd_config:add_composite('BOTH', 'UNSCORED & {LONG_RULE_NAME}')  -- which removes them
rspamd_config:set_metric_symbol({{name = 'BOTH', score = 1}})
"""


def write_mail_that_hits_the_rules(write):
    """Each of the fields X-A to X-D says "yes" a random number of times."""
    chance, folders = random.Random(4), {}
    most_hits = (1, 3, 1, 6)
    for truth, rates in (("ham", (0.02, 0.02, 0.5, 0.3)), ("spam", (0.6, 0.35, 0.05, 0.6))):
        messages = []
        for number in range(60):
            fields = []
            for letter, rate, most in zip("ABCD", rates, most_hits, strict=True):
                hits = sum(chance.random() < rate for _ in range(most))
                fields.append(f"X-{letter}: {'yes ' * hits}")
            messages.append(mail(*fields, number=f"{truth}{number}"))
        folders[truth] = write(mbox(*messages), truth)
    return folders


def start_real_filter(name, lines):
    if name == "spamassassin":
        return daemons.spamd(SPAMASSASSIN_RULES + "\n".join(lines), stock_rules=False)
    at = next((at for at, line in enumerate(lines) if "actions.conf" in line), 0)
    lua, actions = "\n".join([RSPAMD_RULES, *lines[:at]]), "\n".join([*lines[at:], ""])
    return daemons.rspamd(actions, stock_rules=False, files={"own.lua": lua})


@pytest.mark.parametrize("name", ["spamassassin", "rspamd"])
def test_the_real_filter_gives_the_scores_and_counts_that_were_promised(write, tmp_path, name):
    folders = write_mail_that_hits_the_rules(write)

    def scanned(lines, file):
        with start_real_filter(name, lines) as (port, _):
            kind = "rspamd" if name == "rspamd" else "spamd"
            result = ff.run(
                **folders, filter=f"{name}={kind}:127.0.0.1:{port}", output=tmp_path / file
            )
        return cells(result.filters[name]), pl.read_csv(tmp_path / file)

    _, old = scanned([], "old.csv")
    tuning, found, lines = tune_rules(pl.concat([old] * 20), "fpr=5%")
    counts, new = scanned(lines, "new.csv")
    changes = found["changes"]
    assert {"UNSCORED", "MANY", LONG_RULE_NAME} <= changes.keys()
    added = [
        sum(changes.get(rule, 0) for rule in set((hit or "").split()))
        for hit in old[f"{name}_rules"]
    ]
    assert new[f"{name}_score"].to_list() == pytest.approx(
        list(old[f"{name}_score"] + pl.Series(added, dtype=float)), abs=1e-5
    )
    assert counts == cells(ff.evaluate(data=old, what_if=changes, threshold=tuning.threshold))
    assert "reject" not in [*old[f"{name}_verdict"], *new[f"{name}_verdict"]]
    assert new[f"{name}_score"].max() > 15  # at which stock rspamd rejects
    if name == "spamassassin":
        rules = write(SPAMASSASSIN_RULES + "\n".join(lines), "rules/local.cf").parent
        subprocess.run(
            [program(name), "--lint", "-L", "-C", rules, "-p", rules / "none"], check=True
        )


def test_amavis_kills_no_more_than_before():
    _, found, lines = tune_rules(make_rules_table(["A", "B"], name="amavis"), most_rules=2)
    own = lines[lines.index("# amavis: conf.d/50-user, above its last line") :]
    script = "\n".join(["$sa_kill_level_deflt = 6.31;", *own, "print $sa_kill_level_deflt"])
    level = float(subprocess.check_output([program("perl"), "-e", script]))
    assert level == pytest.approx(6.31 + sum(found["changes"].values()))


def test_a_second_round_adds_to_the_first():
    data = make_rules_table(["A"]).with_columns(
        pl.col("spamassassin_rules").str.replace("A", "A FOURFOLD_A")
    )
    assert "meta FOURFOLD_A_2 (A != 0)" in tune_rules(data)[2]


RULE_POINTS = {
    "FORGED": 0.5,
    "TRUSTED": -1.0,
    "MARKER": 0.0,
    "X": 3.0,
    "Y": 2.0,
    "Z": 1.5,
    "WEAK": 0.1,
}


def make_summed_rules_table(with_points):
    """The first three hit mostly good mail, so the fit would have them all far below zero."""
    random = np.random.default_rng(1)
    is_spam = random.random(20_000) < 0.4
    rates = np.where(
        is_spam[:, None], [0.01] * 3 + [0.6] * 3 + [0.7], [0.4] * 3 + [0.1] * 3 + [0.01]
    )
    hits = random.random(rates.shape) < rates
    names = np.array([f"{rule}({x})" if with_points else rule for rule, x in RULE_POINTS.items()])
    return {
        "truth": np.where(is_spam, "spam", "ham"),
        "score": (hits @ list(RULE_POINTS.values())).round(1),
        "rules": [",".join(names[row]) for row in hits],
    }


@pytest.mark.parametrize("with_points", [False, True])
def test_a_penalty_may_fall_to_nothing_and_never_becomes_a_bonus(with_points):
    tuning = ff.tune(data=make_summed_rules_table(with_points), rules=True, budget="fpr=1%")
    changes = tuning.rescoring["filter"].changes
    assert changes["FORGED"] == -0.5
    assert "MARKER" not in changes
    assert changes["TRUSTED"] < 0 < changes["WEAK"]


def test_the_points_that_a_log_states_count_before_any_estimate(write):
    rows = make_summed_rules_table(with_points=True)
    line = "2026-03-01 12:00:00 #1(normal) <a1>; task; rspamd_task_write_log: id: <{}@x>, (default: F (no action): [{:.2f}/15.00] [{}]), len: 9\n"
    lines = (
        line.format(
            at, score, rules.replace("FORGED(0.5)", "FORGED(0.20){a=9;}") if at % 2 else rules
        )
        for at, (score, rules) in enumerate(zip(rows["score"], rows["rules"], strict=True))
    )
    truths = {"id": [f"{at}@x" for at in range(20_000)], "truth": rows["truth"]}
    tuning = ff.tune(
        data=write("".join(lines), "log"), truth_from=truths, rules=True, budget="fpr=1%"
    )
    assert tuning.rescoring["rspamd"].changes["FORGED"] == -0.2


def test_two_rules_that_always_hit_together_do_not_hide_the_gain_from_others():
    rng = np.random.default_rng(2)
    is_spam = rng.random(6000) < 0.5
    # Each rule's points, and how often it hits spam and good mail. "ONE TWIN" names two rules.
    kinds = {
        "FORGED": (3, 0.1, 0.25),
        "A": (2, 0.6, 0.05),
        "B": (1.5, 0.5, 0.1),
        "C": (1, 0.4, 0.2),
        "DKIM": (-1, 0.2, 0.6),
        "ONE TWIN": (1.5, 0.1, 0.3),
        "ZERO": (0, 0.02, 0.5),
    }
    points, of_spam, of_ham = np.array(list(kinds.values())).T
    hits = rng.random((6000, len(kinds))) < np.where(is_spam[:, None], of_spam, of_ham)
    rules = [" ".join(np.array(list(kinds))[row]) for row in hits]
    table = {"truth": np.where(is_spam, "spam", "ham"), "score": hits @ points, "rules": rules}
    found = ff.tune(data=table, rules=True, budget="fpr=2%")
    assert found.rescoring["filter"].changes
    assert "rescore" in str(found)


def test_the_advised_file_leaves_mailcows_own_rules_on_and_can_be_applied_twice(write, tmp_path):
    _, found, lines = tune_rules(make_rules_table(["HAS_X"], name="mailcow"))
    lua = "\n".join(lines[: lines.index("end") + 1]) + "\n"
    own = "rspamd_config.{} = {{score = 1, callback = function() return true end}}\n"
    file = re.search(r"data/conf/rspamd/(\S+)", lines[0])[1]
    files = {"lua/rspamd.local.lua": own.format("HAS_X"), file: own.format("EARLIER") + lua * 2}
    inbox, scores = write(mbox(mail()), "Inbox"), []
    for each in (files | {file: own.format("EARLIER")}, files):
        with daemons.rspamd(files=each) as (port, _):
            ff.run(ham=inbox, filter=f"r=rspamd:127.0.0.1:{port}", output=tmp_path / "r.csv")
        [row] = pl.read_csv(tmp_path / "r.csv").to_dicts()
        assert {"HAS_X", "EARLIER"} <= set(row["r_rules"].split())
        scores.append(row["r_score"])
    assert scores[1] - scores[0] == pytest.approx(found["changes"]["HAS_X"])


def test_an_added_rule_does_not_make_bayes_learn():
    data = make_rules_table(["BAYES_00"]).with_columns(
        truth=pl.col("truth").replace({"spam": "ham", "ham": "spam"}),
        spamassassin_score=-pl.col("spamassassin_score"),
    )
    _, found, lines = tune_rules(data)
    assert found["changes"]["BAYES_00"] < -1
    with daemons.shared_folder() as folder:
        own = f"""use_bayes 1\nbayes_auto_learn 1\nbayes_path {folder}/bayes
            add_header all Learned _AUTOLEARN_\nheader OTHER exists:From\nscore OTHER 1
            header BAYES_00 exists:From\nscore BAYES_00 -1.9\ntflags BAYES_00 nice learn\n"""
        unflagged = [line for line in lines if not line.startswith("tflags")]
        for advised, expected in ((lines, b"no"), (unflagged, b"ham")):
            with daemons.spamd(own + "\n".join(advised), stock_rules=False) as (port, _):
                spamc = [program("spamc"), "-d", "127.0.0.1", "-p", str(port)]
                said = subprocess.check_output(spamc, input=mail().encode())
            assert re.search(rb"X-Spam-Learned: (\w+)", said)[1] == expected


def test_mailcows_allow_lists_are_left_alone():
    names = ["SOGO_CONTACT", "SIEVE_HOST", "RSPAMD_HOST", "WL_FWD_HOST"]
    _, found, _ = tune_rules(make_rules_table(["A", *names], name="mailcow"))
    assert {rule for rule in found["changes"] if "NOISE" not in rule} == {"A"}
