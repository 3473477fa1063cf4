"""Checks on ground truth taken from mail folders, which is only as good as their sorting."""

from collections.abc import Iterator, Sequence

import polars as pl

from fourfold.errors import Note, format_option
from fourfold.labels.conventions import Relabelling
from fourfold.labels.vocabulary import IS_SPAM, to_vocabulary_word
from fourfold.options import capabilities
from fourfold.sources.plan import ReadPlan
from fourfold.sources.readers import GatheredInputs
from fourfold.sources.source import ONLY_FILTER
from fourfold.sources.tables.columns import is_of_mail
from fourfold.sources.tables.part import TablePart
from fourfold.sources.tables.table import LazyTable

TAKEN_AS_CHECKED = Note("folders-checked", "This takes the folders as checked by a person.")


def _verdicts_match_folders(part: TablePart, column: str, relabelling: Relabelling) -> bool:
    pairs = part.table.distinct({"truth": part.columns.truth, "verdict": column})
    rows = pairs.select(pl.col("truth", "verdict").cast(pl.String)).rows()
    renamed = relabelling.map_labels([verdict for _, verdict in rows])
    sides = (
        (to_vocabulary_word(truth), to_vocabulary_word(renamed.get(verdict, verdict)))
        for truth, verdict in rows
    )
    agree = [IS_SPAM[t] == IS_SPAM[v] for t, v in sides if t in IS_SPAM and v in IS_SPAM]
    return bool(agree) and all(agree)


def _scores_separate_folders(part: TablePart, column: str) -> bool:
    """Return whether a single threshold separates the ham and spam folders perfectly."""
    rows = part.table.lazy({"truth": part.columns.truth, "score": column})
    score, is_spam = pl.col("score").cast(pl.Float64, strict=False), pl.col("truth") == "spam"
    is_separable = score.filter(~is_spam).max() < score.filter(is_spam).min()
    return bool(rows.select(is_separable).collect().item())


def _find_circular_filters(part: TablePart, plan: ReadPlan) -> Iterator[str]:
    """Yield the names of the filters that never disagree with the folders."""
    for name, roles in part.columns.filters.items():
        if "verdict" in roles:
            is_circular = _verdicts_match_folders(part, roles["verdict"], Relabelling(plan.relabel))
        else:
            is_circular = "score" in roles and _scores_separate_folders(part, roles["score"])
        if is_circular:
            yield "the filter" if name == ONLY_FILTER else name


def _is_extracted(table: LazyTable) -> bool:
    """Return whether `extract` wrote this table.

    A table from `run` does not qualify: its verdicts are new, so they cannot have sorted the mail.
    """
    was_run = any(name.endswith("_seconds") for name in table.header.names)
    return table.is_local and is_of_mail(table.header) and not was_run


def check_folder_labels(
    parts: Sequence[TablePart], plan: ReadPlan, gathered: GatheredInputs
) -> list[Note]:
    """Return notes on labels that come from folders.

    If the folders never disagree with a filter, they may have been sorted by it. The note is then
    blocking when measuring, and a warning otherwise.
    """
    is_named = bool(plan.ham or plan.spam) and capabilities.FOLDERS in gathered.available
    notes = [TAKEN_AS_CHECKED] if is_named and plan.labels_role != "copied" else []
    is_stored = not gathered.is_collected and plan.truth_from is None
    labelled_by_folder = [
        part for part in parts if gathered.has_folders or (is_stored and _is_extracted(part.table))
    ]
    if is_named or labelled_by_folder:
        gathered.available.add(capabilities.FOLDER_TRUTHS)
    names = [name for part in labelled_by_folder for name in _find_circular_filters(part, plan)]
    if not names or plan.checked:
        return notes
    text = (
        f"The folders never disagree with {' or '.join(dict.fromkeys(names))}, so they may only "
        "repeat its verdicts, and show none of its mistakes. Have a person move the mistakes"
    )
    if not plan.is_measuring:
        return [*notes, Note("own-labels", f"{text} first.", "warning")]
    text += f" or, if one did check them and found none, give {format_option('checked')}."
    return [Note("own-labels", text, "blocking"), *notes]
