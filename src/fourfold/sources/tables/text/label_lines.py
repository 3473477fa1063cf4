"""Files with a label on each line: alone, or before the item as fastText and LIBSVM write it."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

import polars as pl

from fourfold.errors import InputError, format_option, quote
from fourfold.labels.vocabulary import IS_SPAM, to_vocabulary_word
from fourfold.options import capabilities
from fourfold.sources.disk.files import InputFile
from fourfold.sources.guards import unescape_formula
from fourfold.sources.tables.names import detect_fallback_role, detect_role, normalize_name
from fourfold.sources.tables.table import LazyTable
from fourfold.sources.tables.text.delimited import open_text
from fourfold.sources.tables.text.records import (
    HEADER_WITHIN,
    Record,
    Records,
    empty_file_error,
    is_blank,
)

_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__\S+")
# A label and then features, for LIBSVM or SVMlight, or for Vowpal Wabbit.
_BEFORE_FEATURES = re.compile(r"[-+\d.,]+(?:\s+(?:qid|\d+):[-+\d.eE]+(?:\s|$)| [^|,;]*\|\w* )")
_OF_PROBABILITIES = re.compile(r"labels(?: -?\d+){2,}\s*")  # the header of "svm-predict -b 1"
_FEWEST_SENTENCES = 5


def _read_fasttext_labels(line: str, place: str, separator: str | None) -> str:
    labels = _FASTTEXT_LABEL.findall(line)
    if len(labels) > 1 and not separator:
        remedy = f"For sets of labels, give {format_option('multi_label', ',')}. Or keep one."
        raise InputError(f"this line has {len(labels)} of fastText's labels", remedy, place)
    return (separator or "").join(labels)


def open_leading_labels(
    file: InputFile, encoding: str | None, separator: str | None
) -> Records | None:
    """Return the labels of a file for fastText or LIBSVM, or None for any other file.

    `separator` joins the labels of an item, if it may have several.
    """
    with open_text(file.name, file.path, encoding, most=1 << 20) as lines:
        head = list(filter(str.strip, islice(lines, HEADER_WITHIN)))
    if not head:
        return None
    is_fasttext = all(map(_FASTTEXT_LABEL.search, head)) and not re.match(r"\S*[,;]__", head[0])
    has_header = bool(_OF_PROBABILITIES.fullmatch(head[0]))
    has_features = sum(bool(_BEFORE_FEATURES.match(line)) for line in head) > len(head) / 2
    if not (is_fasttext or has_header or has_features):
        return None

    def read() -> Iterator[Record]:
        with open_text(file.name, file.path, encoding) as lines:
            for number, line in islice(enumerate(lines, 1), has_header, None):
                if is_fasttext:
                    place = f"{file.name}, line {number:,}"
                    yield number, [_read_fasttext_labels(line, place, separator)]
                else:
                    yield number, line.split(None, 1)[:1]

    return Records(file.name, read, available=frozenset({capabilities.DELIMITED_TEXT}))


def _refuse_sentences(labels: Sequence[str], place: str) -> None:
    """Raise if the lines are all different, but their first words are few."""
    lines = list(filter(None, labels[:1000]))
    if len(lines) < _FEWEST_SENTENCES or not all(len(line.split()) > 2 for line in lines):
        return
    if len(set(lines)) > 0.9 * len(lines) and len({x.split()[0] for x in lines}) <= len(lines) / 2:
        raise InputError(
            f"each line seems to hold more than a label, as in {quote(lines[0])}",
            'Keep only the label. If whole lines are the labels, put the line "label" above them.',
            place,
        )


BARE = "label"  # the column's name where there is no header


def has_one_column(records: Records) -> bool:
    return all(is_blank(cells[1:]) for _, cells in records.head(10 * HEADER_WITHIN))


class LabelLines(LazyTable):
    """A file with one label per line, and perhaps no header.

    Empty lines are kept as missing labels, so that later lines stay aligned.
    """

    def __init__(self, records: Records, sought: Collection[str], *, are_sets: bool) -> None:
        rows = list(records.read())
        while rows and is_blank(rows[-1][1]):
            rows.pop()
        if not rows:
            raise empty_file_error(records.name)
        texts = [unescape_formula(str(records.separator).join(cells).strip()) for _, cells in rows]
        first = texts[0]
        is_title = (
            bool(detect_role(first) or detect_fallback_role(first))
            and to_vocabulary_word(first) not in IS_SPAM
        )
        self.has_header = normalize_name(first) in sought or (is_title and first not in texts[1:])
        start = int(self.has_header)
        self.labels, self._lines = texts[start:], [line for line, _ in rows[start:]]
        if not (self.has_header or are_sets):
            _refuse_sentences(self.labels, records.name)
        cells = pl.Series(first if self.has_header else BARE, self.labels, pl.String)
        super().__init__(records.name, cells.replace("", None).to_frame().lazy())
        self.available = records.available

    def find_first_row(self, column: str, value: object) -> str | None:
        text = str(value or "")
        if text not in self.labels:
            return None
        return f"line {self._lines[self.labels.index(text)]:,}"

    def title(self, column: str) -> str:
        return column if self.has_header else self.name
