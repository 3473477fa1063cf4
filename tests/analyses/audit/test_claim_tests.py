"""A vendor's claims, tested on the user's own results."""

import pytest
from scipy.stats import beta

import fourfold as ff
from tests.support import DEMO, close, flat, mail, mbox, status


def write_own_results(write, tp, fp, fn, tn):
    rows = f"spam,spam,{tp}\nham,spam,{fp}\nspam,ham,{fn}\nham,ham,{tn}\n"
    return write("truth,verdict,count\n" + rows)


@pytest.mark.parametrize(
    ("claim", "outcome"),
    [
        ("fpr=1.0%", "supported"),
        ("sensitivity=99%", "contradicted"),
        ("fpr=0.05%", "too few to tell"),
    ],
)
def test_a_claims_outcome_is_in_the_text_the_json_and_the_exit_code(cli, claim, outcome):
    arguments = ("audit", DEMO, "--verdict", "bogofilter_verdict", "--claim", claim)
    ran = cli(*arguments)
    assert outcome in flat(ran.out)
    assert ran.code == (1 if outcome == "contradicted" else 0)
    [trial] = cli(*arguments, "--json").json["own_results"]
    assert trial["outcome"] == outcome


# With 900 of 1,000 caught, the one-sided bounds are 88.3% and 91.5%. With 10 false positives
# in 1,000, they are 0.54% and 1.69%.
@pytest.mark.parametrize(
    ("claim", "worst", "outcome"),
    [
        ("fpr=2%", 0.025, "supported"),
        ("fpr=1%", 0.015, "too few to tell"),
        ("fpr<1%", 0.01, "too few to tell"),
        ("fpr=0.4%", 0.0045, "contradicted"),
        ("recall=88%", 0.875, "supported"),
        ("recall=92%", 0.915, "too few to tell"),
        ("recall=92%+", 0.92, "contradicted"),
    ],
)
def test_a_claim_is_tested_at_the_worst_end_of_its_rounding_range(
    cli, write, claim, worst, outcome
):
    ran = cli("audit", write_own_results(write, 900, 10, 100, 990), "--claim", claim, "--json")
    [trial] = ran.json["own_results"]
    assert (trial["worst"], trial["outcome"]) == (close(worst), outcome)
    assert ran.code == (1 if outcome == "contradicted" else 0)
    x = 10 if trial["measure"] == "fpr" else 900
    limits = [beta.ppf(0.025, x, 1001 - x), beta.ppf(0.975, x + 1, 1000 - x)]
    assert [trial["value"], trial["low"], trial["high"]] == close([x / 1000, *limits])


@pytest.mark.parametrize(
    ("claim", "counts", "outcome"),
    [
        ("fpr=0%", (10, 1, 0, 9999), "contradicted"),
        ("fpr=0%", (10, 0, 0, 9999), "supported"),
        ("fpr=0%", (10, 0, 0, 0), "too few to tell"),
        ("recall=100%", (9999, 0, 1, 10), "contradicted"),
        ("recall=100%", (9999, 0, 0, 10), "supported"),
        ("fpr=100%", (10, 1, 0, 9999), "supported"),
    ],
)
def test_one_error_contradicts_a_claim_of_perfection(write, claim, counts, outcome):
    [trial] = ff.audit(data=write_own_results(write, *counts), claim=claim).to_dict()["own_results"]
    assert trial["outcome"] == outcome


@pytest.mark.parametrize("claim", ["fpr>1%", "recall<99%", "prevalence=10%"])
def test_a_claim_that_promises_nothing_is_not_tested(claim):
    assert ff.audit(truth=[1, 0], verdict=[1, 0], claim=claim).to_dict()["own_results"] == []


def test_one_contradicted_claim_exits_1(cli, write):
    path = write_own_results(write, 900, 10, 100, 990)
    assert cli("audit", path, "--claim", "fpr=2%", "--claim", "recall=99%", "--json").code == 1


@pytest.mark.parametrize(("fp_rate", "contradicted", "code"), [("<2%", 1, 0), ("<0.1%", 3, 1)])
def test_a_rate_of_unknown_meaning_fails_only_under_every_meaning(
    cli, write, fp_rate, contradicted, code
):
    # The false positives are 10% of good mail, but about 1% of flagged mail and of all mail.
    path = write_own_results(write, 9000, 100, 0, 900)
    ran = cli("audit", path, "--fp-rate", fp_rate, "--json")
    outcomes = [trial["outcome"] for trial in ran.json["own_results"]]
    assert len(outcomes) == 3
    assert outcomes.count("contradicted") == contradicted
    assert ran.code == code


@pytest.mark.parametrize("share", [{"prevalence": "90%"}, {"spam_count": 9000, "ham_count": 1000}])
def test_a_claim_is_tested_at_the_vendors_prevalence(write, share):
    audit = ff.audit(data=write_own_results(write, 800, 100, 200, 900), claim="ppv=98%", **share)
    [trial] = audit.to_dict()["own_results"]
    assert trial["value"] == close(0.9 * 0.8 / (0.9 * 0.8 + 0.1 * 0.1))


@pytest.mark.parametrize(("side", "claim"), [("ham", "fpr=1%"), ("spam", "recall=99%")])
def test_one_mail_folder_is_enough_to_test_a_claim(write, side, claim):
    folder = write(mbox(mail(status("Yes", 9))), "folder")
    [trial] = ff.audit(claim=claim, **{side: folder}).to_dict()["own_results"]
    assert trial["value"] == 1


def test_an_audit_does_not_overwrite_the_results_it_read(write):
    path = write_own_results(write, 9, 1, 1, 9)
    before = path.read_bytes()
    audit = ff.audit(data=path, claim="fpr=1%")
    with pytest.raises(ff.InputError):
        audit.save(path)
    assert path.read_bytes() == before


def test_own_results_that_contradict_a_claim_come_first():
    truth, verdict = ["ham", "ham", "spam"], ["spam", "ham", "spam"]
    audit = ff.audit(claim="fpr=0.1%", truth=truth, verdict=verdict, count=[50, 950, 100])
    assert audit.answer.endswith("your own results contradict fpr=0.1% (yours is 5.0%).")
    assert "can all be true" not in str(audit)
