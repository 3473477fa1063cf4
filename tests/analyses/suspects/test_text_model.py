"""The text model, and the words that it learns from."""

import math
from hashlib import blake2b

import numpy as np
import polars as pl
import pytest

from fourfold.analyses.suspects.text_model import FOLDS, TextModel, count_words
from tests.support import close


def column_in_a_body(word):
    return (int.from_bytes(blake2b(word.encode(), digest_size=8).digest(), "little") + 1) % 2**18


def test_a_words_column_is_the_same_with_every_release_of_polars():
    texts = pl.DataFrame({"head": ["Subject: x", None], "body": ["Pills, pills now", None]})
    counts = count_words(texts, pl.Series([False, False])).toarray()
    assert counts[0, column_in_a_body("pills")] == close(1 + math.log(2), tolerance=1e-6)
    assert counts[0, column_in_a_body("now")] == 1
    assert not counts[1].any()


def test_a_word_of_the_header_is_not_that_word_in_the_body():
    texts = pl.DataFrame({"head": ["Subject: pills", ""], "body": ["", "pills"]})
    in_header, in_body = count_words(texts, pl.Series([False, False])).toarray()
    assert in_header.any()
    assert in_body.any()
    assert in_header @ in_body == 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("bodies", [("pills now", "minutes now"), ("the same", "the same")])
def test_scikit_learn_fits_without_a_warning_and_finds_only_what_is_there(bodies):
    is_spam, fold = np.arange(100) % 2 == 0, np.arange(100) % FOLDS
    texts = pl.DataFrame({"head": [""] * 100, "body": list(bodies) * 50})
    counts = count_words(texts, pl.Series([False] * 100))
    model = TextModel(counts, is_spam, np.where(is_spam, 1, -1), fold)
    odds = model.predict(model.weigh(counts), fold)
    if bodies[0] == bodies[1]:
        assert odds == close(np.zeros(100), tolerance=0.01)
    else:
        assert odds[is_spam].min() > 2
        assert odds[~is_spam].max() < -2
