from fractions import Fraction
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fourfold as ff
from tests.support import DEMO, flat

OF_2004 = ("--spam-count", 39366, "--ham-count", 21019, "--claim", "sensitivity=94.183%")
RATES = {
    "sensitivity": lambda tp, fp, fn, tn: (tp, tp + fn),
    "ppv": lambda tp, fp, fn, tn: (tp, tp + fp),
    "accuracy": lambda tp, fp, fn, tn: (tp + tn, tp + fp + fn + tn),
    "f1": lambda tp, fp, fn, tn: (2 * tp, 2 * tp + fp + fn),
    "fpr": lambda tp, fp, fn, tn: (fp, fp + tn),
    "fdr": lambda tp, fp, fn, tn: (fp, fp + tp),
    "fp_share": lambda tp, fp, fn, tn: (fp, tp + fp + fn + tn),
}
keys = st.lists(st.sampled_from(list(RATES)), min_size=1, max_size=4, unique=True)


def printed(key, table, decimals):
    top, bottom = RATES[key](*table)
    return f"{round(Fraction(top, bottom) * 10 ** (decimals + 2)) / 10**decimals:.{decimals}f}%"


def test_spamassassins_figures_of_2004(cli):
    arguments = ("audit", *OF_2004, "--claim", "ppv=99.879%", "--fp-rate", "0.07%")
    readings = cli(*arguments, "--json").json["readings"]
    assert [key for key, reading in readings.items() if reading["consistent"]] == ["fp_share"]
    assert readings["fp_share"]["fp"] == [45, 45]
    assert 'only as a "share of all mail"' in cli(*arguments).out


def test_an_unknown_sample_size_is_bounded():
    audit = ff.audit(spam_count=8027, tp=7563, fp=23, fp_rate="0.2%")
    assert audit.readings["fp_share"].messages == (9200, 15333)  # 23 / 0.25% and 23 / 0.15%
    assert not audit.readings["fdr"].consistent


def test_each_reading_is_converted_at_a_prevalence():
    audit = ff.audit(claim="sensitivity=90.0000%", fp_rate="1.0000%", prevalence="80%")
    lost = [reading.lost_per_10000[0] for reading in audit.readings.values()]
    assert lost == pytest.approx([100, 1e4 * 0.72 / 99 / 0.2, 500], rel=1e-3)


def test_what_is_missing_becomes_a_question():
    text = flat(ff.audit(fp_rate="0.3%"))
    assert "How many spam and how many good messages" in text
    assert "What share of the spam" in text


@given(
    st.tuples(*[st.one_of(st.integers(1, 30), st.integers(1, 10**9))] * 4),
    keys,
    st.integers(0, 5),
    st.sampled_from(["fpr", "fdr", "fp_share"]),
    st.sampled_from([(True, True), (True, False), (False, False)]),
)
def test_true_figures_are_never_called_impossible(table, chosen, decimals, meaning, known):
    tp, fp, fn, tn = table
    reading = ff.audit(
        claim=[f"{key}={printed(key, table, decimals)}" for key in chosen],
        fp_rate=printed(meaning, table, decimals),
        spam_count=tp + fn if known[0] else None,
        ham_count=fp + tn if known[1] else None,
    ).readings[meaning]
    assert reading.consistent
    assert reading.fp is None or reading.fp[0] <= fp <= (reading.fp[1] or fp)


@given(st.tuples(*[st.integers(1, 25)] * 4), keys, st.integers(0, 1), st.integers(0, 3))
def test_ranges_agree_with_brute_force(table, chosen, decimals, more_ham):
    spam, ham = table[0] + table[2], table[1] + table[3] + more_ham
    figures = {key: printed(key, table, decimals) for key in chosen}

    def fits(tp, fp):
        ratios = {key: RATES[key](tp, fp, spam - tp, ham - fp) for key in chosen}
        return all(
            bottom
            and abs(Fraction(100 * top, bottom) - Fraction(figures[key][:-1])) * 10**decimals <= 0.5
            for key, (top, bottom) in ratios.items()
        )

    tables = [cells for cells in product(range(spam + 1), range(ham + 1)) if fits(*cells)]
    claims = [f"{key}={figure}" for key, figure in figures.items()]
    found = ff.audit(claim=claims, spam_count=spam, ham_count=ham).to_dict()["as_stated"]
    expected = [[min(counts), max(counts)] for counts in zip(*tables, strict=True)] or [None, None]
    assert [found["tp"], found["fp"]] == expected


def test_conflicting_figures_are_named(cli):
    claims = ("--claim", "ppv=99.879%", "--claim", "fpr=0.07%", "--claim", "npv>=1%")
    ran = cli("audit", *OF_2004, *claims, "--json")
    assert ran.code == 1
    assert {"ppv=99.879%", "fpr=0.07%"} <= set(ran.json["conflict"])
    assert "npv>=1%" not in ran.json["conflict"]


def test_several_vendors_become_one_table(cli, write):
    path = write(
        "Vendor;Catch rate;False-positive rate;Definition;Spam count;Ham count\n"
        "A;99,0%;0,10%;fp_share;9000;1000\nB;95%;0,5%;fpr;;\nC;98%;<0,1%;;;\n"
    )
    vendors = cli("audit", "--vendors", path, "--json").json["vendors"]
    assert vendors["A"]["as_stated"]["lost_per_10000"] == [100, 100]
    assert vendors["B"]["as_stated"]["lost_per_10000"] == pytest.approx([45, 55])
    assert "Ask C: Is the false-positive rate" in flat(cli("audit", "--vendors", path).out)
    cli("audit", "--vendors", write("vendor,recall\nA,high\n")).refused("line 2", "not a number")


@pytest.mark.parametrize(
    ("claim", "outcome"),
    [
        ("fpr=1.0%", "supported"),
        ("sensitivity=99%", "contradicted"),
        ("fpr=0.05%", "too few to tell"),
    ],
)
def test_a_claim_against_ones_own_results(cli, claim, outcome):
    ran = cli("audit", DEMO, "--verdict", "bogofilter_verdict", "--claim", claim)
    assert outcome in ran.out
    assert ran.code == (outcome == "contradicted")


def test_bad_input(cli):
    cli("audit").refused("no figure")
    cli("audit", "--claim", "mcc=0.9").refused("cannot be audited")
    cli("audit", "--claim", "sensitivity=94").refused("Did you mean 94%")


def test_one_false_positive_contradicts_none_at_all(cli):
    assert (
        "contradicted"
        in cli("audit", DEMO, "--verdict", "bogofilter_verdict", "--claim", "fpr=0%").out
    )


def test_figures_as_brochures_word_them(cli, write):
    found = ff.audit(claim="sensitivity=99%+", fp_rate="1 in 1,000,000").readings["fpr"]
    assert (found.rates["sensitivity"], found.lost_per_10000) == ((0.99, 1), (0, 0.01))
    cli("audit", "--vendors", write("vendor;recall;spam count\nA;99,9%;10.000\n")).refused("10.000")
