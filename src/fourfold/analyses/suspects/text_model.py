"""A model of the mail's text that learns the filter's own verdicts, out of fold.

Where it disagrees with the filter, the filter is often wrong. See "Suspects" in docs/methods.md.
"""

import numpy as np
import polars as pl
from scipy import sparse

from fourfold.sources.deliveries import hash_ids
from fourfold.sources.mail.texts import extract_fields
from fourfold.tally.rows import Floats, Ints, Mask

FOLDS = 5
_COLUMNS = 1 << 18
_WORD = r"[\w$!%']{2,24}"
_OF_SENDER = ("from", "sender", "reply-to", "return-path")
# No filter writes these, so none gives the verdict away.
_OTHER_FIELDS = (
    *("to", "cc", "subject", "received", "message-id", "in-reply-to", "references", "list-id"),
    *("list-unsubscribe", "content-type", "precedence", "user-agent", "x-mailer", "x-priority"),
)
_INVERSE_PENALTY, _SCORE_WEIGHT = 40, 2


def _hash_words(texts: pl.Series, offset: int) -> pl.DataFrame:
    """Return a row for each word, with the `index` of its text and the `word`'s column."""
    rows = texts.to_frame("text").with_row_index().lazy()
    words = rows.select("index", word=pl.col("text").str.to_lowercase().str.extract_all(_WORD))
    vocabulary = words.explode("word").drop_nulls().group_by("word").agg("index").collect()
    columns = (hash_ids(vocabulary["word"].to_list()) + offset) % _COLUMNS
    return vocabulary.with_columns(word=columns.cast(pl.Int32)).explode("index")


def count_words(texts: pl.DataFrame, is_doubted: pl.Series) -> sparse.csr_array:
    """Return the hashed words of each `head` and `body`. A doubted sender's name is left out."""
    of_sender = pl.when(~is_doubted).then(extract_fields(_OF_SENDER))
    header = pl.concat_str(
        of_sender, extract_fields(_OTHER_FIELDS), separator=" ", ignore_nulls=True
    )
    # A word of the header gets the column beside the one that it has in the body.
    words = pl.concat(
        _hash_words(part, offset)
        for offset, part in enumerate(texts.select(header=header, body="body"))
    )
    cells = words["index"].cast(pl.Int32).to_numpy(), words["word"].to_numpy()
    counts = sparse.csr_array((np.ones(len(words), np.float32), cells), (len(texts), _COLUMNS))
    counts.data = 1 + np.log(counts.data)
    return counts


class TextModel:
    """Sublinear TF-IDF and a balanced logistic regression for each fold of the senders."""

    def __init__(
        self, counts: sparse.csr_array, is_spam: Mask, distance: Floats, fold: Ints
    ) -> None:
        """Fit to the verdicts, and again to what that fit and the score's `distance` believe."""
        messages = np.bincount(counts.indices, minlength=_COLUMNS)
        self._used = np.flatnonzero(messages > 1)
        self._idf = (1 + np.log((1 + counts.shape[0]) / (1 + messages[self._used]))).astype(
            np.float32
        )
        features = self.weigh(counts)
        self._weights, self._intercepts = first = _fit_folds(features, is_spam, fold)
        believed = self.predict(features, fold) + _SCORE_WEIGHT * distance > 0
        second = _fit_folds(features, believed, fold)
        self._weights, self._intercepts = ((a + b) / 2 for a, b in zip(first, second, strict=True))

    def weigh(self, counts: sparse.csr_array) -> sparse.csr_array:
        """Return the rows' TF-IDF features, each of length 1."""
        from sklearn.preprocessing import normalize

        features = counts[:, self._used]
        features.data *= self._idf[features.indices]
        return sparse.csr_array(normalize(features, copy=False))

    def predict(self, features: sparse.csr_array, fold: Ints) -> Floats:
        """Return the log odds of spam, each from the model that never saw the sender."""
        by_fold = features @ self._weights + self._intercepts
        return np.asarray(by_fold[np.arange(len(fold)), fold])


def _fit_folds(features: sparse.csr_array, is_spam: Mask, fold: Ints) -> tuple[Floats, Floats]:
    from sklearn.linear_model import LogisticRegression

    weights, intercepts = np.zeros((features.shape[1], FOLDS), np.float32), np.zeros(FOLDS)
    for held_out in range(FOLDS):
        is_training = fold != held_out
        if len(np.unique(is_spam[is_training])) == 2:
            model = LogisticRegression(class_weight="balanced", solver="newton-cg")
            # Weighing the rows is the one way to set the penalty that every release takes.
            row_weights = np.full(is_training.sum(), _INVERSE_PENALTY)
            model.fit(features[is_training], is_spam[is_training], row_weights)
            weights[:, held_out], intercepts[held_out] = model.coef_[0], model.intercept_[0]
    return weights, intercepts
