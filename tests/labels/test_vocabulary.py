"""The words that are known as labels, and when two spellings are one label."""

import pytest

import fourfold as ff
from tests.support import cells

SPAM_WORDS = (
    "spam, junk, yes, true, 1, positive, y, add header, rewrite subject, reject, rejected, "
    "quarantine, quarantined, blocked, discard, spammy, s"
)
HAM_WORDS = (
    "ham, not spam, non-spam, nonspam, notspam, not junk, no, false, 0, -1, negative, n, "
    "no action, good, ok, clean, innocent, legit, legitimate, inbox, delivered, accepted, "
    "allowed, passed, h"
)


@pytest.mark.parametrize(
    ("words", "expected"), [(SPAM_WORDS, (1, 0, 0, 0)), (HAM_WORDS, (0, 0, 1, 0))]
)
def test_every_known_word_is_a_verdict(words, expected):
    for word in words.split(", "):
        for spelt in (word, word.upper().replace(" ", "_")):
            assert cells(ff.evaluate(["spam"], [spelt])) == expected, spelt


@pytest.mark.parametrize("word", ["unsure", "Greylist", "soft_reject", "U"])
def test_words_for_unsure_are_recognised(word):
    result = ff.evaluate(["spam", "ham"], [word, "ham"])
    assert result.unsure == 1
    assert result.unscanned == 0


@pytest.mark.parametrize("word", ["", " ", "NA", "n/a", "#N/A", "NaN", "null", "<NA>"])
def test_words_for_a_missing_label_are_recognised(word):
    result = ff.evaluate(["spam", word, "ham"], [word, "ham", "Unscanned"])
    assert result.unlabelled == 1
    assert result.unscanned == 2
    assert result.unsure == 0


def test_bogofilters_letters_have_no_special_meaning_as_ground_truth():
    result = ff.evaluate(["s", "h"], ["s", "h"])
    assert result.positive is None
    assert list(result.classes) == ["h", "s"]


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("7.0", "7"),
        ("7,00", "7"),
        ("+7", "7"),
        ("7e0", "7"),
        ("1.2E+03", "1200"),
        ("−7.0", "-7"),
        ("7.5", "7.5"),
        ("75e-1", "75e-1"),
        ("007", "007"),
        ("\ufeffnew\u200b  \u2060mail ", "new mail"),
        ("cafe\u0301", "café"),
    ],
)
def test_a_class_is_named_without_decoration(written, name):
    assert list(ff.evaluate([written], [written]).classes) == [name]
