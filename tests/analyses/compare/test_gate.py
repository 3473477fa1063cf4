"""The gates `not-worse` and `no-regression`, which hold a new filter to a baseline."""

import re

import numpy as np
import polars as pl
import pytest

import fourfold as ff
from simulations import decisions, judges
from tests.support import DEMO, flat

GATE_FLAGS = ("--baseline", "old", "--require", "not-worse")


def make_paired_csv(ham=20_000, spam=5_000, lost=0, missed=0):
    """Both filters share 20 FP and 20 FN. The new one adds `lost` FP and `missed` FN."""
    rows = [
        ("ham", "ham", "ham", ham - 20 - lost),
        ("ham", "spam", "spam", 20),
        ("ham", "ham", "spam", lost),
        ("spam", "spam", "spam", spam - 20 - missed),
        ("spam", "ham", "ham", 20),
        ("spam", "spam", "ham", missed),
    ]
    return "truth,old_verdict,new_verdict,count\n" + "".join(
        f"{','.join(map(str, r))}\n" for r in rows
    )


@pytest.mark.parametrize(
    ("errors", "code", "opening"),
    [
        (
            {"lost": 3, "missed": 10},
            0,
            "Yes: new is shown to be no worse than old, within margins of 1% in sensitivity and 0.1% in fpr",
        ),
        ({"lost": 60}, 1, "No: new is seen to lose 0.30% more good mail than old"),
        ({"missed": 150}, 1, "No: new is seen to miss 3.0% more spam than old"),
        ({"lost": 22}, 1, "No: new is seen to lose"),
        ({"lost": 15}, 1, "Not yet: new could lose"),
    ],
)
def test_the_gate_needs_non_inferiority_on_both_error_rates(cli, write, errors, code, opening):
    ran = cli("compare", write(make_paired_csv(**errors)), *GATE_FLAGS, "--json")
    assert ran.code == code
    assert ran.json["answer"].startswith(opening)


def test_a_small_sample_is_inconclusive_and_the_suggested_sample_size_suffices(cli, write):
    small = make_paired_csv(ham=400, spam=400)
    ran = cli("compare", write(small), *GATE_FLAGS)
    assert ran.code == 1
    suggested = int(re.search(r"about ([\d,]+) labelled", flat(ran.out))[1].replace(",", ""))

    def exit_code_at(size):
        scaled = re.sub(r"\d+", lambda count: str(round(int(count[0]) * size / 800)), small)
        return cli("compare", write(scaled), *GATE_FLAGS).code

    assert exit_code_at(suggested) == 0
    assert exit_code_at(0.8 * suggested) == 1


def test_a_margin_overrides_the_default_under_any_metric_alias(cli, write):
    path = write(make_paired_csv(lost=60))
    assert cli("compare", path, *GATE_FLAGS, "--margin", "specificity=0.5%").code == 0
    ran = cli("compare", path, *GATE_FLAGS, "--margin", "fpr=0.5%", "--margin", "f1=0", "--json")
    assert [c["outcome"] for c in ran.json["requirements"]] == ["met", "met", "missed"]


def test_a_failed_gate_raises_in_python(write):
    ff.compare(data=write(make_paired_csv()), baseline="old").require("not-worse")
    with pytest.raises(AssertionError, match="new: not-worse in fpr is missed"):
        ff.compare(data=write(make_paired_csv(lost=60)), baseline="old").require("not-worse")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--require", "not-worse"), "--baseline"),
        (("--baseline", "rspamd", "--margin", "fpr=1%"), "--require not-worse"),
        (("--baseline", "rspamd", "--require", "not-worse", "--margin", "prevalence=1%"), "merit"),
    ],
)
def test_a_gate_that_lacks_a_part_is_refused(cli, flags, words):
    cli("compare", DEMO, *flags).refused(words)


def test_scores_alone_need_a_threshold_or_a_margin():
    given = {"truth": [0, 1] * 200, "score": dict.fromkeys("ab", range(400)), "baseline": "a"}
    with pytest.raises(ff.InputError, match=r"auc=0\.005"):
        ff.compare(**given, require="not-worse")
    assert ff.compare(**given, require="not-worse", margin="auc=0.1").answer.startswith("Yes")


@pytest.mark.parametrize("role", ["verdict", "score"])
def test_strata_that_fit_both_filters_do_not_prove_them_the_same(role):
    """Strata follow the old filter. Outside the sample, the new one may flag 3 in 200 negatives."""
    stratum = np.repeat([0, 1], 200)
    truth = np.where(np.arange(400) % 50, stratum, 1 - stratum)
    given = stratum if role == "verdict" else stratum + np.arange(400) / 1000
    found = ff.compare(
        truth,
        **{role: {"old": given, "new": given}},
        **({"threshold": 1} if role == "score" else {}),
        strata=stratum,
        weight=np.full(400, 10),
    )
    assert found.pairs[0].tests["fpr"].high > 0.01
    assert found.pairs[0].tests["fpr"].low < -0.01


def test_a_filter_that_crashes_does_not_pass_on_fewer_false_positives(cli):
    truth = ["spam"] * 1000 + ["ham"] * 5000
    old = ["spam"] * 1030 + ["ham"] * 4970
    new = ["spam"] * 1000 + [None] * 30 + ["ham"] * 4970
    pl.DataFrame({"truth": truth, "old_verdict": old, "new_verdict": new}).write_csv("r.csv")
    gate = ("compare", "r.csv", "--baseline", "old", "--require", "not-worse")
    ran = cli(*gate, "--json")
    assert ran.code == 1
    assert "leaves 30 more unscanned" in ran.json["answer"]
    assert [cli(*gate, "--require", f"unscanned<={n}").code for n in (29, 30)] == [1, 0]


def make_multiclass_data(rare_found):
    """Three common classes that both get right, and a rare one of which the old finds 96."""
    truth = [*"abc" * 20_000, *["rare"] * 100]
    old, new = (truth[: 60_000 + found] + ["a"] * (100 - found) for found in (96, rare_found))
    return truth, {"old": old, "new": new}


@pytest.mark.parametrize("design", [{}, {"weight": [1, 2] * 30_050}, {"positive": "b"}], ids=list)
def test_a_class_that_collapsed_fails_the_gate(design):
    gated = ff.compare(*make_multiclass_data(0), baseline="old", require="not-worse", **design)
    [failed] = (check for check in gated.to_dict()["requirements"] if check["outcome"] != "met")
    assert (failed["subset"], failed["value"]) == ('class "rare"', pytest.approx(-0.96))
    assert gated.answer.startswith('No: in class "rare", new is seen to miss 96.0% more')
    ff.compare(*make_multiclass_data(94), baseline="old", **design).require("not-worse")


def test_a_label_that_collapsed_fails_the_gate():
    truth, models = make_multiclass_data(0)
    sets = {name: [{each} for each in own] for name, own in models.items()}
    with pytest.raises(AssertionError, match='label "rare"'):
        ff.compare([{each} for each in truth], sets, baseline="old").require("not-worse")


def test_a_group_that_collapsed_fails_the_gate():
    table = {
        "count": [50_000, 20_000, 30],
        "site": ["north", "north", "South"],
        "truth": ["ham", "spam", "spam"],
        "old_verdict": ["ham", "spam", "spam"],
        "new_verdict": ["ham", "spam", "ham"],
    }
    ff.compare(data=table, baseline="old").require("not-worse")
    with pytest.raises(AssertionError, match='in group "South"'):
        ff.compare(data=table, baseline="old", by="site").require("not-worse")


def test_the_family_wise_error_rate_over_classes_and_groups_is_controlled():
    false_alarms, power = decisions.gated_parts(40)
    assert false_alarms <= 0.05
    assert power == 1


def test_a_class_that_collapsed_in_one_group_fails_the_gate():
    table = {
        "count": [9000, 9000, 9000, 5000, 5000, 30],
        "lang": ["en"] * 3 + ["de"] * 3,
        "truth": list("abcabc"),
        "old_verdict": list("abcabc"),
        "new_verdict": list("abcaba"),
    }
    with pytest.raises(AssertionError, match='class "c" of group "de"'):
        ff.compare(data=table, baseline="old", by="lang").require("not-worse")


def run_gate(truth, old, new, **options):
    """Return the set of the checks' outcomes, and the answer."""
    options = {"baseline": "old", "require": "no-regression", **options}
    found = ff.compare(truth, {"old": old, "new": new}, **options).to_dict()
    return {check["outcome"] for check in found["requirements"]}, found["answer"]


def test_no_regression_passes_an_unchanged_model_that_is_not_shown_to_be_no_worse():
    truth, same = list("abc") * 20, list("abc") * 18 + list("ccc") * 2
    outcomes, answer = run_gate(truth, same, same)
    assert outcomes == {"met"}
    assert "could still get" in answer
    assert run_gate(truth, same, same, require="not-worse")[0] == {"not shown"}


@pytest.mark.parametrize(("worse", "is_met"), [(3, True), (12, False)])
@pytest.mark.parametrize("answer", ["b", None])
def test_no_regression_fails_what_is_shown_to_be_worse_or_is_missing(worse, is_met, answer):
    truth = ["a"] * 50 + ["b", "c"] * 25
    outcomes, _ = run_gate(truth, truth, [answer] * worse + truth[worse:])
    assert (outcomes == {"met"}) == is_met


def test_no_regression_finds_a_class_that_the_average_hides():
    truth = ["a"] * 20 + ["b"] * 100 + ["c"] * 100
    old, new = ["a"] * 20 + ["c"] * 15 + truth[35:], ["b"] * 15 + truth[15:]
    assert 'in class "a"' in run_gate(truth, old, new)[1]
    assert run_gate(truth, old, new, margin="accuracy=80%")[0] == {"met"}


def test_no_regression_seldom_fails_an_equal_model():
    false_alarms, power = judges.regressions(40)
    assert false_alarms <= 0.05
    assert power >= 0.8


def make_refusals(old_refuses, new_refuses, new_errs=()):
    """Return the truth and both models' verdicts. Each argument lists row numbers."""
    truth = ["a", "b", "c"] * 400
    old, new = list(truth), list(truth)
    for row in old_refuses:
        old[row] = None
    for row in new_refuses:
        new[row] = None
    for row in new_errs:
        new[row] = "b" if truth[row] == "a" else "a"
    return truth, old, new


def test_an_equal_model_that_refuses_as_often_has_no_regression():
    assert run_gate(*make_refusals(range(50), range(50, 100)))[0] == {"met"}


def test_the_baselines_refusals_do_not_cover_for_new_errors():
    outcomes, answer = run_gate(*make_refusals(range(200), [200], range(300, 330)))
    assert "missed" in outcomes
    assert "missing answer" not in answer


def test_errors_and_refusals_that_are_too_few_alone_add_up():
    outcomes, answer = run_gate(*make_refusals([0], range(1, 6), range(10, 14)))
    assert "missed" in outcomes
    assert "counts each missing answer" in answer


def test_the_suggested_sample_size_is_about_enough_with_clusters():
    def check_fpr(senders):
        table = {"truth": ["ham"] * 2 * senders + ["spam"] * 2000}
        table["old_verdict"] = table["new_verdict"] = table["truth"]
        table["campaign"] = [*range(senders), *range(senders + 2000)]
        checks = ff.compare(data=table, baseline="old", require="not-worse").to_dict()
        return next(check for check in checks["requirements"] if check["measure"] == "fpr")

    times = check_fpr(200)["messages_needed"] / 2400
    outcomes = [check_fpr(round(200 * times * share))["outcome"] for share in (0.5, 1.1)]
    assert outcomes == ["not shown", "met"]
