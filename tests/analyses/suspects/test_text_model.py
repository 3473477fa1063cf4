"""The words that the text model learns from."""

import math
from hashlib import blake2b

import polars as pl

from fourfold.analyses.suspects.text_model import count_words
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
