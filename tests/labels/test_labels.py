import numpy as np
import pytest

import fourfold as ff
from tests.support import cells, codes, warned


@pytest.mark.parametrize(
    ("spam", "ham"),
    [
        ("spam", "ham"),
        (" SPAM\xa0", "Not-Spam"),
        ("junk", "ok"),
        ("Yes", "No"),
        (True, False),
        (1, 0),
        (1.0, -1.0),
        ("1,0", "0.00"),
        ("add_header", "no action"),
    ],
)
def test_known_words_decide_the_positive_class(spam, ham):
    assert cells(ff.evaluate([ham, ham, ham, spam], [ham, ham, spam, spam])) == (1, 1, 0, 2)


def test_class_names_stay_on_their_rows():
    labels = ["work", "home", "home", "bills"]
    result = ff.evaluate(labels, labels)
    support = {name: each.support for name, each in result.classes.items()}
    assert support == {"home": 2, "work": 1, "bills": 1}
    assert result.counts is None


def test_a_one_class_batch_keeps_the_whole_confusion_matrix():
    result = ff.evaluate(["ham"] * 3, ["ham"] * 3)
    assert cells(result) == (0, 0, 0, 3)
    assert result["fpr"].value == 0
    assert result["sensitivity"].value is None


def test_label_types_may_differ():
    result = ff.evaluate([0, 1], [0.0, 1.0])
    assert len(result.classes) == 2
    assert result["accuracy"].value == 1
    assert ff.evaluate(np.array([3, 7, 9]), ["3", "7.0", 9.0]).classes[7]["recall"].value == 1


def test_three_numbers_are_three_classes():
    assert list(ff.evaluate([-1, 0, 1], [-1, 0, 1]).classes) == ["-1", "0", "1"]


def test_other_labels_have_no_positive_class_until_one_is_named():
    truth, verdict = ["cat", "dog", "dog"], ["cat", "cat", "dog"]
    assert "`positive`" in ff.evaluate(truth, verdict)["fpr"].undefined_because
    assert ff.evaluate(truth, verdict)["fpr"].value is None
    assert cells(ff.evaluate(truth, verdict, positive="Dog")) == (1, 0, 1, 1)


def test_the_other_known_class_can_be_made_positive():
    assert cells(ff.evaluate([0, 0, 1], [0, 1, 1], positive=0)) == (1, 0, 1, 1)


@pytest.mark.parametrize("unknown", ["spma", "phishing"])
def test_spam_words_beside_unknown_ones_suggest_both_remedies(unknown):
    labels = ["spam", "ham", "ham", unknown]
    with pytest.raises(ff.InputError, match=r"(?s)truth\[3\].*`relabel=.*`labels`"):
        ff.evaluate(labels, labels)
    result = ff.evaluate(labels, labels, labels=["spam", "ham", unknown], positive=unknown)
    assert cells(result) == (1, 0, 0, 3)


def test_ordinary_class_names_are_not_taken_for_spam_words():
    labels = ["positive", "neutral", "negative"]
    assert len(ff.evaluate(labels, labels).classes) == 3


def test_letter_case_merges_with_a_note_unless_labels_keeps_it():
    labels = ["a", "A", "b"]
    assert "merged-labels" in codes(ff.evaluate(labels, labels))
    assert len(ff.evaluate(labels, labels, labels=labels).classes) == 3


def test_classes_that_differ_by_punctuation_bring_a_note():
    labels = ["e-mail", "email", "post"]
    assert "similar-labels" in codes(ff.evaluate(labels, labels))


@pytest.mark.parametrize(
    ("truth", "verdict", "options", "message"),
    [
        (range(50), ["spam", "ham"] * 25, {}, "looks like an id"),
        (range(20_000), range(20_000), {}, "limit is 10,000"),
        ([0, 1], [0.2, 0.9], {}, "name it with `score`"),
        (["cat", "dog"] * 5, [0, 1] * 5, {}, "no verdict"),
        (["cat", "dog"], ["cat", "dog"], {"positive": "dgo"}, 'Did you mean "dog"'),
        (["cat", "dog"], ["cat", "cow"], {"labels": ["cat", "dog"]}, r"verdict\[1\]"),
        ([None, ""], [1, 0], {}, "none of the 2 rows has a truth"),
    ],
)
def test_unusable_labels_are_rejected(truth, verdict, options, message):
    with pytest.raises(ff.InputError, match=message):
        ff.evaluate(truth, verdict, **options)


@pytest.mark.parametrize(
    ("truth", "names"),
    [
        (["junk", "ok"], ["junk", "ok"]),
        (["yes"], ["yes", "no"]),
        (["false"], ["true", "false"]),
        (["-1"], ["1", "-1"]),
        (["junk"], ["junk", "ham"]),
        (["ok"], ["spam", "ok"]),
        (["junk", "reject", "ok", "clean"], ["spam", "ham"]),
    ],
)
def test_two_known_classes_are_named_after_the_ground_truth(truth, names):
    result = ff.evaluate(truth, truth)
    assert list(result.classes) == names
    assert result.positive == names[0]


@pytest.mark.parametrize(
    ("truth", "verdict", "options", "expected"),
    [
        (["spam", "ham"], ["yes", "no"], {}, {}),
        (["spam", "junk", "ham"], [1, 1, 0], {}, {"merged-labels": False}),
        (["spam", "ok", "ham"], [1, 0, 0], {}, {"merged-labels": False}),
        (list("abc"), list("Abc"), {}, {"merged-labels": False}),
        (list("aAb"), list("aAb"), {"labels": list("aAb")}, {}),
        (["a-b", "ab", "c"], ["a-b", "ab", "c"], {}, {"similar-labels": True}),
        (["-1", "1", "2"], ["-1", "1", "2"], {}, {}),
        (["+", "*", "?"], ["+", "*", "?"], {}, {}),
        ([*"abc", "NA"], list("abca"), {}, {"missing-or-class": False, "unlabelled": False}),
        ([*"abc", "NA"], list("abca"), {"labels": list("abc")}, {"unlabelled": False}),
        ([*"abc", "n/a"], list("abca"), {}, {"unlabelled": False}),
        (["a", "b", "NA"], ["a", "b", "NA"], {"labels": ["a", "b", "NA"]}, {}),
        (list("aa"), list("xy"), {}, {"left-out": False}),
        (list("abc"), [None] * 3, {}, {"unscanned": True, "left-out": False}),
    ],
)
def test_the_notes_on_labels_and_which_of_them_warn(truth, verdict, options, expected):
    assert warned(ff.evaluate(truth, verdict, **options)) == expected


def test_a_class_takes_its_commonest_spelling():
    labels = ["Cat", "cat", "cat", "dog", "DOG"]
    result = ff.evaluate(labels, labels, count=[3, 1, 1, 2, 1])
    assert {name: one.support for name, one in result.classes.items()} == {"Cat": 5, "dog": 3}


def test_classes_are_in_natural_order_unless_they_are_listed():
    labels = ["-10", "-2", "1.5", "9", "10", "apple", "Box 9", "box 10"]
    assert list(ff.evaluate(labels[::-1], labels[::-1]).classes) == labels
    assert list(ff.evaluate(labels, labels, labels=labels[::-1]).classes) == labels[::-1]


def test_listed_classes_are_matched_exactly_first_and_then_in_any_case():
    result = ff.evaluate(list("aAB"), list("aAb"), labels=list("aAb"), positive="A")
    assert result.matrix == {("a", "a"): 1, ("A", "A"): 1, ("b", "b"): 1}
    assert result.positive == "A"


@pytest.mark.parametrize(("positive", "name"), [("spam", "yes"), ("HAM", "no"), (0, "no")])
def test_any_known_word_names_a_known_class(positive, name):
    assert ff.evaluate(["yes", "no"], ["yes", "no"], positive=positive).positive == name


def test_unsure_is_a_class_only_if_it_occurs_in_the_ground_truth():
    verdict = ["cat", "unsure", "unscanned", "greylist"]
    result = ff.evaluate(["cat", "cat", "dog", "dog"], verdict)
    assert list(result.classes) == ["cat", "dog", "greylist"]
    assert result.unsure == 1
    assert result.unscanned == 1
    result = ff.evaluate(["cat", "unsure", "dog", "dog"], verdict)
    assert result.matrix["unsure", "unsure"] == 1
    assert result.unsure == 0


@pytest.mark.parametrize(
    ("truth", "verdict"),
    [
        (["yes", "no", "red", "green", "blue"], ["yes", "no", "red", "green", "blue"]),
        (["yes", "maybe"], ["yes", "maybe"]),
        (["0.5", "1.5"], ["1.5", "0.5"]),
        (["a", "b"], ["a", "v1.5"]),
        (list("abcdefghij"), list("abcdefghij")),
        (["#1", "#tag!", "c"], ["#1", "#tag!", "c"]),
    ],
)
def test_labels_that_could_well_be_classes_are_taken_as_classes(truth, verdict):
    assert ff.evaluate(truth, verdict).classes.keys() == {*truth, *verdict}


@pytest.mark.parametrize(
    ("truth", "verdict", "options", "place"),
    [
        (["yes", "no", "maybe"], ["yes", "no", "no"], {}, "truth[2]"),
        (["true", "false"], ["maybe", "never"], {}, "verdict[0]"),
        (["spam", "ham", "ham"], ["unsure", None, "hma"], {}, "verdict[2]"),
        (["spam", "ham", "unsure"], ["spam", "ham", "ham"], {}, "truth[2]"),
        (["a", "b"], ["a", "-,5"], {}, "verdict[1]"),
        (["a", "#REF!"], ["a", "a"], {}, "truth[1]"),
        (["a", "b"], ["a", " #DIV/0! "], {}, "verdict[1]"),
        (["a", "b"], ["a", b"caf\xe9"], {}, "verdict[1]"),
        (["a", "unsure"], ["a", "b"], {"labels": ["a", "b"]}, "truth[1]"),
        (["spam", "ham"], ["spam", "other"], {"labels": ["spam", "ham"]}, "verdict[1]"),
        (list("ab") * 5, [None, *"xyxyxyxyx"], {}, "verdict[1]"),
    ],
)
def test_an_unusable_label_is_reported_with_its_location(truth, verdict, options, place):
    with pytest.raises(ff.InputError) as refusal:
        ff.evaluate(truth, verdict, **options)
    assert refusal.value.place == place


@pytest.mark.parametrize(
    ("truth", "positive"), [(["cat", "dog"], "spam"), (["spam", "ham"], "cat")]
)
def test_the_positive_class_must_be_one_of_the_classes(truth, positive):
    with pytest.raises(ff.InputError, match="not one of"):
        ff.evaluate(truth, truth, positive=positive)


@pytest.mark.parametrize(
    ("truth", "is_an_id"),
    [("abcdeabcde", True), ("abcdeabcdea", False), ("abcdefghi", False), ("abcdabcdab", False)],
)
def test_ground_truth_distinct_in_half_of_ten_rows_or_more_is_taken_for_an_id(truth, is_an_id):
    rows = {"truth": list(truth), "score": range(len(truth)), "positive": "a"}
    if is_an_id:
        with pytest.raises(ff.InputError, match="an id"):
            ff.evaluate(**rows)
    else:
        assert ff.evaluate(**rows).positive == "a"
    assert ff.evaluate(**rows, labels=sorted(set(truth))).positive == "a"


@pytest.mark.parametrize(("truth", "word"), [("abc", "an id"), ("aba", "known word")])
def test_beside_spam_words_three_distinct_true_labels_are_taken_for_an_id(truth, word):
    with pytest.raises(ff.InputError, match=word):
        ff.evaluate(list(truth), ["spam", "ham", "ham"])


def test_at_most_ten_thousand_classes_are_accepted():
    labels = np.arange(10_001)
    assert ff.evaluate(labels[1:], labels[1:])["accuracy"].value == 1
    with pytest.raises(ff.InputError, match="10,000"):
        ff.evaluate(labels, labels)


def test_a_class_that_no_row_has_is_not_made_up():
    assert list(ff.evaluate(np.array([2, 5, 5]), np.array([2, 5, 2])).classes) == ["2", "5"]
    assert list(ff.evaluate(list("abc"), list("abc"), count=[1, 0, 1]).classes) == ["a", "c"]


def test_zero_and_minus_one_alone_are_two_classes():
    result = ff.evaluate([0, -1, -1], [0, -1, 0])
    assert result.matrix == {("0", "0"): 1, ("-1", "-1"): 1, ("-1", "0"): 1}


def test_listed_labels_let_minus_one_stand_for_zero_among_verdicts():
    result = ff.evaluate([1, 1, 0, 0], [1, -1, -1, -1], labels=[1, 0])
    assert result.counts == ff.Counts(tp=1, fp=0, fn=1, tn=2)


def test_ham_as_the_positive_class_is_not_called_spam():
    result = ff.evaluate(["spam", "ham", "ham"], ["spam", "ham", "spam"], positive="ham")
    assert '2 of "ham", 1 of "spam"' in str(result)
