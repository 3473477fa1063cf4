"""The mail to look for mistakes in, with what its headers and text add to the filter's results."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

from fourfold.analyses.suspects.text_model import FOLDS, TextModel, count_words
from fourfold.products.rules import RuleKind, select_rules
from fourfold.sources.deliveries import hash_ids
from fourfold.sources.mail.server import MailServer
from fourfold.sources.mail.texts import TextReader, extract_address, extract_fields
from fourfold.sources.senders import hash_sender, parse_sender_domain
from fourfold.sources.source import Stream
from fourfold.tally.rows import Floats

_BATCH, _MOST_TO_LEARN, _FEWEST_OF_A_CLASS, _MOST_SENT = 4000, 20_000, 30, 50_000
_AUTHENTICATION: tuple[RuleKind, ...] = ("authenticated", "forged", "signed", "spf_pass")
_ADDRESS = r"[^\s<>\"(),;:]+@[\w.-]+"


def _map_distinct(cells: pl.Series, function: Callable[[str], str | None]) -> pl.Series:
    mapping = {cell: function(cell) for cell in cells.drop_nulls().unique()}
    return cells.replace_strict(mapping, default=None, return_dtype=pl.String)


def add_authentication(messages: pl.DataFrame) -> pl.DataFrame:
    """Add a column for each kind of result of DKIM and SPF among the filter's rules."""
    hits = pl.col("rules").str.replace_all(r"=\S*", "").str.split(" ")
    names = messages.select(hits.explode().drop_nulls().unique()).to_series().to_list()
    kinds = {kind: select_rules(kind, names) for kind in _AUTHENTICATION}
    return messages.with_columns(
        hits.list.eval(pl.element().is_in(rules)).list.any().fill_null(False).alias(kind)
        for kind, rules in kinds.items()
    )


def read_senders(texts: pl.DataFrame) -> pl.DataFrame:
    """Return what the headers say of who wrote each message, and of which messages it answers."""
    signers = extract_fields(["dkim-signature"]).str.extract_all(r"[;\s]d=[\w.-]+")
    fields = texts.select(
        address=extract_address("from"),
        envelope=extract_address("return-path"),
        signer=pl.when(signers.list.n_unique() == 1).then("@" + signers.list.first().str.slice(3)),
        answers=extract_fields(["in-reply-to", "references"])
        .str.extract_all(r"[^\s<>]+@[^\s<>]+")
        .list.tail(3),
        title=pl.col("head").str.extract(r"(?im)^subject: *(.{0,200}?)\r?$"),
    )
    domains = {
        f"{name}_domain": _map_distinct(fields[name], parse_sender_domain)
        for name in ("address", "envelope", "signer")
    }
    return fields.with_columns(
        address_hash=_map_distinct(fields["address"], hash_sender), **domains
    ).drop("signer")


def read_sent(stream: Stream | None, *, reads_folders: bool = True) -> pl.Series:
    """Return the hashes of the ids and recipients of outgoing mail, from the log and from Sent."""
    if not stream:
        return hash_ids([])
    roots = [Path(root) for root in stream.roots if reads_folders and Path(root).is_dir()]
    # A Maildir file's name starts with its time.
    oldest_first = sorted(MailServer(roots).list_sent_files(), key=lambda file: Path(file).name)
    files = oldest_first[-_MOST_SENT:]
    tokens, reader = set[str](), TextReader()
    for batch in pl.Series(files, dtype=pl.String).to_frame().iter_slices(_BATCH):
        # An automatic reply goes to spammers too.
        is_automatic = pl.col("head").str.contains(r"(?im)^auto-submitted: *auto")
        heads = reader.read(batch.to_series()).filter(~is_automatic)
        recipients, ids = (
            heads.select(
                extract_fields(names).str.extract_all(_ADDRESS).explode().drop_nulls()
            ).to_series()
            for names in (["to", "cc", "bcc"], ["message-id"])
        )
        tokens.update(ids, _map_distinct(recipients, hash_sender).drop_nulls())
    return pl.concat([hash_ids(tokens), *([] if stream.sent is None else [stream.sent])])


class MailTexts:
    """Reads the messages' texts batch by batch, and has a model score them if there are enough."""

    def __init__(self, messages: pl.DataFrame) -> None:
        """The messages have place, subject, forged, believed_spam and distance."""
        self._messages, self._reader = messages, TextReader()
        self.model: TextModel | None = None

    def _read(self, rows: pl.DataFrame) -> pl.DataFrame:
        texts = self._reader.read(rows["place"])
        of_subject = "Subject: " + pl.lit(rows["subject"])
        return texts.with_columns(head=pl.coalesce("head", of_subject))

    def _iter_batches(self, rows: pl.DataFrame) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """Yield each batch with its senders and fold, and its texts."""
        for batch in rows.iter_slices(_BATCH):
            texts = self._read(batch)
            batch = batch.hstack(read_senders(texts)).with_columns(
                has_text=texts["head"].is_not_null()
            )
            senders = batch.select(pl.coalesce("address_hash", "sender_hash", "id")).to_series()
            yield batch.with_columns(fold=hash_ids(senders.to_list()) % FOLDS), texts

    def measure_likeness(self, rows: pl.DataFrame) -> Floats | None:
        """Return how alike each two messages' texts are, from 0 to 1, or None with no model."""
        if not self.model or rows.is_empty():
            return None
        features = self.model.weigh(count_words(self._read(rows), rows["forged"]))
        return np.asarray((features @ features.T).toarray())

    def score(self) -> pl.DataFrame:
        """Return the messages with their senders, and with `text_odds` where a model has a say."""
        rows = self._messages.with_row_index("row")
        # Those that may be stored come first, in an order that is as good as random.
        rows = rows.sort(pl.col("place").is_null(), hash_ids(rows["id"].to_list()))
        batches, counts = [], []
        for batch, texts in self._iter_batches(rows.head(_MOST_TO_LEARN)):
            batches.append(batch)
            counts.append(count_words(texts, batch["forged"]))
        learned, words = pl.concat(batches), sparse.vstack(counts, format="csr")
        del counts
        has_text = learned["has_text"].to_numpy()
        spam = int(learned.filter("has_text")["believed_spam"].sum())
        if min(spam, has_text.sum() - spam) >= _FEWEST_OF_A_CLASS:
            known = (
                learned[name].to_numpy()[has_text] for name in ("believed_spam", "distance", "fold")
            )
            self.model = TextModel(words[has_text], *known)
        scored = [self._add_odds(learned, words)]
        for batch, texts in self._iter_batches(rows.slice(_MOST_TO_LEARN)):
            scored.append(
                self._add_odds(batch, count_words(texts, batch["forged"]) if self.model else None)
            )
        return pl.concat(scored).sort("row").drop("row", "fold")

    def _add_odds(self, rows: pl.DataFrame, words: sparse.csr_array | None) -> pl.DataFrame:
        odds: Floats = np.full(len(rows), np.nan)
        if self.model and words is not None:
            odds = self.model.predict(self.model.weigh(words), rows["fold"].to_numpy())
        return rows.with_columns(
            text_odds=pl.when("has_text").then(pl.Series(odds, nan_to_null=True))
        )
