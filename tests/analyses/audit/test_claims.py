"""What a vendor's published figures can mean, and whether they can all be true."""

from fractions import Fraction
from itertools import product

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fourfold as ff
from tests.support import codes, flat

SPAMASSASSIN_2004_FIGURES = (
    "--spam-count",
    39366,
    "--ham-count",
    21019,
    "--claim",
    "sensitivity=94.183%",
)
RATE_FRACTIONS = {
    "sensitivity": lambda tp, fp, fn, tn: (tp, tp + fn),
    "ppv": lambda tp, fp, fn, tn: (tp, tp + fp),
    "accuracy": lambda tp, fp, fn, tn: (tp + tn, tp + fp + fn + tn),
    "f1": lambda tp, fp, fn, tn: (2 * tp, 2 * tp + fp + fn),
    "fpr": lambda tp, fp, fn, tn: (fp, fp + tn),
    "fdr": lambda tp, fp, fn, tn: (fp, fp + tp),
    "fp_share": lambda tp, fp, fn, tn: (fp, tp + fp + fn + tn),
}
RATE_KEYS = st.lists(st.sampled_from(list(RATE_FRACTIONS)), min_size=1, max_size=4, unique=True)


def format_rate(key, table, decimals):
    """Return a rate of a table of TP, FP, FN and TN, rounded as a vendor would print it."""
    top, bottom = RATE_FRACTIONS[key](*table)
    percent = round(Fraction(100 * top, bottom), decimals)
    return f"{float(percent):.{decimals}f}%"


def test_spamassassins_figures_of_2004_fit_only_a_share_of_all_mail(cli):
    arguments = (
        "audit",
        *SPAMASSASSIN_2004_FIGURES,
        "--claim",
        "ppv=99.879%",
        "--fp-rate",
        "0.07%",
    )
    readings = cli(*arguments, "--json").json["readings"]
    assert [key for key, reading in readings.items() if reading["consistent"]] == ["fp_share"]
    assert readings["fp_share"]["fp"] == [45, 45]
    assert 'only as a "share of all mail"' in flat(cli(*arguments).out)


def test_an_unknown_sample_size_is_bounded():
    audit = ff.audit(spam_count=8027, tp=7563, fp=23, fp_rate="0.2%")
    assert audit.readings["fp_share"].messages == (9200, 15333)  # 23 / 0.25% and 23 / 0.15%
    assert not audit.readings["fdr"].consistent


def test_each_reading_is_converted_at_a_prevalence():
    audit = ff.audit(claim="sensitivity=90.0000%", fp_rate="1.0000%", prevalence="80%")
    lost = [reading.lost_per_10000[0] for reading in audit.readings.values()]
    # 1% of the good mail; 1 for every 99 of the 72% that is stopped spam; and 1% of all mail.
    assert lost == pytest.approx([100, 1e4 * 0.72 / 99 / 0.2, 500], rel=1e-3)


def test_missing_figures_become_questions_for_the_vendor():
    text = flat(ff.audit(fp_rate="0.3%"))
    assert "How many spam and how many good messages" in text
    assert "What share of the spam" in text


@given(
    st.tuples(*[st.one_of(st.integers(1, 30), st.integers(1, 10**9))] * 4),
    RATE_KEYS,
    st.integers(0, 5),
    st.sampled_from(["fpr", "fdr", "fp_share"]),
    st.sampled_from([(True, True), (True, False), (False, False)]),
)
def test_true_figures_are_never_inconsistent(table, chosen, decimals, meaning, known):
    tp, fp, fn, tn = table
    has_spam_count, has_ham_count = known
    reading = ff.audit(
        claim=[f"{key}={format_rate(key, table, decimals)}" for key in chosen],
        fp_rate=format_rate(meaning, table, decimals),
        spam_count=tp + fn if has_spam_count else None,
        ham_count=fp + tn if has_ham_count else None,
    ).readings[meaning]
    assert reading.consistent
    if not has_spam_count:
        assert reading.fp is None
    else:
        least, most = reading.fp
        assert least <= fp
        if has_ham_count or most is not None:  # without a ham count, fp may be unbounded
            assert fp <= most


@given(st.tuples(*[st.integers(1, 25)] * 4), RATE_KEYS, st.integers(0, 1), st.integers(0, 3))
def test_ranges_agree_with_brute_force(table, chosen, decimals, more_ham):
    spam, ham = table[0] + table[2], table[1] + table[3] + more_ham
    figures = {key: format_rate(key, table, decimals) for key in chosen}
    percents = {key: Fraction(figure.removesuffix("%")) for key, figure in figures.items()}
    half_a_digit = Fraction(1, 2 * 10**decimals)

    def fits(tp, fp):
        for key in chosen:
            top, bottom = RATE_FRACTIONS[key](tp, fp, spam - tp, ham - fp)
            if not bottom or abs(Fraction(100 * top, bottom) - percents[key]) > half_a_digit:
                return False
        return True

    tables = [cells for cells in product(range(spam + 1), range(ham + 1)) if fits(*cells)]
    claims = [f"{key}={figure}" for key, figure in figures.items()]
    found = ff.audit(claim=claims, spam_count=spam, ham_count=ham).to_dict()["as_stated"]
    expected = [[min(counts), max(counts)] for counts in zip(*tables, strict=True)] or [None, None]
    assert [found["tp"], found["fp"]] == expected


def test_conflicting_figures_are_named(cli):
    claims = ("--claim", "ppv=99.879%", "--claim", "fpr=0.07%", "--claim", "npv>=1%")
    ran = cli("audit", *SPAMASSASSIN_2004_FIGURES, *claims, "--json")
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


def test_a_vendors_unreadable_or_missing_figure_is_refused(cli, write):
    cli("audit", "--vendors", write("vendor,recall\nA,high\n")).refused("line 2", "not a number")
    cli("audit", "--vendors", write("vendor,recall\nA,9%\nB,\n")).refused("line 3", "no rate")
    cli("audit", "--vendors", write("vendor;recall;spam count\nA;99,9%;10.000\n")).refused("10.000")


def test_a_spreadsheets_round_figures_stand_for_whole_percents(tmp_path):
    book = openpyxl.Workbook()
    for row in (["vendor", "recall", "fpr"], ["A", 1, 0], ["B", 0.9, 0.001]):
        book.active.append(row)
    book.save(tmp_path / "v.xlsx")
    vendors = ff.audit(vendors=tmp_path / "v.xlsx").to_dict()["vendors"]
    a, b = (vendors[name]["as_stated"]["rates"] for name in "AB")
    assert a["sensitivity"] == [0.995, 1]
    assert a["fpr"] == [0, 0.005]
    assert b["sensitivity"] == [0.895, 0.905]


def test_a_missing_or_unusable_claim_is_refused(cli):
    cli("audit").refused("no figure")
    cli("audit", "--claim", "mcc=0.9").refused("cannot be audited")
    cli("audit", "--claim", "sensitivity=94").refused("Did you mean 94%")


def test_claims_in_marketing_notation_are_parsed():
    found = ff.audit(claim="sensitivity=99%+", fp_rate="1 in 1,000,000").readings["fpr"]
    assert found.rates["sensitivity"] == (0.99, 1)
    assert found.lost_per_10000 == (0, 0.01)


def test_the_notes_are_the_questions_and_those_on_ones_own_results():
    audit = ff.audit(truth=[1, 0, None], verdict=[1, 0, 0], claim="fpr=1%")
    assert {"ask-vendor", "unlabelled"} <= set(codes(audit))
    assert codes(ff.audit(claim="recall=90%", spam_count=100, ham_count=100, fp=1)) == []
    assert "good mail did it lose" in ff.audit(claim="accuracy=99.7%").notes[-2].text


def test_the_counts_that_are_given_narrow_the_rest():
    found = ff.audit(claim="ppv=90%", tp=9, fn=3, ham_count=20).to_dict()["as_stated"]
    assert [found[cell] for cell in ("tp", "fp", "fn", "tn")] == [[9, 9], [1, 1], [3, 3], [19, 19]]


@pytest.mark.parametrize(("recall", "code"), [("90%", 0), ("95%", 1)])  # of 10 spam
def test_one_inconsistent_vendor_exits_1(cli, write, recall, code):
    path = write(f"vendor,recall,spam_count,ham_count\nA,80%,10,10\nB,{recall},10,10\n")
    assert cli("audit", "--vendors", path, "--json").code == code


def test_vendors_share_their_questions_and_one_frame(write):
    audits = ff.audit(vendors=write("vendor,recall\nA,80%\nB,90%\n"))
    assert codes(audits) == ["ask-vendor"] * 2
    assert "A, B" in audits.notes[0].text
    assert audits.to_frame()["vendor", "sensitivity_least"].rows() == [("A", 0.795), ("B", 0.895)]


@pytest.mark.parametrize(
    "other", [{"claim": "fpr=1%"}, {"fp_rate": "1%"}, {"tp": 5}, {"truth": [1], "verdict": [1]}]
)
def test_a_vendor_table_cannot_be_combined_with_other_input(write, other):
    with pytest.raises(ff.InputError, match="alone"):
        ff.audit(vendors=write("vendor,recall\nA,80%\n"), **other)


@pytest.mark.parametrize(
    "figures",
    [
        {"claim": "fpr=1 in a million", "ham_count": 50_000},
        {"fp_rate": "1 in a million", "message_count": 50_000},
        {"claim": "fpr<0.001%", "message_count": 80_000, "spam_count": 30_000},
    ],
)
def test_a_claim_too_strong_for_its_sample_size_is_reported(figures):
    least = 1 - 0.05 ** (1 / 50_000)
    assert f"below 1 in {1 / least:,.0f}" in ff.audit(**figures).answer
    assert "too small" not in ff.audit(claim="fpr<0.01%", ham_count=50_000).answer


def test_the_interval_that_is_asked_for_is_used_or_refused(cli):
    claim = ("audit", "--claim", "fpr=0.100%", "--ham-count", 5000, "--interval")
    assert "0.043% to 0.23%" in cli(*claim, "wilson").out  # R: prop.test(5, 5000, correct = FALSE)
    cli(*claim, "delong").refused("--interval")
