"""The threshold that `tune` chooses for a budget, a cost or a measure."""

import math

import numpy as np
import pytest
from scipy.stats import beta

import fourfold as ff
from fourfold.analyses.report import measure_one_filter
from fourfold.analyses.tune.choosing import choose_by_objective
from fourfold.options.settings import Settings
from simulations import decisions
from tests.analyses.tune.support import SCORES, TRUTH
from tests.support import DEMO, close, codes, flat, read_csv, reference


@reference("threshold")
def test_the_threshold_agrees_with_nproc(case):
    n, alpha, delta = case["input"].values()
    rank = float(case["expected"]["rank"])
    tuning = ff.tune([0] * n + [1], range(1, n + 2), budget=f"fpr={alpha}", level=1 - delta)
    assert tuning.threshold == (None if math.isinf(rank) else rank + 1)


def test_the_demos_advice_says_what_a_budget_of_one_percent_changes(cli):
    ran = cli("tune", DEMO, "--budget", "fpr=1%", "--json")
    [choice] = ran.json["filters"]["spamassassin"]["budgets"]
    flagged = [row["truth"] for row in read_csv(DEMO) if float(row["spamassassin_score"]) >= 6.5]
    assert choice["threshold"] == 6.5
    assert choice["counts"]["tp"] == flagged.count("spam") == 1083 - 133
    assert choice["counts"]["fp"] == flagged.count("ham") == 62 - 52
    text = flat(cli("tune", DEMO, "--budget", "fpr=1%").out)
    assert "6.5 for spamassassin (133 fewer spam stopped, 52 fewer good messages lost)" in text
    assert "(367 more spam stopped, 20 more good messages lost)" in text
    assert "required_score 6.5" in text


def test_too_little_good_mail_gives_the_size_needed_and_a_budget_within_reach(cli, write):
    path = write("truth,score,count\nham,0,1000\nspam,9,1000\n")
    ran = cli("tune", path, "--budget", "fpr=0.1%")
    assert ran.code == 1
    assert "takes 2,995 good messages, and the sample has 1,000" in flat(ran.out)
    assert "fpr=0.30%" in ran.out
    assert cli("tune", path, "--budget", "fpr=0.30%").code == 0
    entry = cli("tune", path, "--budget", "fpr=0.1%", "--json").json["filters"]["filter"]
    assert (entry["budgets"][0]["threshold"], entry["budgets"][0]["ham_needed"]) == (None, 2995)


def test_a_share_of_all_mail_follows_the_prevalence():
    rows = {"data": DEMO, "score": "rspamd_score"}
    projected = ff.tune(**rows, budget="fp_share=0.1%", prevalence="90%")
    assert projected.threshold == ff.tune(**rows, budget="fpr=1%").threshold is not None
    assert "simulated" in codes(ff.tune(**rows, budget="fdr=2%"))


def test_least_cost_is_the_least_by_brute_force():
    rows = read_csv(DEMO)
    spam = np.array([row["truth"] == "spam" for row in rows])
    score = np.array([float(row["spamassassin_score"]) for row in rows])
    least = min(50 * (score[~spam] >= t).sum() + (score[spam] < t).sum() for t in np.unique(score))
    [choice] = ff.tune(np.where(spam, "spam", "ham"), score).filters["filter"]
    assert 50 * choice.counts.fp + choice.counts.fn == least


def test_a_threshold_chosen_on_noise_has_no_optimistic_bias():
    random, seen, held_out = np.random.default_rng(1), [], []
    for _ in range(60):
        [noise] = measure_one_filter(Settings(truth=[0, 1] * 50, score=random.random(100))).results
        choice = choose_by_objective(noise, 1, "youden")
        if choice.threshold is None:  # flagging nothing was the best
            continue
        seen.append((choice.counts.tp - choice.counts.fp) / 50)
        held_out.append(choice["youden"].value)
    assert np.mean(seen) > 0.08  # the bias that there is to remove
    assert abs(np.mean(held_out)) < 0.04


def test_the_table_of_thresholds_never_flags_a_missing_score(cli, write):
    cli("report", write("truth,score\nspam,5\nham,4\nham,\n"), "--thresholds", "t.csv")
    rows = [[row[key] for key in ("threshold", "tp", "fp", "tn")] for row in read_csv("t.csv")]
    assert rows == [["5.0", "1", "0", "2"], ["4.0", "1", "1", "1"]]


@pytest.mark.parametrize(
    ("content", "goal", "message"),
    [
        ("truth,verdict\nspam,spam\n", "fpr=1%", "no scores"),
        ("truth,score\nspam,1\n", "fpr=1%", "no scores for good mail"),
        (None, "fpr=1", "Did you mean 1%"),
        (None, "fpr=5", "Did you mean 5%"),
        (None, "fpr=-1%", "not between 0 and 1"),
        (None, "fpr>=1%", "worse filter"),
        (None, "mcc=0.9", "Use one of"),
        (None, "1%", "Write it as in"),
    ],
)
def test_an_unusable_budget_or_table_is_refused(cli, write, content, goal, message):
    cli("tune", write(content) if content else DEMO, "--budget", goal).refused(message)


def test_a_useless_threshold_brings_a_warning(cli):
    ran = cli("tune", DEMO, "--score", "rspamd_score", "--budget", "fpr=0.1%")
    assert "next to nothing" in ran.err


def run_tune(**options):
    return ff.tune(TRUTH, SCORES, **options)


def list_warning_codes(result):
    return [note.code for note in result.notes if note.warning]


def test_the_json_of_a_budget_has_the_figures_at_its_threshold():
    verdicts = [score >= 90 for score in SCORES]
    found = run_tune(verdict=verdicts, budget="fpr=10%", measure="f_beta@2").to_dict()
    assert found["filters"]["filter"]["present"] == {"tp": 90, "fp": 10, "fn": 10, "tn": 90}
    [entry] = found["filters"]["filter"]["budgets"]
    assert (entry["goal"], entry["threshold"], entry["ham_needed"]) == ("fpr<=10%", 96, 29)
    assert entry["counts"] == {"tp": 84, "fp": 4, "fn": 16, "tn": 96}
    assert entry["measures"]["fpr"]["high"] == close(beta.ppf(0.975, 5, 96))
    assert entry["measures"]["f_beta@2"]["value"] == close(5 * 84 / (5 * 84 + 4 * 16 + 4))
    assert "auc" not in entry["measures"]
    assert (entry["sample_only"]["threshold"], entry["sample_only"]["counts"]["fp"]) == (90, 10)
    assert entry["cross_validated"] is None


def test_the_json_of_a_refusal_has_no_figures():
    [entry] = run_tune(budget="fpr=1%").to_dict()["filters"]["filter"]["budgets"]
    assert (entry["threshold"], entry["counts"], entry["measures"]) == (None, None, {})
    [choice] = run_tune(budget="fpr=1%").filters["filter"]
    assert choice["fpr"].value is None


def test_the_json_of_least_cost_has_the_held_out_counts():
    found = ff.tune([1] * 51 + [0] * 40, [10] * 50 + [1] + [0] * 40).to_dict()
    [entry] = found["filters"]["filter"]["budgets"]
    assert entry["cross_validated"] == {"tp": 50, "fp": 0, "fn": 1, "tn": 40}
    assert (entry["counts"]["tp"], entry["sample_only"]) == (51, None)
    assert [key for key in entry if key.endswith("_needed")] == ["ham_needed"]


@pytest.mark.parametrize(
    ("goal", "recorded", "word"),
    [
        ({}, ([], 1, None), "at 1"),
        ({"cost": 9}, ([], 9, None), "9"),
        ({"maximize": "mcc"}, ([], None, "mcc"), "mcc"),
        ({"budget": "fpr=0.1"}, (["fpr<=10%"], None, None), "fpr"),
    ],
)
def test_the_settings_record_the_goal(goal, recorded, word):
    tuning = run_tune(**goal)
    settings = tuning.to_dict()["settings"]
    assert (settings["budget"], settings["cost"], settings["maximize"]) == recorded
    assert word in tuning.filters["filter"][0].goal


def test_the_frame_has_a_row_for_each_goal():
    kept, refused = run_tune(budget=["fpr=10%", "fpr=1%"]).to_frame().to_dicts()
    expected = {"filter": "filter", "goal": "fpr<=10%", "threshold": 96, "tp": 84, "fp": 4}
    expected |= {"rates_cross_validated": False, "sensitivity": 0.84, "fpr": 0.04, "fdr": 4 / 88}
    assert {key: kept[key] for key in expected} == expected
    assert (refused["threshold"], refused["tp"], refused["fpr"]) == (None, None, None)
    assert run_tune(cost=1).to_frame()["rates_cross_validated"].to_list() == [True]


def test_asking_for_the_one_threshold_of_several_budgets_is_refused():
    with pytest.raises(ff.InputError, match="filters"):
        _ = run_tune(budget=["fpr=10%", "fpr=5%"]).threshold


@pytest.mark.parametrize(("second", "code"), [("fpr=5%", 0), ("fpr=1%", 1)])
def test_one_infeasible_budget_fails_the_tuning(cli, write, second, code):
    path = write("truth,score,count\nham,0,100\nspam,9,100\n")
    assert cli("tune", path, "--budget", "fpr=10%", "--budget", second, "--json").code == code


@pytest.mark.parametrize(
    ("goal", "expected"),
    [
        ({"cost": 1}, set()),
        ({"budget": "fpr=10%"}, {"guarantee"}),
        ({"budget": ["fpr=10%", "fp_share=10%"]}, {"guarantee", "needs-prevalence"}),
        ({"budget": ["fpr=10%", "ppv=90%"]}, {"guarantee", "simulated", "needs-prevalence"}),
        ({"budget": "fp_share=10%", "prevalence": 0.5}, {"guarantee"}),
    ],
)
def test_each_guarantee_states_its_basis(goal, expected):
    assert set(codes(run_tune(**goal))) & {"guarantee", "simulated", "needs-prevalence"} == expected


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("budgets", "expected"),
    [
        (["fpr=10%"], []),
        (["fnr=10%"], []),
        (["fpr=1%", "fnr=1%"], ["no-threshold", "no-threshold"]),
        (["fpr=10%", "fnr=10%"], ["budgets-conflict"]),  # 96 or more, and 84 or less
        (["fpr=10%", "fnr=30%"], []),  # 96 and 102
        (["fpr=10%", "fnr=24%"], []),  # 96 and 96
        (["fpr=10%", "fpr=30%", "fnr=10%"], []),  # the junk level, 78, keeps it
        (["fpr=10%", "fnr=10%", "fnr=30%"], ["budgets-conflict"]),
    ],
)
def test_budgets_that_cannot_be_kept_bring_a_warning(budgets, expected, sign):
    tuning = ff.tune(TRUTH, sign * np.array(SCORES), budget=budgets, lower_is_spam=sign < 0)
    assert list_warning_codes(tuning) == expected


@pytest.mark.parametrize(("caught", "expected"), [(19, True), (20, False)])
def test_sensitivity_below_a_tenth_brings_a_warning(caught, expected):
    scores = [9] * caught + [1] * (200 - caught) + [2] * 5 + [0] * 54
    tuning = ff.tune([1] * 200 + [0] * 59, scores, budget="fpr=5%")
    assert ("catches-little" in list_warning_codes(tuning)) == expected


def test_a_budget_that_cannot_be_kept_issues_a_python_warning():
    with pytest.warns(ff.FourfoldWarning):
        run_tune(budget="fpr=1%")


def test_a_filter_without_scores_is_left_out(write):
    tuning = ff.tune(data=write("truth,a_score,b_verdict\nspam,9,spam\nham,1,ham\n"))
    assert list(tuning.filters) == ["a"]
    assert "no-scores" in codes(tuning)
    assert "no-scores" not in codes(run_tune())


def test_a_share_of_all_mail_becomes_a_share_of_good_mail():
    [choice] = run_tune(budget="fp_share=2%", prevalence=0.8).filters["filter"]  # 10% of the 20%
    assert (choice.threshold, choice.needed) == (96, 29)
    assert choice.certifiable == close(0.2 * (1 - 0.05 ** (1 / 100)))


@pytest.mark.parametrize(("budget", "threshold"), [("fpr=10%", 96), ("sensitivity=90%", 84)])
def test_a_budget_on_one_class_holds_at_any_prevalence(budget, threshold):
    assert run_tune(budget=budget, prevalence=0.8).threshold == threshold


def test_a_cluster_of_duplicates_counts_as_one_message(write):
    rows = [f"ham,{at},c{at},10\nspam,{100 + at},s{at},1\n" for at in range(30)]
    path = write("truth,score,campaign,count\n" + "".join(rows))
    [choice] = ff.tune(data=path, budget="fpr=13%").filters["filter"]
    assert (choice.threshold, choice.sample_only.threshold) == (30, 27)  # 30 allow no error
    # Clusters of 10 cut the tail of a guarantee from 5% to 2.75%.
    assert choice.certifiable == pytest.approx(1 - 0.0275 ** (1 / 30), rel=0.1)
    assert choice["fpr"].high == pytest.approx(1 - 0.025 ** (1 / 30), rel=0.1)


@pytest.mark.parametrize(
    ("options", "word"),
    [
        ({"budget": "fpr=10%", "cost": 1}, "more than one goal"),
        ({"budget": "fpr=10%", "maximize": "f1"}, "more than one goal"),
        ({"cost": 1, "maximize": "f1"}, "more than one goal"),
        ({"cost": 0}, "above 0"),
        ({"maximize": "auc"}, "auc"),
        ({"maximize": "prevalence"}, "prevalence"),
        ({"budget": "fdr=1%", "prevalence": 0.5}, "guaranteed"),
        ({"budget": "fp_share=25%", "prevalence": 0.75}, "guaranteed"),
        ({"threshold": 5}, "threshold"),
        ({"by": [0, 1] * 100}, "by"),
        ({"mistakes": 5}, "mistakes"),
    ],
)
def test_a_goal_that_cannot_be_pursued_is_refused(options, word):
    with pytest.raises(ff.InputError, match=word):
        run_tune(**options)


def test_a_threshold_needs_scores_for_spam_too():
    with pytest.raises(ff.InputError, match="no scores"):
        ff.tune([1, 0], [None, 1])


@pytest.mark.parametrize(("budget", "counts"), [("fpr=10%", (84, 4)), ("fpr=1%", (90, 10))])
def test_the_chart_is_at_the_first_threshold_or_else_as_the_filter_is(budget, counts):
    tuning = run_tune(verdict=[score >= 90 for score in SCORES], budget=[budget, "fpr=30%"])
    shown = {word for text in tuning.plot_matrix().texts for word in text.get_text().split()}
    assert {str(count) for count in counts} <= shown


def test_a_floor_on_precision_is_met_at_low_recall():
    rows = {"truth": [1, 1, 0, 0], "score": [0.99, 0.4, 0.99, 0.4], "count": [3000, 7000, 3, 9000]}
    for design in ({}, {"weight": [2, 2, 2, 2]}):
        assert ff.tune(**rows, budget="precision=95%", **design).threshold == 0.99


def test_a_precision_floor_holds_on_new_data():
    broken, _ = decisions.precision_budgets(100, rows=5000)
    assert broken <= 0.07


@pytest.mark.parametrize(
    ("truth", "options", "cost"),
    [
        (["ham", "ham", "spam", "spam"], {}, 50),
        ([0, 0, 1, 1], {}, 1),
        (list("aabb"), {"positive": "b"}, 1),
    ],
)
def test_the_default_cost_of_50_is_for_spam_alone(truth, options, cost):
    assert ff.tune(truth, [0, 1, 2, 3], **options).to_dict()["settings"]["cost"] == cost


@pytest.mark.parametrize(("more_spam", "threshold"), [(100, 5), (400, 3)])
def test_by_cost_a_change_is_advised_only_if_it_is_shown_to_save(more_spam, threshold):
    # No good mail scores 3, but 3.7 such messages cannot be ruled out, and they cost 185.
    rows = {
        "truth": ["ham", "spam", "spam"],
        "rspamd_score": [1, 4.5, 9],
        "rspamd_verdict": ["no action", "no action", "add header"],
        "count": [3000, more_spam, 500],
    }
    tuning = ff.tune(data=rows)
    assert tuning.threshold == threshold
    assert ("add_header" in str(tuning)) == (threshold == 3)


def test_a_threshold_that_is_the_cheapest_already_is_seldom_changed():
    needless_changes, power = decisions.changes_by_cost(30, sizes=[6000])
    assert needless_changes <= 0.07
    assert power >= 0.5


@pytest.mark.parametrize(("senders", "is_named"), [(3, True), (30, False)])
def test_it_first_names_a_few_senders_that_hold_most_losses(senders, is_named):
    lost = [f"news{number % senders}.example" for number in range(30)]
    table = {
        "truth": ["ham"] * 1030 + ["spam"] * 300,
        "score": [7] * 30 + [0] * 1000 + [9] * 300,
        "verdict": ["spam"] * 30 + ["ham"] * 1000 + ["spam"] * 300,
        "sender_domain": lost + [f"d{number}.example" for number in range(1300)],
    }
    answer = ff.tune(data=table, budget="fpr=2%").to_dict()["answer"]
    opening = 'Today 30 of the 30 false positives come from the senders "news0.example", "news1.'
    assert answer.startswith(opening) == is_named
    assert "flag scores of" in answer


def test_a_cheaper_threshold_is_found_where_lower_is_spam():
    score = [-9] * 300 + [-6] * 100 + [0] * 900
    table = {"truth": ["spam"] * 300 + ["ham"] * 1000, "score": score}
    table["verdict"] = ["spam"] * 400 + ["ham"] * 900
    assert -9 <= ff.tune(data=table, lower_is_spam=True).threshold < -6
