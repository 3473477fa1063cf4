"""Filters joined by "any" or "all", and whether the second is worth having."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.metrics import confusion_matrix

import fourfold as ff
from tests.support import DEMO, cells, flat


def compare_two_filters(*, mended=30, added=2, **options):
    """a has 40 FN in 1,000 spam and 10 FP in 5,000 ham. b has `mended` fewer FN, `added` more FP."""
    rows = [
        ("spam", "spam", "spam", 960),
        ("spam", "ham", "spam", mended),
        ("spam", "ham", "ham", 40 - mended),
        ("ham", "spam", "spam", 10),
        ("ham", "ham", "spam", added),
        ("ham", "ham", "ham", 4990 - added),
    ]
    truth, a, b, count = map(list, zip(*rows, strict=True))
    return ff.compare(truth, {"a": a, "b": b}, count=count, **{"combine": "any"} | options)


@given(st.integers(0, 999), st.sampled_from(["any", "all"]), st.integers(2, 4), st.booleans())
def test_the_confusion_matrix_is_that_of_the_combined_predictions(seed, how, filters, is_weighted):
    random = np.random.default_rng(seed)
    truth = np.arange(40) % 2
    verdicts = truth ^ (random.random((filters, 40)) < 0.3)
    weight = random.uniform(1, 5, 40) if is_weighted else None
    found = ff.compare(truth, dict(zip("abcd", verdicts, strict=False)), combine=how, weight=weight)

    def count_cells(flags):
        tn, fp, fn, tp = confusion_matrix(truth, flags, sample_weight=weight).ravel()
        return np.array([tp, fp, fn, tn])

    combined = count_cells(verdicts.any(axis=0) if how == "any" else verdicts.all(axis=0))
    assert cells(found.filters[how]) == pytest.approx(combined)
    stopped, lost = abs(combined - count_cells(verdicts[0]))[:2]
    expected = (stopped, lost) if how == "any" else (lost, stopped)
    assert (found.combined.mended, found.combined.added) == pytest.approx(expected)


def test_the_share_of_errors_corrected_has_an_exact_confidence_interval():
    share, exact = compare_two_filters().combined.share_mended, binomtest(30, 40).proportion_ci()
    assert (share.value, share.low, share.high) == pytest.approx((0.75, *exact))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "Adding b to a stops 30 of the 40 spam messages that a misses (75"),
        ({}, "and loses 2 more good messages."),
        ({}, "costs less than 15 missed spams. At the cost of 50 assumed here, it is not."),
        ({"cost": 10}, "At the cost of 10 assumed here, it is."),
        # 3% of the spam, against 0.04% of as much ham.
        ({"prevalence": 0.5}, "less than 75 missed spams and 50% of the mail is spam."),
        ({"added": 0}, "is worth having, though it could lose up to"),
        ({"mended": 0}, "is not worth having here."),
        ({"mended": 2}, "too little mail to show"),
        ({"combine": "all", "baseline": "b", "added": 20}, "saves 20 of the 30 good messages"),
        ({"combine": "all", "baseline": "b", "added": 20}, "costs more than 1.5 missed spams"),
    ],
)
def test_the_answer_says_whether_a_second_filter_is_worth_having(options, expected):
    assert expected in compare_two_filters(**options).answer


@pytest.mark.parametrize("names", [["rspamd", "spamassassin"], ["spamassassin", "rspamd"]])
def test_the_first_filter_is_the_one_named_first(names):
    found = ff.compare(data=DEMO, verdict=[f"{name}_verdict" for name in names], combine="any")
    assert found.combined.first == names[0]


def test_each_filter_is_thresholded_separately_and_dropped_rows_are_dropped_for_all():
    truth = ["spam", "spam", "spam", "ham", "ham"]
    scores = {"a": [6, 1, 1, 1, 6], "b": [1, 9, None, 1, 1]}
    found = ff.compare(truth, score=scores, threshold=5, combine="any", unscanned_as="drop")
    assert cells(found.filters["any"]) == (2, 1, 0, 1)


def test_other_classes_keep_their_names():
    truth = ["fraud"] * 40 + ["fine"] * 60
    a = ["fine"] * 20 + truth[20:]
    answer = ff.compare(truth, {"a": a, "b": truth}, positive="fraud", combine="any").answer
    assert "20 of the 20" in answer
    assert "spam" not in answer
    assert "mail" not in answer


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"verdict": {"a": [0, 1, 2], "b": [0, 1, 1]}}, "two classes"),
        ({"score": {"a": [0.1, 0.9, 0.8], "b": [0.2, 0.7, 0.1]}}, "no verdicts to combine"),
        ({"verdict": {"any": [0, 1, 1], "b": [0, 1, 0]}}, "already called"),
    ],
)
def test_what_cannot_be_combined_is_refused(arguments, cause):
    with pytest.raises(ff.InputError, match=cause):
        ff.compare([0, 1, 1], **arguments, combine="any")


def test_every_form_of_output_has_the_combination(tmp_path):
    found = ff.compare(data=DEMO, combine="all", mistakes=2)
    found.save(tmp_path / "page.html")
    assert found.answer in flat(str(found))
    assert "Flagging only what" in (tmp_path / "page.html").read_text()
    assert found.to_dict()["combined"]["first"] == "spamassassin"
