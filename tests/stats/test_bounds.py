"""Parsing a measure and a value as a requirement, a budget or a claim."""

import pytest

import fourfold as ff
from tests.support import close

COUNT_FLAGS = ("--tp", 900, "--fn", 100, "--fp", 10, "--tn", 990)


@pytest.mark.parametrize(
    ("typed", "read_as", "outcome"),
    [
        ("fpr=5%", "fpr<=5%", "met"),
        ("fpr==5%", "fpr<=5%", "met"),
        (" fpr < 0.05 ", "fpr<=5%", "met"),
        ("fpr≤0.1%", "fpr<=0.1%", "missed"),
        ("fpr=1 in 20", "fpr<=5%", "met"),
        ("recall=80%", "sensitivity>=80%", "met"),
        ("recall≥95%", "sensitivity>=95%", "missed"),
        ("recall=80%+", "sensitivity>=80%", "met"),
        ("mcc=0", "mcc>=0", "met"),
        ("mcc=-1", "mcc>=-1", "met"),
        ("mcc=1", "mcc>=1", "missed"),
        ("prevalence<=90%", "prevalence<=90%", "met"),
        ("prevalence>=90%", "prevalence>=90%", "missed"),
    ],
)
def test_a_goal_means_this_figure_or_better(cli, typed, read_as, outcome):
    [check] = cli("report", *COUNT_FLAGS, "--require", typed, "--json").json["requirements"]
    assert (check["requirement"], check["outcome"]) == (read_as, outcome)


@pytest.mark.parametrize(
    ("typed", "word"),
    [
        ("fpr", "not a measure"),
        ("fpr<1%<2%", "not a measure"),
        ("fpr=0", "between"),
        ("recall=100%", "between"),
        ("recall=95", "95%"),
        ("mcc=1.5", "between"),
        ("mcc=-1.5", "between"),
        ("fpr>1%", "worse"),
        ("recall<=95%", "worse"),
        ("fpr>1 in 100", "worse"),
        ("fpr=1%+", "worse"),
        ("fpr<1%+", "not a number"),
        ("fpr=1 in 0", "count"),
    ],
)
def test_a_goal_that_makes_no_sense_is_rejected(cli, typed, word):
    cli("report", *COUNT_FLAGS, "--require", typed).refused(word)


@pytest.mark.parametrize(
    ("claim", "span"),
    [
        ("fpr=2%", (0.015, 0.025)),
        ("fpr==2.0%", (0.0195, 0.0205)),
        ("fpr<=2%", (0, 0.02)),
        ("fpr=2%+", (0.02, 1)),
        ("fpr=1 in 2,000", (0, 0.0005)),
        ("fpr==1 in 50", (0, 0.02)),
        ("fpr>1 in 50", (0.02, 1)),
        ("fpr=0%", (0, 0.005)),
        ("fpr=100%", (0.995, 1)),
    ],
)
def test_a_claim_stands_for_a_range(claim, span):
    assert ff.audit(claim=claim).to_dict()["as_stated"]["rates"]["fpr"] == close(list(span))


def test_one_in_one_is_a_rate_of_100_percent():
    assert ff.audit(claim="fpr=1 in 1").to_dict()["settings"]["claim"] == ["fpr<=100%"]
